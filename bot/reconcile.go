package bot

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"fleetdiff/bot/forge"
	"fleetdiff/bot/internal/links"
	"fleetdiff/bot/internal/store"
	"fleetdiff/diffing"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
	"fleetdiff/internal/selector"
)

// dormantAfter is how long a change may be left untouched and still be run again without a command.
const dormantAfter = 30 * 24 * time.Hour

// A reconciler brings one change to the state that it should have.
type reconciler struct {
	*Bot
	forge        forge.Forge
	review       forge.Review
	change       *forge.Change
	known        *store.Change
	links        links.Rules
	dependencies []*dependency
	// run is for the change as it is now, and report is its result. Either may be nil.
	run    *store.Run
	report *report.Report
	// automatic is set if an earlier run must be repeated, and nobody has asked for that.
	automatic bool
	// held says why there is no run.
	held  string
	roles map[member]forge.Role
}

func (b *Bot) reconcile(ctx context.Context, key store.Key) error {
	known, err := b.store.Change(ctx, key)
	if err != nil {
		return err
	}
	r := &reconciler{Bot: b, forge: b.options.Forges[key.Forge], known: known, roles: map[member]forge.Role{}}
	r.links = b.rules(key.Forge)
	err = r.reconcile(ctx)
	return errors.Join(err, r.schedule(ctx, err))
}

func (r *reconciler) reconcile(ctx context.Context) (err error) {
	if !r.allows(r.known.Key) {
		return r.forget(ctx)
	}
	r.review, err = r.forge.Review(ctx, r.known.Key.ID)
	if errors.Is(err, forge.ErrGone) {
		return r.notFound(ctx, err)
	}
	if err != nil {
		return err
	}
	r.change = r.review.Change()
	switch {
	case r.change.ID != r.known.Key.ID:
		return r.renamed(ctx)
	case !r.change.Open:
		return r.close(ctx)
	case r.change.Head == "":
		return errors.New("the forge does not know the change's commit yet")
	}
	return r.update(ctx)
}

// update acts on an open change's commands, starts a run if it needs one, and publishes where it stands.
func (r *reconciler) update(ctx context.Context) (err error) {
	// A failure to read dependencies, comments or roles is returned last, so that a blocking status is still posted.
	trustErr := r.readDependencies(ctx)
	if err := r.loadRun(ctx); err != nil {
		return err
	}
	var commandsErr error
	if trustErr == nil {
		commandsErr = r.handleCommands(ctx)
	} else {
		r.run, r.report, r.automatic = nil, nil, false
	}
	if r.run == nil && trustErr == nil {
		r.held, trustErr = r.whyHeld(ctx)
	}
	var started *store.Run
	var jobs []store.Job
	switch {
	case r.run != nil:
		if jobs, err = r.recheckJobs(ctx); err != nil {
			return err
		}
	case r.held == "" && trustErr == nil:
		started = r.newRun()
		r.run, jobs = started, []store.Job{runJob(started)}
	}
	if err := r.save(ctx, started, append(jobs, r.topicJobs()...)...); err != nil {
		return err
	}
	if started != nil {
		zerolog.Ctx(ctx).Info().Str("run", publicName(started.ID)).Str("head", r.change.Head).Msg("queued a run")
	}
	return errors.Join(commandsErr, trustErr, r.publish(ctx), r.postReplies(ctx))
}

func (r *reconciler) save(ctx context.Context, started *store.Run, jobs ...store.Job) error {
	r.known.Run, r.known.Verdict, r.known.Watches = "", r.verdict(), r.watches()
	if r.run != nil {
		r.known.Run = r.run.ID
	}
	return r.store.Save(ctx, r.known, started, jobs...)
}

// close forgets the change only once the forge shows nothing unfinished.
func (r *reconciler) close(ctx context.Context) error {
	if err := r.show(ctx, forge.Outcome{Stage: forge.Closed, Key: "closed"}); err != nil {
		return errors.Join(err, r.save(ctx, nil))
	}
	return r.forget(ctx)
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
	idle := !change.Active.IsZero() && time.Since(change.Active) > dormantAfter
	known.Stacked, known.Dormant = change.Stacked, known.Dormant && idle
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
	case run.Cancelled || run.MergeBase != change.MergeBase,
		!slices.Equal(run.Dependencies, r.storedDependencies()),
		!slices.Equal(run.Fleets, r.grants(change.Project).Uses()):
		return nil
	case run.Stale:
		r.automatic, known.Dormant = true, idle
		return nil
	case run.Retry && time.Now().After(r.retryTime(run)):
		r.automatic, known.Dormant = true, idle
		known.Retries++
		return nil
	case !run.Over() && time.Now().After(r.deadline(run)):
		if err := r.store.Finish(ctx, run, diffing.Failed(run.Change, r.timedOut(), config.Gate{})); err != nil {
			return err
		}
		run.Finished = time.Now()
	}
	r.run = run
	if run.Over() {
		r.report, err = r.store.Report(ctx, run.ID)
	}
	return err
}

func (r *reconciler) newRun() *store.Run {
	change := r.change
	return &store.Run{
		ID: rand.Text(), Key: r.known.Key, Ref: change.Ref, Created: time.Now(), Previous: r.known.Shown,
		MergeBase: change.MergeBase, Automatic: r.automatic, Topic: change.Branch,
		Fleets: r.grants(change.Project).Uses(), Dependencies: r.storedDependencies(),
		Change: report.Change{
			Head: change.Head, HeadName: change.Source, BaseName: change.Target, FileURL: change.FileURL,
		},
		Selectors: slices.Concat(r.known.Hosts, r.known.CommandHosts), Notes: change.Notes,
	}
}
