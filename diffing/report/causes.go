package report

import (
	"cmp"
	"slices"
	"strings"
)

// SortCauses orders causes by place, with removed lines last, and drops repeats.
func SortCauses(causes []Cause) []Cause {
	slices.SortFunc(causes, func(a, b Cause) int {
		switch {
		case a.Removed == b.Removed:
			return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
		case a.Removed:
			return 1
		}
		return -1
	})
	return slices.Compact(causes)
}

// JoinCauses returns the causes of both lists, and changes neither.
func JoinCauses(a, b []Cause) []Cause {
	if slices.Equal(a, b) {
		return a
	}
	return SortCauses(slices.Concat(a, b))
}
