package replay

import (
	"context"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
)

// A verifier evaluates all targets of each commit, and uses no record.
//
// One commit's head is the next one's base, so it keeps those snapshots and
// halves the work. They were made with the older commit's facts and settings,
// so a miss that rests on them counts only once a run without them agrees.
type verifier struct{ kept *snapshots }

func (v *verifier) close() { v.kept.remove() }

func (v *verifier) verify(ctx context.Context, job *diffing.Job, finders []engine.Finder, judged *report.Report) (
	missed, unverified []string, err error) {
	job.All, job.Cache, job.Settings.TimeBudget = true, nil, 0
	bases := v.kept
	defer bases.remove()
	if v.kept, err = newSnapshots(job.Change.Head); err != nil {
		return nil, nil, err
	}
	if bases != nil && bases.commit != job.Change.Base {
		bases = nil
	}
	full, err := diffing.Run(ctx, job, reusing(finders, bases, v.kept)...)
	if err != nil {
		return nil, nil, err
	}
	if missed, unverified = differences(judged, full); len(missed) == 0 || bases == nil {
		return missed, unverified, nil
	}
	if full, err = diffing.Run(ctx, job, finders...); err != nil {
		return nil, nil, err
	}
	missed, unverified = differences(judged, full)
	return missed, unverified, nil
}

// differences holds a run against the one that evaluated everything.
func differences(judged, full *report.Report) (missed, unverified []string) {
	truth := make(map[[2]string]report.Target, len(full.Targets))
	works := map[string]bool{}
	for _, target := range full.Targets {
		truth[[2]string{target.Engine, target.Name}] = target
		works[target.Engine] = works[target.Engine] || target.Evaluated
	}
	for _, said := range judged.Targets {
		is, listed := truth[[2]string{said.Engine, said.Name}]
		switch {
		case said.State == report.Unchecked && works[said.Engine]: // which claims nothing
		case !listed || is.State == report.Unchecked:
			unverified = append(unverified, said.Name)
		case is.State.Affected() && is.State != said.State, is.Changed > said.Changed,
			is.State == report.Failing && is.Touched && said.State != report.Failing:
			missed = append(missed, said.Name)
		}
	}
	return missed, unverified
}
