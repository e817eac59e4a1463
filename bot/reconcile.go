package bot

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"fleetdiff/bot/forge"
	"fleetdiff/bot/internal/store"
	"fleetdiff/diffing"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
	"fleetdiff/internal/selector"
)

// A reconciler brings one change to the state that it should have.
type reconciler struct {
	*Bot
	forge  forge.Forge
	review forge.Review
	change *forge.Change
	known  *store.Change
	// run is for the change as it is now, and report is its result. Either may be nil.
	run    *store.Run
	report *report.Report
	// held says why there is no run.
	held  string
	roles map[string]forge.Role
}

func (b *Bot) reconcile(ctx context.Context, key store.Key) error {
	known, err := b.store.Change(ctx, key)
	if err != nil {
		return err
	}
	r := &reconciler{Bot: b, forge: b.options.Forges[key.Forge], known: known, roles: map[string]forge.Role{}}
	r.review, err = r.forge.Review(ctx, key.ID)
	switch {
	case errors.Is(err, forge.ErrGone):
		zerolog.Ctx(ctx).Warn().Err(err).Msg("leaving a change alone")
		return b.forget(ctx, key)
	case err != nil:
		return err
	}
	r.change = r.review.Change()
	switch {
	case !r.change.Open:
		return r.close(ctx)
	case r.change.Head == "":
		return errors.New("the forge does not know the change's commit yet")
	}
	if err := r.loadRun(ctx); err != nil {
		return err
	}
	// A failure to read comments or roles is returned last, so that a blocking status is still posted.
	readErr := r.handleCommands(ctx)
	var started *store.Run
	var jobs []store.Job
	if r.run == nil {
		var trustErr error
		if r.held, trustErr = r.whyHeld(ctx); r.held == "" && trustErr == nil {
			started = r.newRun()
			r.run, jobs = started, []store.Job{runJob(started)}
		}
		readErr = errors.Join(readErr, trustErr)
	} else if jobs, err = r.recheckJobs(ctx); err != nil {
		return err
	}
	if err := r.save(ctx, started, jobs...); err != nil {
		return err
	}
	if started != nil {
		zerolog.Ctx(ctx).Info().Str("run", publicName(started.ID)).Str("head", r.change.Head).Msg("queued a run")
	}
	return errors.Join(readErr, r.publish(ctx), r.postReplies(ctx))
}

func (r *reconciler) save(ctx context.Context, started *store.Run, jobs ...store.Job) error {
	if r.known.Run = ""; r.run != nil {
		r.known.Run = r.run.ID
	}
	return r.store.Save(ctx, r.known, started, jobs...)
}

// forget stops the work on a change, and the polling of it.
func (b *Bot) forget(ctx context.Context, key store.Key) error {
	if key.Number == 0 {
		return nil
	}
	known, err := b.store.Change(ctx, key)
	if err != nil {
		return err
	}
	known.Open, known.Run = false, ""
	return b.store.Save(ctx, known, nil)
}

// close forgets the change only once the forge shows nothing unfinished.
func (r *reconciler) close(ctx context.Context) error {
	if err := r.show(ctx, forge.Outcome{Stage: forge.Closed, Key: "closed"}); err != nil {
		return errors.Join(err, r.save(ctx, nil))
	}
	r.known.Open = false
	return r.save(ctx, nil)
}

// loadRun finds the run that is still valid for the change, if there is one.
func (r *reconciler) loadRun(ctx context.Context) error {
	known, change := r.known, r.change
	hosts := selector.HostsLines(change.Description)
	same := known.Head == change.Head && known.Target == change.Target && slices.Equal(known.Hosts, hosts)
	if known.Target != change.Target {
		known.Acceptance = store.Acceptance{}
	}
	known.Open, known.Head, known.Target, known.Hosts = true, change.Head, change.Target, hosts
	if !same || known.Run == "" {
		known.Retries = 0
		return nil
	}
	run, err := r.store.Run(ctx, known.Run)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil
	case err != nil:
		return err
	case run.Stale || run.Cancelled:
		return nil
	case run.Retry && time.Since(run.Finished) > r.options.Poll<<min(known.Retries, 6):
		known.Retries++
		return nil
	case !run.Over() && time.Since(run.Created) > r.options.RunTimeout+r.options.Lease:
		// No worker took the run up, or it would have ended by itself.
		if err := r.store.Finish(ctx, run, diffing.Failed(run.Change, r.timedOut(), config.Gate{})); err != nil {
			return err
		}
		run.Finished = time.Now()
	}
	if r.run = run; run.Over() {
		r.report, err = r.store.Report(ctx, run.ID)
	}
	return err
}

func (r *reconciler) newRun() *store.Run {
	change := r.change
	return &store.Run{
		ID: rand.Text(), Key: r.known.Key, Ref: change.Ref, Created: time.Now(), Previous: r.known.Shown,
		Change: report.Change{
			Head: change.Head, HeadName: change.Source, BaseName: change.Target, FileURL: change.FileURL,
		},
		Selectors: slices.Concat(r.known.Hosts, r.known.CommandHosts), Notes: change.Notes,
	}
}
