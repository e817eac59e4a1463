package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"fleetdiff/bot/forge"
	"fleetdiff/bot/internal/links"
	"fleetdiff/bot/internal/store"
	"fleetdiff/diffing"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/mirror"
	"fleetdiff/internal/selector"
)

// A refusal is an error in what the repository holds. Unlike any other, trying again will not mend it.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// A workspace is a run's commits, fetched and open on this machine.
type workspace struct {
	bot      *Bot
	run      *store.Run
	mirror   *mirror.Mirror
	repo     *git.Repo
	settings config.Repo
	remote   *forge.Repository
	// attempt counts the tries at the step in hand, from 1.
	attempt int
	// jobs are the run's, once a session has been opened. fetchers have got other repositories for it.
	jobs     []*diffing.Job
	fetchers []*links.Fetcher
	// opened is a copy of the run and the settings, which may be read while the workspace is still in use.
	opened atomic.Pointer[workspace]
}

func (w *workspace) close() {
	if w.repo != nil {
		_ = w.repo.Close()
	}
}

// open fetches the run's commits and reads its settings. A run without a base
// gets the target branch's tip; a run without a head is of that tip alone.
func (w *workspace) open(ctx context.Context) error {
	run := w.run
	if err := w.bot.checkDisk(); err != nil {
		return err
	}
	remote, err := w.bot.options.Forges[run.Key.Forge].Repository(ctx, run.Key.Project, run.Change.BaseName)
	if err != nil {
		return err
	}
	w.mirror, w.remote = w.bot.mirrorOf(remote), remote
	if run.Change.Base == "" {
		// Whoever can push to an unprotected branch must not set the rules, nor fill the cache.
		run.Shared = remote.Protected || run.Change.BaseName == remote.DefaultBranch
		branches := []string{run.Change.BaseName}
		if !run.Shared {
			branches = append(branches, remote.DefaultBranch)
		}
		tips, err := w.mirror.Fetch(ctx, branches, strings.Fields(run.Ref)...)
		if err != nil {
			return explainMissing(err, run.Change.BaseName)
		}
		run.Change.Base, run.Settings = tips[0], tips[len(tips)-1]
	}
	if run.Change.Head == "" {
		run.Change.Head = run.Change.Base
	}
	// The ref may be behind the head, or past it.
	if err := w.mirror.Need(ctx, run.Change.Base, run.Change.Head, run.Settings); err != nil {
		return err
	}
	if w.repo, err = git.Open(ctx, w.mirror.Dir); err != nil {
		return err
	}
	err = w.loadSettings(ctx)
	w.opened.Store(&workspace{bot: w.bot, run: new(*run), settings: w.settings})
	return err
}

// explainMissing turns the absence of the target or the default branch into a refusal that says what to do.
func explainMissing(err error, target string) error {
	missing, ok := errors.AsType[*mirror.MissingBranchError](err)
	switch {
	case !ok:
		return err
	case missing.Branch == target:
		return refusal{
			fmt.Errorf("the target branch `%s` does not exist; restore it, or choose another target", target),
		}
	}
	return refusal{fmt.Errorf("the default branch `%s`, whose settings judge this change, does not exist; "+
		"make the project's default branch (its HEAD) one that does", missing.Branch)}
}

func (w *workspace) loadSettings(ctx context.Context) error {
	tree, err := w.repo.Tree(ctx, w.run.Settings)
	if err != nil {
		return refusal{err}
	}
	settings, err := config.Load(tree)
	if err != nil {
		return refusal{
			fmt.Errorf("the settings of commit %.8s, which judge this change, are not valid: %w", w.run.Settings, err),
		}
	}
	w.settings, w.run.AuthorMayAccept = *settings, settings.Gate.AuthorMayAccept && len(w.run.Fleets) == 0
	return nil
}

// failureGate judges a run that could not be done. A library's own settings cannot let that pass for its fleets.
func (w *workspace) failureGate() config.Gate {
	if len(w.run.Fleets) > 0 {
		return config.Gate{}
	}
	return w.settings.Gate
}

// branchJob returns the job of an open workspace that has a branch and no change. A mere library has none.
func (w *workspace) branchJob(ctx context.Context) (*diffing.Job, error) {
	key := w.run.Key
	isOwnFleet := func(use config.Use) bool { return w.bot.rules(key.Forge).Same(use.Fleet, key.Project) }
	if !slices.ContainsFunc(w.bot.fleetsOf(key.Project), isOwnFleet) {
		return nil, nil
	}
	return w.comparer(w.run.Change.Base, nil).ownJob(ctx)
}

// mount opens the workspace, and makes the jobs of the change merged into its base, unless it has done so.
func (w *workspace) mount(ctx context.Context) error {
	if w.jobs != nil {
		return nil
	}
	if err := w.open(ctx); err != nil {
		return err
	}
	run := w.run
	comparer := w.comparer(run.Change.Base, run.Tips)
	jobs, err := comparer.jobs(ctx)
	run.Tips = comparer.fetcher.Tips
	if err != nil {
		return err
	}
	messages, err := w.repo.Messages(ctx, run.Change.Base, run.Change.Head)
	if err != nil {
		return err
	}
	selectors, notes := selector.FromAuthor(append(selector.HostsLines(messages), run.Selectors...))
	run.AuthorMayAccept = true
	for _, job := range jobs {
		job.Selectors, job.Notes, job.Started = selectors, slices.Concat(run.Notes, job.Notes, notes), run.Started
		run.AuthorMayAccept = run.AuthorMayAccept && job.Settings.Gate.AuthorMayAccept
	}
	w.jobs = jobs
	return nil
}

// session opens the engines for one of the run's jobs.
func (w *workspace) session(ctx context.Context, index int) (*diffing.Session, error) {
	if err := w.mount(ctx); err != nil {
		return nil, err
	}
	job := w.jobs[index]
	// What was found in a fleet earlier must not be judged without that fleet's settings.
	if job.Unopened != nil && w.run.Unopened[job.Fleet.Name] == "" {
		return nil, job.Unopened
	}
	session, err := diffing.Open(ctx, job, w.bot.options.Engines...)
	if err != nil {
		return nil, refusal{err}
	}
	return session, nil
}

var errMirror = errors.New("the bot's copy of the repository was damaged, and is being fetched again")

// ownFault is for after something went wrong. It returns an error if this machine may be to blame, not the change.
func (w *workspace) ownFault(ctx context.Context) error {
	if err := w.bot.checkDisk(); err != nil {
		return err
	}
	damaged := w.mirror != nil && w.mirror.Repair(ctx)
	for _, fetcher := range w.fetchers {
		damaged = fetcher.Repair(ctx) || damaged
	}
	if damaged {
		return errMirror
	}
	return nil
}
