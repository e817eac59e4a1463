package outline

import (
	"fmt"
	"maps"
	"slices"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

// Pick returns the targets that wanted accepts.
func Pick(report *report.Report, wanted func(report.Target) bool) (targets []report.Target) {
	for _, target := range report.Targets {
		if wanted(target) {
			targets = append(targets, target)
		}
	}
	return targets
}

// InState returns the targets that are in a state.
func InState(result *report.Report, state report.State) []report.Target {
	return Pick(result, func(t report.Target) bool { return t.State == state })
}

// HostList names up to limit folds of targets, or those that are not among them if that is shorter.
func HostList(result *report.Report, names []string, limit int) string {
	const minToInvert = 10
	folds := len(words.FoldHosts(names))
	if len(names) >= minToInvert && len(result.Targets)-len(names) <= len(names)/4 {
		others := TargetNames(Pick(result, func(t report.Target) bool {
			_, among := slices.BinarySearch(names, t.Name)
			return !among
		}))
		all := "every " + result.Noun(result.Targets)
		if len(others) == 0 {
			return all
		}
		if folds > limit && len(words.FoldHosts(others)) <= limit {
			return all + " but " + words.Hosts(others, limit)
		}
	}
	if folds > 10*limit { // a long sample of a far longer list says no more than a short one
		limit = max(limit/4, 1)
	}
	return words.Hosts(names, limit)
}

// SelectionReasons says why targets were evaluated, the commonest reason first.
func SelectionReasons(result *report.Report) []string {
	byReason := map[string][]report.Target{}
	for _, target := range result.Targets {
		if target.Evaluated && target.Reason != "" {
			byReason[target.Reason] = append(byReason[target.Reason], target)
		}
	}
	reasons := slices.Sorted(maps.Keys(byReason))
	slices.SortStableFunc(reasons, func(a, b string) int { return len(byReason[b]) - len(byReason[a]) })
	for i, reason := range reasons {
		targets := byReason[reason]
		reasons[i] = fmt.Sprintf("%s: %s", HostList(result, TargetNames(targets), 3), reason)
	}
	return reasons
}

// TargetNames returns the names of targets, sorted and each once.
func TargetNames(targets []report.Target) []string {
	names := make([]string, len(targets))
	for i, target := range targets {
		names[i] = target.Name
	}
	slices.Sort(names)
	return slices.Compact(names)
}
