package words

import (
	"cmp"
	"slices"
	"strings"
)

// cutIndex splits disk[12] into disk and 12. An address with no such index has "".
func cutIndex(address string) (stem, index string) {
	open := strings.LastIndexByte(address, '[')
	digits, closed := strings.CutSuffix(address[open+1:], "]")
	if open > 0 && closed && digits != "" && strings.Trim(digits, "0123456789") == "" {
		return address[:open], digits
	}
	return address, ""
}

// CompareAddresses orders resource addresses, with [2] before [10].
func CompareAddresses(a, b string) int {
	stemA, indexA := cutIndex(a)
	stemB, indexB := cutIndex(b)
	return cmp.Or(strings.Compare(stemA, stemB), cmp.Compare(len(indexA), len(indexB)), strings.Compare(indexA, indexB))
}

// FoldAddresses writes the instances of a counted resource as one, such as disk[0-11].
func FoldAddresses(addresses []string) []Fold {
	addresses = slices.Compact(slices.SortedFunc(slices.Values(addresses), CompareAddresses))
	var folds []Fold
	for len(addresses) > 0 {
		stem, index := cutIndex(addresses[0])
		if index == "" {
			folds, addresses = append(folds, Fold{stem, 1}), addresses[1:]
			continue
		}
		var indexes []string
		for ; len(addresses) > 0; addresses = addresses[1:] {
			if other, index := cutIndex(addresses[0]); other == stem {
				indexes = append(indexes, index)
			} else {
				break
			}
		}
		folds = append(folds, Fold{stem + "[" + ranges(indexes) + "]", len(indexes)})
	}
	return folds
}

// Addresses writes resource addresses folded and in backticks. Past limit folds, it counts the rest.
func Addresses(addresses []string, limit int) string {
	return listFolds(FoldAddresses(addresses), addresses, limit)
}
