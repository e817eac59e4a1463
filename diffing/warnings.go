package diffing

import (
	"context"
	"fmt"
	"slices"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/findings"
	"fleetdiff/diffing/fleet"
	"fleetdiff/diffing/report"
)

// sortFaults returns the head's faults that are the change's doing. The others, and the tool's new
// warnings, become warnings. An untouched target has neither, so that the cache and --all have no say.
func (ev *evaluation) sortFaults(ctx context.Context) []engine.Problem {
	after := ev.After
	if after == nil || after == ev.Before || after.Failed() || len(after.Faults)+len(after.Warnings) == 0 {
		return nil
	}
	var oldFaults, oldWarnings []engine.Problem
	for _, snapshot := range ev.precedents(ctx) {
		oldFaults, oldWarnings = append(oldFaults, snapshot.Faults...), append(oldWarnings, snapshot.Warnings...)
	}
	head := ev.engine.head
	if ev.Before.Failed() { // it stopped before it could show which data is lacking on both sides
		for _, fault := range after.Faults {
			if _, changed := ev.session.change.File(fault.File); fault.MayLackData && !changed {
				oldFaults = append(oldFaults, fault)
			}
		}
	}
	added, kept := splitNew(after.Faults, oldFaults)
	if ev.Target.Touched {
		warnings, _ := splitNew(after.Warnings, oldWarnings)
		if ev.Before == nil || ev.Before.Failed() { // nothing tells what the rest of its code said before
			warnings = slices.DeleteFunc(warnings, func(warning engine.Problem) bool {
				_, changed := ev.session.change.File(warning.File)
				return !changed
			})
		}
		ev.warn(report.OldFault, head.Hide(ctx, after, kept))
		ev.warn(report.NewWarning, head.Hide(ctx, after, warnings))
	}
	return head.Hide(ctx, after, added)
}

// precedents returns the target as the base has it or, for one that is added, its neighbours there.
func (ev *evaluation) precedents(ctx context.Context) (snapshots []*engine.Snapshot) {
	if ev.Before != nil {
		return []*engine.Snapshot{ev.Before}
	}
	for _, name := range ev.task.Neighbours {
		if snapshot, _, err := ev.engine.evaluateBase(ctx, name, ev.views[fleet.Base]); err == nil {
			snapshots = append(snapshots, snapshot)
		}
	}
	return snapshots
}

// splitNew goes by the message alone, since lines move and files are renamed.
func splitNew(problems, old []engine.Problem) (added, kept []engine.Problem) {
	known := make(map[string]bool, len(old))
	for _, problem := range old {
		known[problem.Message] = true
	}
	for _, problem := range problems {
		if known[problem.Message] {
			kept = append(kept, problem)
		} else {
			added = append(added, problem)
		}
	}
	return added, kept
}

func (ev *evaluation) warn(kind report.WarningKind, problems []engine.Problem) {
	for _, problem := range problems {
		if problem.MayLackData {
			ev.Note("Not compared, since it fails here with and without the change: " + problem.String())
			continue
		}
		ev.warnings = append(ev.warnings, newWarning(ev.task.Engine, kind, problem, ev.task.Name))
	}
}

func newWarning(engineName string, kind report.WarningKind, problem engine.Problem, targets ...string) report.Warning {
	return report.Warning{
		Engine: engineName, Kind: kind, Targets: targets,
		Message: problem.Message, File: problem.File, Line: problem.Line,
	}
}

// parseUnread has the engines parse the changed files that no target is known to read yet, and returns what failed.
func (s *Session) parseUnread(ctx context.Context, known *findings.Collector) (failures []string) {
	var files []string
	for _, file := range s.change.Files {
		if !known.IsRead(file.Path) && s.job.Head.Has(file.Path) && !s.isInert(file.Path) {
			files = append(files, file.Path)
		}
	}
	for _, e := range s.engines {
		if e.info.Parse == nil || len(files) == 0 {
			continue
		}
		if err := s.parse(ctx, e, files, known); err != nil {
			failures = append(failures,
				fmt.Sprintf("The changed files of %s could not be parsed: %v", e.info.Name, err))
		}
	}
	return failures
}

func (s *Session) parse(ctx context.Context, e *openEngine, files []string, known *findings.Collector) error {
	problems, err := e.info.Parse(ctx, s.job.Head, files)
	if err != nil || len(problems) == 0 {
		return err
	}
	var failed []string
	for _, problem := range problems {
		failed = append(failed, problem.File)
	}
	old, err := e.info.Parse(ctx, s.job.Base, failed)
	if err != nil {
		return err
	}
	for _, problem := range e.head.Hide(ctx, &engine.Snapshot{}, problems) {
		kind := report.Unparsable
		if slices.ContainsFunc(old, func(other engine.Problem) bool { return other.File == problem.File }) {
			kind = report.OldFault
		}
		known.AddWarnings([]report.Warning{newWarning(e.info.Name, kind, problem)})
	}
	return nil
}

// withoutReadFiles drops what parsing said of the files that a target read after all, which speaks for them.
func withoutReadFiles(warnings []report.Warning, files []report.File) []report.Warning {
	unread := map[string]bool{}
	for _, file := range files {
		unread[file.Path] = file.State == report.Unread
	}
	return slices.DeleteFunc(warnings, func(w report.Warning) bool { return len(w.Targets) == 0 && !unread[w.File] })
}
