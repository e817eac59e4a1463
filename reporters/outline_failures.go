package reporters

import (
	"cmp"
	"slices"
	"strings"

	"fleetdiff/diffing/report"
)

// A failureGroup is the errors that the same targets share. Failures with one
// message are together, even if not every target has it in every place.
type failureGroup struct {
	state    report.State
	targets  []string
	failures []report.Failure
}

func failureGroups(report *report.Report) []failureGroup {
	byMessage := gatherGroups(len(report.Failures), func(i int) (string, failureGroup) {
		failure := report.Failures[i]
		return failure.Message, failureGroup{failure.State, failure.Targets, report.Failures[i : i+1]}
	})
	return gatherGroups(len(byMessage), func(i int) (string, failureGroup) {
		return strings.Join(byMessage[i].targets, "\x00"), byMessage[i]
	})
}

// gatherGroups joins the groups of one state that have the same key.
func gatherGroups(count int, group func(int) (key string, _ failureGroup)) []failureGroup {
	var groups []failureGroup
	index := map[[2]string]int{}
	for i := range count {
		text, next := group(i)
		key := [2]string{string(next.state), text}
		if _, seen := index[key]; !seen {
			index[key], groups = len(groups), append(groups, failureGroup{state: next.state})
		}
		joined := &groups[index[key]]
		joined.targets, joined.failures = append(joined.targets, next.targets...), append(joined.failures, next.failures...)
	}
	for i := range groups {
		slices.Sort(groups[i].targets)
		groups[i].targets = slices.Compact(groups[i].targets)
	}
	return groups
}

// byMessage returns the group's failures in runs that differ only in their place.
func (g failureGroup) byMessage() [][]report.Failure {
	var runs [][]report.Failure
	for i, failure := range g.failures {
		if i == 0 || g.failures[i-1].Message != failure.Message {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], failure)
	}
	for _, run := range runs {
		slices.SortStableFunc(run, func(a, b report.Failure) int { return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line) })
	}
	return runs
}

var failureLabels = map[report.State]string{
	report.Broken: "Broken", report.Failing: "Failing before too", report.Unchecked: "Not checked", report.Fixed: "Fixed",
}

// otherCauses splits a failure's causes into the line where it shows, if that is one, and the rest.
func otherCauses(failure report.Failure) (others []report.Cause, at *report.Cause) {
	for _, cause := range failure.Causes {
		if cause.File == failure.File && cause.Line == failure.Line && !cause.Removed {
			at = &cause
		} else {
			others = append(others, cause)
		}
	}
	return others, at
}
