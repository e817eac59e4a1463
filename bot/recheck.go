package bot

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	"github.com/rs/zerolog"

	"fleetdiff/bot/internal/store"
	"fleetdiff/diffing"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/git"
)

// recheckJobs asks for a finished run to be rechecked, if a branch that it depends on has moved.
func (r *reconciler) recheckJobs(ctx context.Context) ([]store.Job, error) {
	tips, err := r.settledFor(ctx, r.run)
	if err != nil || r.report == nil || !tips.newTo(r.run) {
		return nil, err
	}
	return []store.Job{recheckJob(r.run.Key, r.run.ID)}, nil
}

// recheck marks a run as stale if a branch that it read has moved in a way that may alter the result.
func (b *Bot) recheck(ctx context.Context, attempt store.Attempt) error {
	run, err := b.store.Run(ctx, attempt.Run)
	if errors.Is(err, store.ErrNotFound) || err == nil && (run.Finished.IsZero() || run.Stale) {
		return nil // one that is still going is rechecked when it is published
	}
	if err != nil {
		return err
	}
	tips, err := b.settledFor(ctx, run)
	if err != nil || !tips.newTo(run) {
		return err
	}
	stale, err := b.isStale(ctx, run, tips.target)
	if err != nil && (ctx.Err() != nil || attempt.Number < store.MaxAttempts) {
		return err
	}
	stale = stale || err != nil // nothing else would come back to it
	zerolog.Ctx(ctx).Info().Str("tip", tips.target).Bool("stale", stale).Msg("held a result against its target branch")
	if !stale {
		return b.store.MarkChecked(ctx, run.ID, tips.String(), false)
	}
	return b.store.MarkChecked(ctx, run.ID, tips.String(), true, reconcileJobs(soon, run.Key)...)
}

// isStale returns an error only if another try may tell. In any other doubt, the run is stale.
func (b *Bot) isStale(ctx context.Context, run *store.Run, tip string) (bool, error) {
	result, err := b.store.Report(ctx, run.ID)
	if err != nil {
		return false, err
	}
	fresh := *run
	fresh.Change.Base, fresh.Settings = "", ""
	w := &workspace{bot: b, run: &fresh}
	defer w.close()
	err = w.open(ctx)
	if _, refused := errors.AsType[refusal](err); err != nil && !refused {
		return false, errors.Join(err, w.ownFault(ctx))
	}
	moved := fresh.Change.Base != run.Change.Base
	if err == nil && !moved {
		if moved, err = w.linkedMoved(ctx, run); err != nil {
			return false, err
		}
	}
	if !moved && fresh.Settings == run.Settings {
		return false, nil
	}
	if err != nil || len(result.Errors) > 0 || !w.sameSettings(ctx, run) {
		return true, ctx.Err()
	}
	if !moved {
		return false, nil
	}
	holds, err := w.stillHolds(ctx, run, result, cmp.Or(tip, fresh.Change.Base))
	return err != nil || !holds, ctx.Err()
}

// linkedMoved reports whether a branch of another project is no longer as a run found it.
func (w *workspace) linkedMoved(ctx context.Context, old *store.Run) (bool, error) {
	fetcher := w.comparer(old.Change.Base, nil).fetcher
	for _, then := range followedTips(old) {
		source, err := fetcher.Source(ctx, then.Project)
		if err != nil {
			return false, err
		}
		if _, now, err := fetcher.Tip(ctx, source, then.Branch); err != nil || now.Commit != then.Commit {
			return true, err
		}
	}
	return false, nil
}

func (w *workspace) sameSettings(ctx context.Context, old *store.Run) bool {
	then := &workspace{run: new(*old), repo: w.repo}
	loaded := w.mirror.Need(ctx, old.Settings) == nil && then.loadSettings(ctx) == nil
	return loaded && reflect.DeepEqual(then.settings, w.settings)
}

