package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"fleetdiff/bot/internal/store"
	"fleetdiff/diffing"
	"fleetdiff/diffing/findings"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/git"
	"fleetdiff/reporters"
)

var errSuperseded = errors.New("the run is no longer wanted")

func (b *Bot) timedOut() error {
	return fmt.Errorf("the run did not finish within %s (FLEETDIFF_RUN_TIMEOUT)", b.options.RunTimeout)
}

// attemptRun does one step of a run, and makes sure that the run ends with a
// report whatever goes wrong: a run that could not be done blocks.
func (b *Bot) attemptRun(
	ctx context.Context, attempt store.Attempt, step func(context.Context, *workspace) error,
) error {
	run, err := b.store.Run(ctx, attempt.Run)
	if errors.Is(err, store.ErrNotFound) || err == nil && run.Over() {
		return nil
	}
	if err != nil {
		return err
	}
	w := &workspace{bot: b, run: new(*run), attempt: attempt.Number}
	if attempt.Number > store.MaxAttempts {
		return b.fail(ctx, w, errors.New(
			"the bot's process died again and again during this run; it may be short of memory"), true)
	}
	within, stop := context.WithDeadlineCause(ctx, run.Created.Add(b.options.RunTimeout), b.timedOut())
	defer stop()
	within, supersede := context.WithCancelCause(within)
	defer supersede(nil)
	go b.watch(within, run.ID, supersede)

	inUse := w
	err = abandonOnCancel(within, func() error {
		defer inUse.close()
		return step(within, inUse)
	})
	if errors.Is(err, errAbandoned) {
		w = cmp.Or(inUse.opened.Load(), &workspace{bot: b, run: run})
	}
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case errors.Is(context.Cause(within), errSuperseded):
		zerolog.Ctx(ctx).Info().Msg("cancelled a run")
		return nil
	case within.Err() != nil:
		return b.fail(ctx, w, context.Cause(within), false)
	}
	if _, conflict := errors.AsType[*git.ConflictError](err); !conflict {
		if fault := w.ownFault(within); fault != nil {
			err = fault
		}
	}
	if _, refused := errors.AsType[refusal](err); refused || attempt.Number == store.MaxAttempts {
		return b.fail(ctx, w, err, !refused)
	}
	return err
}

// watch ends a run's context once another process or job has ended the run.
func (b *Bot) watch(ctx context.Context, id string, supersede context.CancelCauseFunc) {
	every(ctx, 500*time.Millisecond, func() {
		run, err := b.store.Run(context.WithoutCancel(ctx), id)
		if errors.Is(err, store.ErrNotFound) || err == nil && run.Over() {
			supersede(errSuperseded)
		}
	})
}

// advance starts a run and, if it is small, finishes it. Every shard queues it
// again with its part, so whichever comes last takes the run to its next round.
func (b *Bot) advance(ctx context.Context, w *workspace) error {
	run := w.run
	if run.Shards > 0 {
		return b.join(ctx, w)
	}
	run.Started = time.Now()
	zerolog.Ctx(ctx).Info().Msg("started a run")
	return b.begin(ctx, w, nil)
}

// begin selects the work of the job that comes after those which are settled.
func (b *Bot) begin(ctx context.Context, w *workspace, earlier []*diffing.Selection) error {
	if err := w.mount(ctx); err != nil {
		return err
	}
	index := len(earlier)
	session, selection, err := w.selectWork(ctx, index)
	if err != nil {
		if err := w.giveUp(ctx, index, err); err != nil {
			return diffing.InFleet(w.jobs[index].Fleet, err)
		}
		session, selection, err = w.selectWork(ctx, index)
	}
	if err != nil {
		return err
	}
	defer session.Close()
	return b.proceed(ctx, w, session, &store.Plan{Selection: *selection, Earlier: earlier})
}

func (w *workspace) selectWork(ctx context.Context, index int) (*diffing.Session, *diffing.Selection, error) {
	session, err := w.session(ctx, index)
	if err != nil {
		return nil, nil, err
	}
	selection, err := session.Select(ctx)
	if err != nil {
		session.Close()
		return nil, nil, refusal{err}
	}
	return session, selection, nil
}

// proceed does a plan's rounds here, until one is large enough to be shared.
func (b *Bot) proceed(ctx context.Context, w *workspace, session *diffing.Session, plan *store.Plan) error {
	for {
		slow := len(slices.DeleteFunc(slices.Clone(plan.Work), func(task diffing.Task) bool { return task.Instant }))
		if shards := (slow + b.options.ShardSize - 1) / b.options.ShardSize; shards > 1 {
			return b.split(ctx, w.run, plan, shards)
		}
		part, err := w.evaluate(ctx, session, &plan.Selection, plan.Work)
		if err != nil {
			return err
		}
		if err := session.Next(ctx, &plan.Selection, part); err != nil {
			return err
		}
		if len(plan.Work) == 0 {
			return b.conclude(ctx, w, session, plan)
		}
	}
}

// conclude goes on to a library's next fleet, or else finishes the run.
func (b *Bot) conclude(ctx context.Context, w *workspace, session *diffing.Session, plan *store.Plan) error {
	if len(plan.Earlier)+1 < len(w.jobs) {
		session.Close()
		return b.begin(ctx, w, append(plan.Earlier, &plan.Selection))
	}
	var all []diffing.Settled
	for i, selection := range plan.Earlier {
		earlier, err := w.session(ctx, i)
		if err != nil {
			return err
		}
		earlier.Close()
		all = append(all, diffing.Settled{Session: earlier, Selection: selection})
	}
	all = append(all, diffing.Settled{Session: session, Selection: &plan.Selection})
	return b.finish(ctx, w.run, diffing.JoinFleets(all...))
}

// evaluate returns an error, so that the job is retried, if a target is unchecked through a fault of this machine.
func (w *workspace) evaluate(
	ctx context.Context, session *diffing.Session, plan *diffing.Selection, tasks []diffing.Task,
) (*findings.Findings, error) {
	part, err := session.Evaluate(ctx, plan, tasks)
	if err == nil && part.LacksAny() {
		err = w.ownFault(ctx)
	}
	return part, err
}

// fail ends a run that could not be done. With retry, the change gets a new run later.
func (b *Bot) fail(ctx context.Context, w *workspace, cause error, retry bool) error {
	w.run.Retry = retry
	if retry {
		cause = willRetry(cause)
	}
	return b.finish(ctx, w.run, diffing.Failed(w.run.Change, cause, w.failureGate()))
}

func willRetry(cause error) error { return fmt.Errorf("%w. fleetdiff will try again by itself", cause) }

func (b *Bot) finish(ctx context.Context, run *store.Run, report *report.Report) error {
	previous, err := b.store.Report(ctx, run.Previous)
	if err == nil {
		run.Since = reporters.Since(previous, report)
	} else if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if err := b.store.Finish(ctx, run, report, reconcileJobs(urgent, run.Key)...); err != nil {
		return err
	}
	result, took := resultOf(report), time.Since(run.Created)
	b.metrics.runs.WithLabelValues(result).Observe(took.Seconds())
	zerolog.Ctx(ctx).Info().Str("result", result).Float64("seconds", took.Round(time.Millisecond).Seconds()).
		Str("summary", reporters.Headline(report)).Strs("errors", report.Errors).Msg("finished a run")
	return nil
}

func resultOf(report *report.Report) string {
	switch {
	case len(report.Errors) > 0:
		return "failed"
	case report.Verdict.Pass:
		return "passed"
	}
	return "blocked"
}
