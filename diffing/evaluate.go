package diffing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"fleetdiff/diffing/compare"
	"fleetdiff/diffing/compare/plan"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/findings"
	"fleetdiff/diffing/fleet"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/parallel"
)

// Evaluate compares the two sides of some of a selection's work. It fails only
// if ctx ends: whatever goes wrong with a target is part of the result.
func (s *Session) Evaluate(ctx context.Context, selection *Selection, tasks []Task) (*findings.Findings, error) {
	within := ctx
	if budget := s.job.Settings.TimeBudget; budget > 0 {
		var cancel context.CancelFunc
		within, cancel = context.WithDeadlineCause(ctx, s.job.Started.Add(budget),
			fmt.Errorf("the time budget of %s ran out; raise `time_budget`", budget))
		defer cancel()
	}
	found := s.evaluate(within, selection, tasks, s.job.Progress)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return s.withSecrets(found), nil
}

func (s *Session) evaluate(
	ctx context.Context, selection *Selection, tasks []Task, progress func(done, total int),
) *findings.Findings {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	for _, e := range s.engines {
		if round := selection.Rounds.Engines[e.info.Name]; round != nil && round.State.Asking {
			e.holdFleet(round)
			e.views.Update(round.State)
		}
	}
	var mu sync.Mutex
	all, done := findings.NewCollector(), 0
	parallel.Each(s.job.Workers(), tasks, func(task Task) {
		one := &evaluation{session: s, task: task, idleWorkers: 2*len(tasks) <= s.job.Workers()}
		if round := selection.Rounds.Engines[task.Engine]; round != nil {
			one.topics, one.baseSettled = round.State.Topics, round.State.BaseSettled
		}
		err := one.run(ctx)
		found, told := one.findings(ctx, err), one.told(ctx, err)
		mu.Lock()
		defer mu.Unlock()
		switch all.Add(told); {
		case task.Quiet:
		case err == nil && (one.waits || one.Target.Asks):
			all.AddProvisional(found)
		default:
			all.Add(found)
		}
		if done++; progress != nil {
			progress(done, len(tasks))
		}
		if all.Size() > s.options.Room {
			stop(s.options.TooLarge())
		}
	})
	return all.Findings()
}

// An evaluation is one task in hand.
type evaluation struct {
	compare.Comparison
	session     *Session
	engine      *openEngine
	task        Task
	idleWorkers bool
	// neighbours are what an added host was compared with.
	neighbours      []*engine.Snapshot
	read, maybeRead []string
	gaps            []findings.Gap
	warnings        []report.Warning

	// These are the fleet as the round has it.
	views       fleet.Views
	topics      []string
	baseSettled bool
	baseVisit   fleet.Visit
	headLog     *fleet.Log
	// waits is set if only the base was evaluated.
	waits bool
	// blame, if set, marks the differences that come from other targets.
	blame func()
}

func (ev *evaluation) findings(ctx context.Context, err error) *findings.Findings {
	if err != nil {
		ev.Target, ev.Differences, ev.Failures, ev.Effects = ev.task.target(), nil, nil, nil
		ev.Fail(report.Unchecked, engine.Problem{Message: cmp.Or(context.Cause(ctx), err).Error()})
	}
	ev.learnSecrets()
	if err == nil && ev.waits {
		return waiting(ev.task)
	}
	found := &findings.Findings{Targets: []report.Target{ev.Target}, Differences: ev.Differences, Failures: ev.Failures,
		Effects: ev.Effects, Warnings: ev.warnings, Gaps: ev.gaps, Read: ev.read}
	for _, text := range ev.Notes {
		// What a plan leaves out depends on how it was made, and is never routine.
		routine := ev.Before != nil && slices.Contains(ev.Before.Notes, text) && !ev.engine.info.Plans
		found.Notes = append(found.Notes, report.Note{Text: text, Targets: []string{ev.task.Name}, Routine: routine})
	}
	if ev.Target.State.Affected() { // which shows that some of what it may read was read
		found.Read = append(found.Read, ev.maybeRead...)
	}
	return found
}

