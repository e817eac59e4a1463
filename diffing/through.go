package diffing

import (
	"context"
	"slices"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/findings"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

// maxThrough is how many of the hosts that reach another are named. Each of thousands may reach all others.
const maxThrough = 20

// findThrough notes the other targets whose exports make this one's answers differ.
func (ev *evaluation) findThrough(ctx context.Context) {
	asked := slices.Concat(ev.baseVisit.Asked, ev.headLog.Asked())
	compared := ev.task.InHead && (ev.task.InBase || ev.engine.info.Plans) // a new root has its place in the order too
	if ev.Target.Asks = len(asked) > 0; !compared || !ev.views.Differ(ctx, asked) {
		return
	}
	through := slices.DeleteFunc(ev.views.Through(ctx, asked), func(name string) bool { return name == ev.task.Name })
	ev.Target.Through = through
	if !ev.engine.info.Plans && len(through) > maxThrough {
		ev.Target.Through = slices.Clone(through[:maxThrough])
	}
	onlyThrough := !ev.Target.Touched
	if onlyThrough {
		ev.Target.Touched, ev.Target.Reason = true, "what it reads of the fleet changed"
		if len(through) > 0 {
			ev.Target.Reason = "what it reads from " + words.Names(through, 2) + " changed"
		}
	}
	if ev.task.InBase {
		ev.blame = func() { ev.blameOthers(through, onlyThrough) }
	}
}

// blameOthers marks what comes from other targets: what was collected from one whose
// exports differ, and whatever no edit to the target's own inputs explains.
func (ev *evaluation) blameOthers(through []string, onlyThrough bool) {
	exporters := map[string][]string{}
	for _, snapshot := range []*engine.Snapshot{ev.Before, ev.After} {
		for _, item := range snapshot.Items {
			if _, differs := slices.BinarySearch(through, item.Exporter); differs {
				exporters[item.Address] = report.JoinNames(exporters[item.Address], []string{item.Exporter})
			}
		}
	}
	for _, d := range ev.Differences {
		switch from := exporters[d.Address]; {
		case !d.Attribution.ByChange():
		case from != nil && d.Action == report.Update:
			d.Through = from
		case from != nil:
			d.Through, d.Causes = from, nil
		case onlyThrough || len(d.Causes) == 0:
			d.Through = ev.Target.Through
		}
	}
	for i := range ev.Failures {
		if failure := &ev.Failures[i]; failure.State == report.Broken && (onlyThrough || len(failure.Causes) == 0) {
			failure.Through = ev.Target.Through
		}
	}
}

// ownCauses returns the edited places that reach the target directly, for those that read from it.
func (ev *evaluation) ownCauses() (causes []report.Cause) {
	for _, d := range ev.Differences {
		if d.Attribution.ByChange() && len(causes) < findings.MaxCauses {
			causes = report.JoinCauses(causes, d.Causes)
		}
	}
	if len(causes) == 0 && len(ev.Edited) > 0 {
		causes = ev.Causes("", nil)
	}
	return causes[:min(len(causes), findings.MaxCauses)]
}

// applyOrder returns the planned targets that reach each other, each after those that it reads from.
func applyOrder(engines report.Engines, targets []report.Target) (order []string) {
	through := map[string][]string{}
	var readers []string
	for _, target := range targets {
		if len(target.Through) > 0 && engines.Get(target.Engine).Plans {
			through[target.Name], readers = target.Through, append(readers, target.Name)
		}
	}
	seen := map[string]bool{}
	var add func(names []string)
	add = func(names []string) {
		for _, name := range names {
			if !seen[name] {
				seen[name] = true
				add(through[name])
				order = append(order, name)
			}
		}
	}
	add(readers)
	return order
}
