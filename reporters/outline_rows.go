package reporters

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

// A row is the targets that changed by the same amount.
type row struct {
	targets []report.Target
	// share is "0.17%", a range of shares, or the targets' state.
	share string
	// detail is "4 of 2,310 keys", or what a plan would do.
	detail string
}

var stateOrder = []report.State{report.Broken, report.Failing, report.Unchecked, report.Removed, report.Added, report.Changed, report.Fixed}

// rows lists the targets that changed, the worst first. Unless exact is set,
// targets of different sizes share a row, which then gives a range.
func rows(result *report.Report, exact bool) []row {
	targets := pick(result, func(t report.Target) bool {
		return t.State == report.Changed || t.State == report.Added || t.State == report.Removed || t.Changed > 0
	})
	slices.SortStableFunc(targets, func(a, b report.Target) int {
		return cmp.Or(cmp.Compare(slices.Index(stateOrder, a.State), slices.Index(stateOrder, b.State)), cmp.Compare(b.Percent, a.Percent))
	})
	var all []row
	index := map[string]int{}
	for _, target := range targets {
		key := fmt.Sprint(target.Engine, target.State, target.Changed, " ", planSummary(result, target))
		if exact {
			key += fmt.Sprint(" ", target.Total)
		}
		if _, seen := index[key]; !seen {
			index[key], all = len(all), append(all, row{})
		}
		all[index[key]].targets = append(all[index[key]].targets, target)
	}
	for i := range all {
		all[i].describe(result)
	}
	return all
}

// briefRows returns exact rows if at most limit will do, and says whether they did.
func briefRows(report *report.Report, limit int) (brief []row, exact bool) {
	if all := rows(report, true); len(all) <= limit {
		return all, true
	}
	return rows(report, false), false
}

func (r *row) describe(result *report.Report) {
	most, least := r.targets[0], r.targets[len(r.targets)-1]
	r.share = string(most.State)
	if most.State == report.Changed {
		r.share = span(words.Percent(least.Percent), words.Percent(most.Percent))
	}
	bySize := func(a, b report.Target) int { return cmp.Compare(a.Total, b.Total) }
	smallest, largest := slices.MinFunc(r.targets, bySize).Total, slices.MaxFunc(r.targets, bySize).Total
	r.detail = span(words.Number(smallest), words.Number(largest)) + " " + words.Plural(largest, result.Engine(most.Engine).Unit)
	if most.State == report.Changed {
		r.detail = words.Number(most.Changed) + " of " + r.detail
	}
	if most.State == report.Changed && most.Changed == 0 {
		r.share, r.detail = "changed", "but no resource does"
	}
	if plan := planSummary(result, most); plan != "" {
		r.detail += ": " + plan
	}
}

func span(from, to string) string {
	if from == to {
		return from
	}
	return strings.TrimSuffix(from, "%") + "–" + to
}

var actionsByDanger = []report.Action{report.Delete, report.Replace, report.Forget, report.Create, report.Update, report.Move, report.Import}

// planSummary counts the actions of plans: "1 to delete, 3 to update, 14 pending altered".
func planSummary(result *report.Report, targets ...report.Target) string {
	target := report.Target{Actions: map[report.Action]int{}}
	for _, one := range targets {
		if !result.Engine(one.Engine).Plans {
			continue
		}
		for action, n := range one.Actions {
			target.Actions[action] += n
		}
		target.Altered, target.Resolved = target.Altered+one.Altered, target.Resolved+one.Resolved
	}
	var parts []string
	add := func(n int, what string) {
		if n > 0 {
			parts = append(parts, words.Number(n)+" "+what)
		}
	}
	for _, action := range actionsByDanger {
		add(target.Actions[action], "to "+string(action))
	}
	add(target.Altered, "pending altered")
	add(target.Resolved, "pending resolved")
	return strings.Join(parts, ", ")
}