func (ev *evaluation) run(ctx context.Context) (err error) {
	ev.Options, ev.Target = ev.session.options, ev.task.target()
	// One odd input must cost one target, not the server.
	defer recoverInto(&err)
	if ev.engine, err = ev.session.engine(ev.task.Engine); err != nil || ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	}
	ev.views = ev.engine.views
	ev.headLog = ev.views[fleet.Head].NewLog()
	if err := ev.evaluateOnOneState(ctx); err != nil || ev.waits {
		return err
	}
	ev.findThrough(ctx)
	if err := ev.account(ctx); err != nil || ev.task.Quiet {
		return err
	}
	if unfinished, err := ev.unfinished(); unfinished {
		return err
	}
	ev.Target.Evaluated = true
	if err := ev.compare(ctx); err != nil {
		return err
	}
	if ev.blame != nil {
		ev.blame()
	}
	ev.gaps = append(ev.gaps, ev.session.gapsHit(ctx, ev.engine, ev.task.Name, ev.weighGaps())...)
	if ev.Target.Changed > 0 && ev.Target.State == report.Unchanged {
		ev.Target.State = report.Changed
	}
	ev.Target.Percent = report.Percent(ev.Target.Changed, ev.Target.Total)
	return nil
}

func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("fleetdiff itself failed; please report this: %v", cause)
	}
}

// account notes what the snapshots read of the change, and what they could not see.
func (ev *evaluation) account(ctx context.Context) error {
	var inputs []engine.Input
	for _, snapshot := range slices.Compact([]*engine.Snapshot{ev.Before, ev.After}) {
		if snapshot != nil {
			inputs = append(inputs, snapshot.Inputs...)
		}
	}
	for _, snapshot := range []*engine.Snapshot{ev.After, ev.Before} { // the base has the last word, as its record does
		if snapshot != nil {
			ev.Target.Kind = cmp.Or(snapshot.Kind, ev.Target.Kind)
		}
	}
	difference, err := ev.engine.comparer.Compare(ctx, inputs...)
	if err != nil {
		return err
	}
	if err := ev.accountForSubmodules(ctx, inputs); err != nil {
		return err
	}
	if unseen := ev.engine.comparer.Unseen(difference); unseen != "" {
		return errors.New(unseen)
	}
	ev.Edited, ev.read, ev.maybeRead = append(ev.Edited, difference.Parts()...), difference.Read, difference.MaybeRead
	if ev.After != nil {
		ev.Notes = slices.Clone(ev.After.Notes)
	}
	return nil
}

// compare gives the target its state and differences.
func (ev *evaluation) compare(ctx context.Context) error {
	before, after := ev.Before, ev.After
	faults := ev.sortFaults(ctx)
	if after != nil && after.Retired && (before.Failed() || !after.Failed() && len(faults) == 0) {
		after, faults = nil, nil
	}
	switch {
	case len(faults) > 0 && before.Failed():
		ev.Fail(report.Failing, faults...)
		return nil
	case len(faults) > 0:
		ev.Fail(report.Broken, faults...)
		return nil
	case after.Failed() && before.Failed():
		ev.Fail(report.Failing, after.Problems...)
		return nil
	case after.Failed():
		ev.Fail(report.Broken, after.Problems...)
		return nil
	case after == nil:
		if ev.Target.State = report.Removed; before.Failed() {
			return nil
		}
	case before.Failed():
		ev.Fail(report.Fixed, before.Problems...)
		before = nil
	case before == nil:
		ev.Target.State = report.Added
	}
	switch {
	case ev.engine.info.Plans:
		plan.Compare(&ev.Comparison, before, after)
	case after == nil:
		ev.Removed()
	case before == nil:
		if err := ev.Gained(); err != nil {
			return err
		}
		neighbours := ev.evaluateNeighbours(ctx)
		for _, neighbour := range neighbours {
			ev.neighbours = append(ev.neighbours, neighbour.Snapshot)
		}
		return ev.Distinguish(neighbours)
	default:
		if err := ev.Items(ctx, ev.resampler(ctx)); err != nil {
			return err
		}
		ev.FindEffects()
	}
	return nil
}

func (ev *evaluation) resampler(ctx context.Context) *compare.Resampler {
	if !ev.engine.info.Unstable {
		return nil
	}
	fresh := func(evaluator engine.Evaluator, side fleet.Side) func() (*engine.Snapshot, error) {
		return func() (*engine.Snapshot, error) {
			return evaluator.Evaluate(ctx, engine.Request{Target: ev.task.Name, Fresh: true, Ask: ev.views[side].Ask})
		}
	}
	return &compare.Resampler{Base: fresh(ev.engine.base, fleet.Base), Head: fresh(ev.engine.head, fleet.Head)}
}
