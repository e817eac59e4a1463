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
	"fleetdiff/internal/selector"
)

// A look brings one change to the state that it should have.
type look struct {
	*Bot
	forge  forge.Forge
	change *forge.Change
	known  *store.Change
	// run answers the change as it is now, and report is its result. Either may be nil.
	run    *store.Run
	report *report.Report
	// held says why there is no run.
	held  string
	roles map[string]forge.Role
}

func (b *Bot) look(ctx context.Context, key store.Key) error {
	known, err := b.store.Look(ctx, key)
	if err != nil {
		return err
	}
	l := &look{Bot: b, forge: b.options.Forges[key.Forge], known: known, roles: map[string]forge.Role{}}
	l.change, err = l.forge.Change(ctx, key.ID)
	switch {
	case errors.Is(err, forge.ErrGone):
		zerolog.Ctx(ctx).Warn().Err(err).Msg("leaving a change alone")
		return b.forget(ctx, key)
	case err != nil:
		return err
	case !l.change.Open:
		return l.close(ctx)
	case l.change.Head == "":
		return errors.New("the forge does not know the change's commit yet")
	}
	if err := l.loadRun(ctx); err != nil {
		return err
	}
	// What cannot be read now must not keep the status from blocking.
	unread := l.obey(ctx)
	var started *store.Run
	var jobs []store.Job
	if l.run == nil {
		var undecided error
		if l.held, undecided = l.whyHeld(ctx); l.held == "" && undecided == nil {
			started = l.newRun()
			l.run, jobs = started, []store.Job{runJob(started)}
		}
		unread = errors.Join(unread, undecided)
	} else if jobs, err = l.recheckJobs(ctx); err != nil {
		return err
	}
	if err := l.save(ctx, started, jobs...); err != nil {
		return err
	}
	if started != nil {
		zerolog.Ctx(ctx).Info().Str("run", publicName(started.ID)).Str("head", l.change.Head).Msg("queued a run")
	}
	return errors.Join(unread, l.publish(ctx), l.answer(ctx))
}

func (l *look) save(ctx context.Context, started *store.Run, jobs ...store.Job) error {
	if l.known.Run = ""; l.run != nil {
		l.known.Run = l.run.ID
	}
	return l.store.Save(ctx, l.known, started, jobs...)
}

// forget stops the work on a change, and the polling of it.
func (b *Bot) forget(ctx context.Context, key store.Key) error {
	if key.Number == 0 {
		return nil
	}
	known, err := b.store.Look(ctx, key)
	if err != nil {
		return err
	}
	known.Open, known.Run = false, ""
	return b.store.Save(ctx, known, nil)
}

// close forgets the change only once the forge shows nothing unfinished.
func (l *look) close(ctx context.Context) error {
	if err := l.show(ctx, forge.Outcome{Stage: forge.Closed, Key: "closed"}); err != nil {
		return errors.Join(err, l.save(ctx, nil))
	}
	l.known.Open = false
	return l.save(ctx, nil)
}

// loadRun finds the run that still answers the change, if there is one.
func (l *look) loadRun(ctx context.Context) error {
	known, change := l.known, l.change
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
	run, err := l.store.Run(ctx, known.Run)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil
	case err != nil:
		return err
	case run.Stale || run.Cancelled:
		return nil
	case run.Retry && time.Since(run.Finished) > l.options.Poll<<min(known.Retries, 6):
		known.Retries++
		return nil
	case !run.Over() && time.Since(run.Created) > l.options.RunTimeout+l.options.Lease:
		// No worker took the run up, or it would have ended by itself.
		if err := l.store.Finish(ctx, run, diffing.Failed(run.Change, l.timedOut())); err != nil {
			return err
		}
		run.Finished = time.Now()
	}
	if l.run = run; run.Over() {
		l.report, err = l.store.Report(ctx, run.ID)
	}
	return err
}

func (l *look) newRun() *store.Run {
	change := l.change
	return &store.Run{
		ID: rand.Text(), Key: l.known.Key, Ref: change.Ref, Created: time.Now(), Previous: l.known.Shown,
		Change:    report.Change{Head: change.Head, HeadName: change.Source, BaseName: change.Target, FileURL: change.FileURL},
		Selectors: slices.Concat(l.known.Hosts, l.known.Asked), Notes: change.Notes,
	}
}
