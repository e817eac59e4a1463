package secrets

import (
	"crypto/rand"
	"fmt"
	"hash/maphash"
	"regexp"
	"slices"
	"strings"

	"fleetdiff/internal/value"
)

// Stand-ins are keyed anew in each process, so that text cannot pose as one.
var (
	standInPrefix  = "‹" + rand.Text()[:10]
	standInSeed    = maphash.MakeSeed()
	standInPattern = regexp.MustCompile(standInPrefix + "[0-9a-f]{16}›")
)

func standIn(secret string) string {
	return fmt.Sprintf("%s%016x›", standInPrefix, maphash.String(standInSeed, secret))
}

// StandIns returns the stand-ins in masked text.
func StandIns(masked string) []string {
	if !strings.Contains(masked, standInPrefix) {
		return nil
	}
	return standInPattern.FindAllString(masked, -1)
}

// Show turns the stand-ins of masked text into words: HiddenNew for those that
// isNew picks, which may be nil, and Hidden for the rest.
func Show(masked string, isNew func(standIn string) bool) string {
	if !strings.Contains(masked, standInPrefix) {
		return masked
	}
	return standInPattern.ReplaceAllStringFunc(masked, func(found string) string {
		if isNew != nil && isNew(found) {
			return HiddenNew
		}
		return Hidden
	})
}

// Rewrite returns a masked value with every key and string passed through
// change. Values that are secret as a whole become strings.
func Rewrite(masked *value.Value, change func(string) string) *value.Value {
	if masked == nil {
		return nil
	}
	if masked.Kind == value.Sensitive || masked.Kind == value.String {
		if text := change(masked.Text); text != masked.Text || masked.Kind == value.Sensitive {
			return value.NewString(text)
		}
		return masked
	}
	return withSortedKeys(rebuild(masked, change, func(i int) *value.Value { return Rewrite(masked.Items[i], change) }))
}

// withSortedKeys restores the order that lookups need. Two hidden keys may now read the same, and both stay.
func withSortedKeys(v *value.Value) *value.Value {
	if slices.IsSorted(v.Keys) {
		return v
	}
	sorted := *v
	sorted.Keys, sorted.Items = nil, nil
	order := make([]int, len(v.Keys))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return strings.Compare(v.Keys[a], v.Keys[b]) })
	for _, i := range order {
		sorted.Keys, sorted.Items = append(sorted.Keys, v.Keys[i]), append(sorted.Items, v.Items[i])
	}
	return &sorted
}