// stillHolds reports whether the move from an old run's base to tip, and those of the
// other projects that it read, leave its result as it is. It evaluates nothing.
func (w *workspace) stillHolds(ctx context.Context, old *store.Run, result *report.Report, tip string) (bool, error) {
	if err := w.mirror.Need(ctx, tip, old.Change.Base); err != nil {
		return false, err
	}
	if tip != w.run.Change.Base && w.repo.IsAncestor(ctx, tip, old.Change.Base) { // the run is the newer of the two
		tip = old.Change.Base
		if len(followedTips(old)) == 0 {
			return true, nil
		}
	}
	then, err := w.comparer(old.Change.Base, old.Tips).jobs(ctx)
	if err != nil {
		return false, err
	}
	now, err := w.comparer(tip, nil).jobs(ctx)
	if err != nil {
		return false, err
	}
	for i := range now {
		if holds, err := w.jobHolds(ctx, then[i], now[i], result); !holds {
			return false, err
		}
	}
	return true, nil
}

// sameSetup reports whether two jobs differ in nothing but their trees and their fleets' commits.
func sameSetup(a, b *diffing.Job) bool {
	setup := func(job *diffing.Job) []any {
		fleet := *cmp.Or(job.Fleet, &report.Fleet{})
		fleet.Commit = ""
		return []any{fleet, job.Settings, job.Dependencies, job.Notes}
	}
	return reflect.DeepEqual(setup(a), setup(b))
}

// jobHolds reports whether the move between two jobs leaves alone every target that the change touches, then or now.
func (w *workspace) jobHolds(ctx context.Context, then, now *diffing.Job, result *report.Report) (bool, error) {
	if !sameSetup(then, now) {
		return false, nil
	}
	byChange, err := w.touched(ctx, *now, now.Base, now.Head, false)
	if err != nil {
		return false, err
	}
	for _, target := range result.Targets {
		inFleet := now.Fleet == nil || target.Fleet == now.Fleet.Name
		if inFleet && (target.Evaluated || target.State != report.Unchanged) {
			byChange[targetKey{target.Engine, target.Name}] = target.Asks
		}
	}
	// The merged trees are compared too: the move may edit what only the change makes a target use.
	for _, move := range []struct {
		now, then *git.Tree
		merged    bool
	}{{now.Base, then.Base, false}, {now.Head, then.Head, true}} {
		byMove, err := w.touched(ctx, *now, move.now, move.then, move.merged)
		if err != nil {
			return false, err
		}
		if byMove.meets(byChange) {
			return false, nil
		}
	}
	return true, nil
}

type targetKey struct{ engine, name string }

// A targetSet says of each of its targets whether it reads from others.
type targetSet map[targetKey]bool

// meets reports whether two sets share a target, or one has a target that may read from those of the other.
func (s targetSet) meets(other targetSet) bool {
	engines := map[string]bool{}
	for target, asks := range other {
		engines[target.engine] = engines[target.engine] || asks
	}
	for target, asks := range s {
		_, shared := other[target]
		if otherAsks, sameEngine := engines[target.engine]; shared || sameEngine && (asks || otherAsks) {
			return true
		}
	}
	return false
}

// touched returns the targets that may differ between two trees. With
// uncached it skips the engines that would have to evaluate the first to know.
func (w *workspace) touched(
	ctx context.Context, job diffing.Job, base, head *git.Tree, uncached bool,
) (targetSet, error) {
	job.Base, job.Head, job.Cache = base, head, readOnly{job.Cache}
	session, err := diffing.Open(ctx, &job, w.bot.options.Engines...)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	selection, err := session.Select(ctx)
	if err != nil {
		return nil, err
	}
	if len(selection.Errors) > 0 {
		return nil, errors.New(selection.Errors[0])
	}
	touched := targetSet{}
	for _, task := range selection.Touched() {
		if !uncached || !task.Cached {
			touched[targetKey{task.Engine, task.Name}] = task.Asks
		}
	}
	return touched, nil
}
