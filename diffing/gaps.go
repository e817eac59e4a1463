package diffing

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/findings"
	"fleetdiff/diffing/report"
)

// gapsHit returns those of a target's gaps that changed files lead into.
func (s *Session) gapsHit(ctx context.Context, e *openEngine, target string, gaps []engine.Gap) (hit []findings.Gap) {
	for _, gap := range gaps {
		if files := s.changedFiles(ctx, e, gap.Through); len(files) > 0 {
			hit = append(hit, findings.Gap{Gap: gap, Engine: e.info.Name, Targets: []string{target}, Files: files})
		}
	}
	return hit
}

// unfinished reports whether a side stopped at a gap while the two may differ, and leaves the target unchecked if so.
// Where only the head did, that is an error, so that other targets keep what the base exports.
func (ev *evaluation) unfinished() (bool, error) {
	before, after := ev.Before, ev.After
	hide := ev.session.sources.HideChanged
	switch {
	case after == nil || after.Failed():
		return false, nil
	case before == nil || before.Unfinished == "":
		if after.Unfinished == "" {
			return false, nil
		}
		return true, errors.New(hide(after.Unfinished))
	case before.Unfinished == after.Unfinished && !ev.Target.Touched:
		return false, nil
	}
	message := cmp.Or(after.Unfinished, "Before the change: "+before.Unfinished)
	ev.Fail(report.Unchecked, engine.Problem{Message: hide(message)})
	return true, nil
}

// weighGaps returns the gaps of both sides of a target that has been compared.
//
// A part that only one side fails to evaluate has come or gone by the change, whatever files that edits. If it was
// the base's and the target shows edits, the change has mended or removed it in plain sight, which must not block.
func (ev *evaluation) weighGaps() (gaps []engine.Gap) {
	before, after := ev.Before, ev.After
	bothRender := before != nil && after != nil && !before.Failed() && !after.Failed()
	for _, snapshot := range slices.Compact([]*engine.Snapshot{before, after}) {
		if snapshot == nil {
			continue
		}
		other := before
		if snapshot == before {
			other = after
		}
		for _, gap := range snapshot.Gaps {
			isSame := func(its engine.Gap) bool { return its.Part == gap.Part }
			if gap.Part != "" && bothRender && !slices.ContainsFunc(other.Gaps, isSame) {
				gap.Through = engine.Input{Kind: engine.Folder, Path: "."}
				if snapshot == before {
					gap.Message, gap.Harmless = "Before the change: "+gap.Message, ev.Target.Changed > 0
				}
			}
			gaps = append(gaps, gap)
		}
	}
	return gaps
}
