package bot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"fleetdiff/bot/forge"
	"fleetdiff/bot/internal/store"
	"fleetdiff/diffing"
	"fleetdiff/diffing/report"
)

const (
	// A branch that never rests is dealt with after this many times the debounce.
	maxDebounces = 8
	// Filling the cache stops after this long, so that the branch's changes are not kept waiting, and then goes on.
	warmStretch = 10 * time.Minute
)

func branchRecord(kind string, project store.Key, branch string) string {
	return fmt.Sprintf("%s %q %q %q", kind, project.Forge, project.Project, branch)
}

// A movement is how a branch has moved since it was last dealt with, at Handled.
type movement struct {
	Handled, Tip string
	First, Last  time.Time
}

// followBranch waits for a branch that moved to come to rest, and then has it warmed.
func (b *Bot) followBranch(ctx context.Context, job store.Job) error {
	changes, err := b.store.WithTarget(ctx, job.Key, job.Branch)
	if err != nil {
		return err
	}
	remote, err := b.options.Forges[job.Key.Forge].Repository(ctx, job.Key.Project, job.Branch)
	if err != nil || len(changes) == 0 && job.Branch != remote.DefaultBranch {
		return err
	}
	local := b.mirrors.For(remote)
	tips, err := local.Fetch(ctx, []string{job.Branch})
	if err != nil {
		local.Repair(ctx)
		return err
	}
	var moved movement
	record := branchRecord("moved", job.Key, job.Branch)
	if err := b.store.Recall(ctx, record, &moved); err != nil || tips[0] == moved.Handled {
		return err
	}
	if moved.Tip != tips[0] {
		moved.Tip, moved.Last = tips[0], time.Now()
	}
	if moved.First.IsZero() {
		moved.First = moved.Last
	}
	debounce := b.options.Debounce
	if wait := min(time.Until(moved.Last.Add(debounce)), time.Until(moved.First.Add(maxDebounces*debounce))); wait > 0 {
		return errors.Join(b.store.Record(ctx, record, moved), &forge.Later{Wait: wait})
	}
	return b.store.Record(ctx, record, movement{Handled: tips[0]},
		store.Job{Task: warmTask, Key: job.Key, Branch: job.Branch, Queue: warmQueue})
}

// warm fills the cache from a trusted branch's tip, and then has the branch's changes
// rechecked against that tip. With a cold cache, the recheck would find every target touched.
func (b *Bot) warm(ctx context.Context, job store.Job) error {
	w := &workspace{bot: b, run: &store.Run{Key: job.Key, Change: report.Change{BaseName: job.Branch}}}
	defer w.close()
	stretch, cancel := context.WithTimeout(ctx, warmStretch)
	defer cancel()
	err := w.fillCache(stretch)
	if ctx.Err() != nil || w.run.Change.Base == "" {
		return err
	}
	changes, listErr := b.store.WithTarget(ctx, job.Key, job.Branch)
	if listErr != nil {
		return listErr
	}
	jobs := reconcileJobs(background, changes...)
	if stretch.Err() != nil {
		jobs = append(jobs, job)
	} else if err != nil && !errors.Is(err, diffing.ErrNothingToCompare) {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("could not fill the cache")
	}
	zerolog.Ctx(ctx).Info().Str("tip", w.run.Change.Base).Msg("caught up with a branch")
	return b.store.Record(ctx, branchRecord("settled", job.Key, job.Branch), w.run.Change.Base, jobs...)
}

func (w *workspace) fillCache(ctx context.Context) error {
	if err := w.open(ctx); err != nil || !w.run.Shared {
		return err
	}
	tree, err := w.repo.Tree(ctx, w.run.Change.Base)
	if err != nil {
		return err
	}
	session, err := diffing.Open(ctx, w.job(tree, tree, true), w.bot.options.Engines...)
	if err != nil {
		return err
	}
	defer session.Close()
	w.bot.audit(ctx, session)
	return session.Warm(ctx)
}

// audit tests a few of the records that earlier commits left. It comes before warming, which replaces what it drops.
func (b *Bot) audit(ctx context.Context, session *diffing.Session) {
	audit, err := session.Audit(ctx)
	b.metrics.audits.WithLabelValues("match").Add(float64(audit.Matched))
	b.metrics.audits.WithLabelValues("mismatch").Add(float64(len(audit.Mismatched)))
	if len(audit.Mismatched) > 0 {
		zerolog.Ctx(ctx).Error().Strs("targets", audit.Mismatched).
			Msg("cached records were wrong, so all of the project's were dropped; run `fleetdiff replay --verify`")
	}
	if err != nil && ctx.Err() == nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("could not test the cached records")
	}
}

func (b *Bot) settledTip(ctx context.Context, run *store.Run) (tip string, err error) {
	err = b.store.Recall(ctx, branchRecord("settled", run.Key, run.Change.BaseName), &tip)
	return tip, err
}
