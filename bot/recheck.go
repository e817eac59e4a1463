package bot

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/rs/zerolog"

	"fleetdiff/bot/internal/store"
	"fleetdiff/diffing"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/git"
)

// recheckJobs asks for a finished run to be held against its target branch, if that has moved.
func (r *reconciler) recheckJobs(ctx context.Context) ([]store.Job, error) {
	tip, err := r.settledTip(ctx, r.run)
	if err != nil || r.report == nil || slices.Contains([]string{"", r.run.Change.Base, r.run.Checked}, tip) {
		return nil, err
	}
	return []store.Job{{Task: recheckTask, Key: r.run.Key, Run: r.run.ID, Queue: runQueue, Priority: background}}, nil
}

// recheck marks a run as stale if its target branch has moved in a way that may alter the result.
func (b *Bot) recheck(ctx context.Context, job store.Job) error {
	run, err := b.store.Run(ctx, job.Run)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	tip, err := b.settledTip(ctx, run)
	if err != nil || tip == run.Checked {
		return err
	}
	report, err := b.store.Report(ctx, run.ID)
	if err != nil {
		return err
	}
	fresh := *run
	fresh.Change.Base = ""
	w := &workspace{bot: b, run: &fresh}
	defer w.close()
	err = w.open(ctx)
	if _, refused := errors.AsType[refusal](err); err != nil && !refused {
		return errors.Join(err, w.ownFault(ctx))
	}
	stale := fresh.Change.Base != run.Change.Base
	if stale && err == nil {
		holds, err := w.stillHolds(ctx, run, report, tip)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		stale = err != nil || !holds // in doubt, run again
	}
	zerolog.Ctx(ctx).Info().Str("tip", tip).Bool("stale", stale).Msg("held a result against its target branch")
	if !stale {
		return b.store.MarkChecked(ctx, run.ID, tip, false)
	}
	return b.store.MarkChecked(ctx, run.ID, tip, true, reconcileJobs(2, run.Key)...)
}

// stillHolds reports whether the move from an old run's base to tip leaves alone
// every target that the change touches, then or now. It evaluates none.
func (w *workspace) stillHolds(ctx context.Context, old *store.Run, result *report.Report, tip string) (bool, error) {
	if err := w.mirror.Need(ctx, tip, old.Change.Base, old.Settings); err != nil {
		return false, err
	}
	if tip != w.run.Change.Base && w.mirror.IsAncestor(ctx, tip, old.Change.Base) {
		return true, nil // the run is the newer of the two
	}
	then := &workspace{run: old, repo: w.repo}
	if err := then.loadSettings(ctx); err != nil || len(result.Errors) > 0 || !reflect.DeepEqual(then.settings, w.settings) {
		return false, err
	}
	oldBase, oldHead, err := w.repo.Sides(ctx, old.Change.Base, old.Change.Head)
	if err != nil {
		return false, err
	}
	base, head, err := w.repo.Sides(ctx, tip, old.Change.Head)
	if err != nil {
		return false, err
	}
	byChange, err := w.touched(ctx, base, head, false)
	if err != nil {
		return false, err
	}
	for _, target := range result.Targets {
		if target.Evaluated || target.State != report.Unchanged {
			byChange[[2]string{target.Engine, target.Name}] = true
		}
	}
	// The merged trees are compared too: the move may edit what only the change makes a target use.
	for _, move := range []struct {
		now, then *git.Tree
		merged    bool
	}{{base, oldBase, false}, {head, oldHead, true}} {
		byMove, err := w.touched(ctx, move.now, move.then, move.merged)
		if err != nil {
			return false, err
		}
		for target := range byMove {
			if byChange[target] {
				return false, nil
			}
		}
	}
	return true, nil
}

// touched returns the targets, by engine and name, that may differ between two
// trees. With uncached it skips the engines that would have to evaluate the first to know.
func (w *workspace) touched(ctx context.Context, base, head *git.Tree, uncached bool) (map[[2]string]bool, error) {
	session, err := diffing.Open(ctx, w.job(base, head, false), w.bot.options.Engines...)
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
	touched := map[[2]string]bool{}
	for _, task := range selection.Work {
		if task.Touched && (!uncached || !task.Cached) {
			touched[[2]string{task.Engine, task.Name}] = true
		}
	}
	return touched, nil
}
