package outline

import (
	"cmp"
	"slices"
	"strings"

	"fleetdiff/diffing/report"
)

// A FailureGroup is the errors that the same targets share. Failures with one
// message are together, even if not every target has it in every place.
type FailureGroup struct {
	State    report.State
	Targets  []string
	Failures []report.Failure
}

// FailureGroups groups a report's failures, in its order.
func FailureGroups(report *report.Report) []FailureGroup {
	byMessage := gatherGroups(len(report.Failures), func(i int) (string, FailureGroup) {
		failure := report.Failures[i]
		return failure.Message, FailureGroup{failure.State, failure.Targets, report.Failures[i : i+1]}
	})
	return gatherGroups(len(byMessage), func(i int) (string, FailureGroup) {
		return strings.Join(byMessage[i].Targets, "\x00"), byMessage[i]
	})
}

// gatherGroups joins the groups of one state that have the same key.
func gatherGroups(count int, group func(int) (key string, _ FailureGroup)) []FailureGroup {
	var groups []FailureGroup
	index := map[[2]string]int{}
	for i := range count {
		text, next := group(i)
		key := [2]string{string(next.State), text}
		if _, seen := index[key]; !seen {
			index[key] = len(groups)
			groups = append(groups, FailureGroup{State: next.State})
		}
		joined := &groups[index[key]]
		joined.Targets = append(joined.Targets, next.Targets...)
		joined.Failures = append(joined.Failures, next.Failures...)
	}
	for i := range groups {
		slices.Sort(groups[i].Targets)
		groups[i].Targets = slices.Compact(groups[i].Targets)
	}
	return groups
}

// ByMessage returns the group's failures in runs that differ only in their place.
func (g FailureGroup) ByMessage() [][]report.Failure {
	var runs [][]report.Failure
	for i, failure := range g.Failures {
		if i == 0 || g.Failures[i-1].Message != failure.Message {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], failure)
	}
	for _, run := range runs {
		slices.SortStableFunc(run, func(a, b report.Failure) int {
			return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line)
		})
	}
	return runs
}

var failureLabels = map[report.State]string{
	report.Broken:    "Broken",
	report.Failing:   "Failing before too",
	report.Unchecked: "Not checked",
	report.Fixed:     "Fixed",
}

// FailureLabel is the heading of failures in one state.
func FailureLabel(result *report.Report, state report.State) string {
	if result.Verdict.OnBranch && state == report.Failing {
		return "Failing"
	}
	return failureLabels[state]
}

// OtherCauses splits a failure's causes into the line where it shows, if that is one, and the rest.
func OtherCauses(failure report.Failure) (others report.Reach, at *report.Cause) {
	for _, part := range causesWithTargets(failure.Blame()) {
		if cause := part.Cause; cause.File == failure.File && cause.Line == failure.Line && !cause.Removed {
			at = &cause
		} else {
			others = append(others, part)
		}
	}
	return others, at
}
