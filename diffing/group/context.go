package group

import (
	"slices"

	"fleetdiff/diffing/report"
)

// commonContext joins two diffs that have the same changed lines, keeping the
// unchanged lines beside them for as far as both agree.
func commonContext(a, b []report.Line) []report.Line {
	var joined []report.Line
	for {
		ours, theirs := a[:leadingContext(a)], b[:leadingContext(b)]
		a, b = a[len(ours):], b[len(theirs):]
		if slices.Equal(ours, theirs) {
			joined = append(joined, ours...)
		} else {
			if len(joined) > 0 {
				joined = append(joined, ours[:agreeing(ours, theirs)]...)
			}
			if joined = append(joined, report.Line{Op: report.Gap}); len(a) > 0 {
				joined = append(joined, ours[len(ours)-agreeing(reversed(ours), reversed(theirs)):]...)
			}
		}
		if len(a) == 0 || len(b) == 0 {
			return joined
		}
		joined, a, b = append(joined, a[0]), a[1:], b[1:]
	}
}

func leadingContext(diff []report.Line) int {
	n := 0
	for n < len(diff) && diff[n].Unchanged() {
		n++
	}
	return n
}

func agreeing(a, b []report.Line) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] && a[n].Op == report.Context {
		n++
	}
	return n
}

func reversed(lines []report.Line) []report.Line {
	lines = slices.Clone(lines)
	slices.Reverse(lines)
	return lines
}

// withoutContext keeps the changed lines and what places them. Doing it twice changes nothing.
func withoutContext(diff []report.Line) []report.Line {
	var kept []report.Line
	for i, line := range diff {
		if !line.Unchanged() || anchors(diff, i) {
			kept = append(kept, line)
		} else if i > 0 && !diff[i-1].Unchanged() && (changesFollow(diff[i+1:]) || inserted(diff, i)) {
			kept = append(kept, report.Line{Op: report.Gap})
		}
	}
	return kept
}

func changesFollow(diff []report.Line) bool {
	return leadingContext(diff) < len(diff)
}

// anchors reports whether line i is the unchanged line before an insertion that is not at the end.
func anchors(diff []report.Line, i int) bool {
	end := i + 1
	for end < len(diff) && diff[end].Op == report.Plus {
		end++
	}
	return diff[i].Op == report.Context && end > i+1 && end < len(diff) && diff[end].Unchanged()
}

// inserted reports whether the changed lines just before line i only add.
func inserted(diff []report.Line, i int) bool {
	for i--; i >= 0 && !diff[i].Unchanged(); i-- {
		if diff[i].Op == report.Minus {
			return false
		}
	}
	return true
}
