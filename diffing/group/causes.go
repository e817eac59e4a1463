package group

import (
	"slices"

	"fleetdiff/diffing/report"
)

// narrowCauses drops the causes that only some of an edit's targets have, if another target gets the same
// edit without any of them. Engines that only know what a target read name such files beside the real cause.
func narrowCauses(edit *report.Edit) {
	var common []report.Cause
	hasMore := map[string]bool{}
	for _, part := range edit.Reach {
		if len(part.Targets) == len(edit.Targets) {
			common = append(common, part.Cause)
			continue
		}
		for _, target := range part.Targets {
			hasMore[target] = true
		}
	}
	if len(common) > 0 && len(hasMore) < len(edit.Targets) {
		edit.Causes, edit.Reach = common, nil
	}
}

// A trigger is an edit as the targets that have it at one address do.
type trigger struct {
	reach            report.Reach
	targets, through []string
}

// explainEffects gives each effect the causes of the edits that set it off, each with the targets that it reached.
// The edits are finished, and the effects not yet joined by their hosts' names.
func explainEffects(effects []report.Effect, edits []report.Edit) {
	triggers := findTriggers(effects, edits)
	for i := range effects {
		effect := &effects[i]
		slices.Sort(effect.Targets)
		happensOn := func(target string) bool {
			_, found := slices.BinarySearch(effect.Targets, target)
			return found
		}
		for _, address := range effect.By {
			for _, edit := range triggers[[2]string{effect.Engine, address}] {
				if slices.ContainsFunc(edit.targets, happensOn) {
					effect.Reach = append(effect.Reach, edit.reach...)
					effect.Through = report.JoinNames(effect.Through, edit.through)
				}
			}
		}
		effect.Causes, effect.Reach = effect.Blame().Settled()
	}
}

// findTriggers returns the edits that set off any of the effects, by engine and address.
func findTriggers(effects []report.Effect, edits []report.Edit) map[[2]string][]trigger {
	triggers := map[[2]string][]trigger{}
	for _, effect := range effects {
		for _, address := range effect.By {
			triggers[[2]string{effect.Engine, address}] = nil
		}
	}
	add := func(edit report.Edit, address string, blame report.Blame) {
		key := [2]string{edit.Engine, address}
		if known, wanted := triggers[key]; wanted {
			triggers[key] = append(known, trigger{blame.Spelled(), blame.Targets, edit.Through})
		}
	}
	for _, edit := range edits {
		switch {
		case len(triggers) == 0 || edit.Attribution != report.Caused:
		case edit.PerHost:
			for _, at := range edit.Locations() {
				add(edit, at.Address, report.Blame{Targets: []string{at.Target}, Causes: edit.Blame().On(at.Target)})
			}
		default:
			add(edit, edit.Address, edit.Blame())
		}
	}
	return triggers
}
