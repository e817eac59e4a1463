package diffing

import (
	"slices"

	"fleetdiff/diffing/gate"
	"fleetdiff/diffing/group"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
)

// Rejudge gives a saved report the verdict of other settings. As in a run, each fleet of a library
// is judged on its own. The report of a branch as it stands has no gate, and is left as it is.
func Rejudge(saved *report.Report, settings config.Gate) {
	if saved.Verdict.OnBranch {
		return
	}
	fleets := make([]*report.Report, len(saved.Fleets))
	for i, fleet := range saved.Fleets {
		fleets[i] = fleetOf(saved, fleet)
		fleets[i].Verdict = gate.JudgeSaved(fleets[i], settings)
		saved.Fleets[i].Pass = fleets[i].Verdict.Pass
	}
	if len(fleets) < 2 {
		saved.Verdict = gate.JudgeSaved(saved, settings)
	} else {
		saved.Verdict = group.JoinVerdicts(fleets)
	}
}

// fleetOf returns what a gate sees of one fleet, with its targets under their own names.
// The errors and files are those of all, since a saved report does not keep them apart.
func fleetOf(saved *report.Report, fleet report.Fleet) *report.Report {
	own := *saved
	own.Fleets, own.Targets, own.Edits, own.Failures, own.Warnings = []report.Fleet{fleet}, nil, nil, nil, nil
	names := map[string]string{}
	for _, target := range saved.Targets {
		if target.Fleet == fleet.Name {
			own.Targets, names[target.Key()] = append(own.Targets, target), target.Name
		}
	}
	among := func(keys []string) (found []string) {
		for _, key := range keys {
			if name, isOwn := names[key]; isOwn {
				found = append(found, name)
			}
		}
		return found
	}
	for _, edit := range saved.Edits {
		edit.Resources = slices.DeleteFunc(slices.Clone(edit.Resources), func(at report.Location) bool {
			return names[at.Target] == ""
		})
		for i, at := range edit.Resources {
			edit.Resources[i].Target = names[at.Target]
		}
		if edit.Targets = among(edit.Targets); len(edit.Targets) > 0 {
			own.Edits = append(own.Edits, edit)
		}
	}
	for _, failure := range saved.Failures {
		failure.Targets = among(failure.Targets)
		own.Failures = append(own.Failures, failure)
	}
	for _, warning := range saved.Warnings {
		ofAll := len(warning.Targets) == 0
		if warning.Targets = among(warning.Targets); ofAll || len(warning.Targets) > 0 {
			own.Warnings = append(own.Warnings, warning)
		}
	}
	return &own
}
