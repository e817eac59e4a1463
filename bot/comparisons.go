package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"fleetdiff/bot/internal/links"
	"fleetdiff/bot/internal/store"
	"fleetdiff/diffing"
	"fleetdiff/diffing/mount"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
)

// A comparer makes a run's jobs: that of its own project, or one for each fleet that uses it as a library.
type comparer struct {
	*workspace
	fetcher *links.Fetcher
	// own is the change itself.
	own mount.Change
}

// comparer is for the run's change merged into base, with other branches at tips, or else as they are now.
func (w *workspace) comparer(base string, tips []links.Tip) *comparer {
	run, rules := w.run, w.bot.rules(w.run.Key.Forge)
	rules.Sites = w.remote.Sites
	fetcher := &links.Fetcher{
		Rules: rules, Mirrors: w.bot.mirrors, CAFile: w.bot.options.GitCAFile, Own: w.repo, Tips: slices.Clone(tips),
	}
	w.fetchers = append(w.fetchers, fetcher)
	repo := links.Describe(w.remote)
	repo.Repo = w.repo
	own := mount.Change{Repository: &repo, Branch: run.Change.BaseName, Base: base, Topic: run.Topic}
	if run.Key.Number > 0 {
		own.Steps = []git.Step{{Head: run.Change.Head, MergeBase: run.MergeBase}}
	}
	return &comparer{workspace: w, fetcher: fetcher, own: own}
}

// jobs returns an unopened job for a fleet that cannot be had, or that the run has given up on.
func (c *comparer) jobs(ctx context.Context) ([]*diffing.Job, error) {
	if len(c.run.Fleets) == 0 {
		job, err := c.ownJob(ctx)
		return []*diffing.Job{job}, err
	}
	jobs := make([]*diffing.Job, len(c.run.Fleets))
	for i, use := range c.run.Fleets {
		var err error
		if reason, givenUp := c.run.Unopened[use.Fleet]; givenUp {
			err = errors.New(reason)
		} else if !c.fetcher.Same(use.Fleet, c.run.Key.Project) {
			jobs[i], err = c.fleetJob(ctx, use.Fleet)
		} else if jobs[i], err = c.ownJob(ctx); err == nil {
			jobs[i].Fleet = &report.Fleet{Name: use.Fleet, Branch: c.own.Branch, Commit: c.own.Base}
		}
		if err != nil {
			jobs[i] = diffing.Unopened(use.Fleet, c.run.Change, err)
		}
	}
	return jobs, ctx.Err()
}

func (c *comparer) ownJob(ctx context.Context) (*diffing.Job, error) {
	job, err := c.mountJob(ctx, c.run.Key.Project, c.own)
	if err == nil {
		job.Settings, job.Cache = c.settings, c.bot.cacheFor(c.run.Key, c.run.Shared)
	}
	return job, err
}

// fleetJob mounts the library into a fleet's default branch, whose settings judge it.
func (c *comparer) fleetJob(ctx context.Context, project string) (*diffing.Job, error) {
	key := projectKey(c.run.Key.Forge, project)
	if !c.bot.allows(key) {
		return nil, refusal{errors.New("the grants name it under used_by, but FLEETDIFF_PROJECTS does not allow it")}
	}
	fleet, _, err := c.branchOf(ctx, project, "")
	if err != nil {
		return nil, err
	}
	if !c.fetcher.Same(project, fleet.Name) {
		return nil, refusal{errors.New("the project has been renamed; give its new name under used_by in the grants")}
	}
	key.Project = fleet.Name
	fleet.Steps = c.steps(fleet.Name, fleet.Branch)
	if err := c.fetchSteps(ctx, fleet); err != nil {
		return nil, err
	}
	library := c.fetcher.Link(fleet.Name, c.run.Key.Project, c.own)
	library.OnDefault = c.own.Branch == c.remote.DefaultBranch
	job, err := c.mountJob(ctx, fleet.Name, fleet, library)
	if err != nil {
		return nil, err
	}
	settings, err := config.Load(job.Base)
	if err != nil {
		return nil, refusal{fmt.Errorf("its settings are not valid: %w", err)}
	}
	job.Settings, job.Cache = *settings, c.bot.libraryCache(c.run.Key, key, c.run.Shared)
	return job, nil
}

// mountJob mounts a fleet with the library, if there is one, and with the dependencies that have a place in it.
func (c *comparer) mountJob(
	ctx context.Context, project string, fleet mount.Change, library ...*mount.Linked,
) (*diffing.Job, error) {
	others, err := c.dependenciesOf(ctx, project)
	if err != nil {
		return nil, err
	}
	grants := c.bot.grants(project)
	mounter := &mount.Mounter{Fetcher: c.fetcher.For(project), Grants: grants}
	sides, err := mounter.Sides(ctx, fleet, append(library, others...)...)
	if _, mayPass := errors.AsType[links.ForgeError](err); err != nil && !mayPass {
		err = refusal{err}
	}
	if err != nil {
		return nil, err
	}
	job := &diffing.Job{Change: c.run.Change, Grants: grants, Jobs: c.bot.options.Jobs}
	mounted := []mount.Change{fleet}
	for _, other := range sides.Mounted {
		mounted = append(mounted, other.Change)
	}
	for _, d := range c.run.Dependencies {
		d.Mounted = slices.ContainsFunc(mounted, func(change mount.Change) bool {
			return change.Name == d.ID.Project && slices.Contains(change.Steps, stepOf(d))
		})
		job.Dependencies = append(job.Dependencies, d.Dependency)
	}
	job.Mount(sides)
	return job, nil
}

// dependenciesOf returns a change for each branch, of a project linked to a fleet, that dependencies merge into.
func (c *comparer) dependenciesOf(ctx context.Context, fleet string) (changes []*mount.Linked, _ error) {
	for _, d := range c.run.Dependencies {
		project := d.ID.Project
		if d.Target == "" || project == fleet || project == c.run.Key.Project || !c.fetcher.Linked(fleet, project) {
			continue
		}
		at := slices.IndexFunc(changes, func(l *mount.Linked) bool { return l.Name == project && l.Branch == d.Target })
		if at < 0 {
			change, onDefault, err := c.branchOf(ctx, project, d.Target)
			if _, gone := errors.AsType[refusal](err); gone && d.State == report.DependencyMerged {
				continue
			}
			change.Steps = c.steps(project, d.Target)
			if err == nil {
				err = c.fetchSteps(ctx, change)
			}
			if err != nil {
				return nil, err
			}
			linked := c.fetcher.Link(fleet, project, change)
			linked.Role, linked.OnDefault = mount.Together, onDefault
			at, changes = len(changes), append(changes, linked)
		}
		if d.State == report.DependencyOpen {
			changes[at].Role = mount.Awaited
		}
	}
	return changes, nil
}

// branchOf returns a branch of a project, or for "" its default one, and whether it is that.
func (c *comparer) branchOf(ctx context.Context, project, branch string) (_ mount.Change, isDefault bool, _ error) {
	source, err := c.fetcher.Source(ctx, project)
	if _, unavailable := errors.AsType[mount.Unavailable](err); unavailable {
		err = refusal{err}
	}
	if err != nil {
		return mount.Change{}, false, err
	}
	repo, tip, err := c.fetcher.Tip(ctx, source, branch)
	if err == nil && repo == nil {
		err = refusal{fmt.Errorf("`%s` has no branch `%s`", project, tip.Branch)}
	}
	return mount.Change{Repository: repo, Branch: tip.Branch, Base: tip.Commit}, tip.Branch == source.DefaultBranch, err
}

func stepOf(d store.Dependency) git.Step { return git.Step{Head: d.Commit, MergeBase: d.MergeBase} }

// steps are the open dependencies that merge into a branch.
func (c *comparer) steps(project, branch string) (steps []git.Step) {
	for _, d := range c.run.Dependencies {
		if d.ID.Project == project && d.Target == branch && d.Commit != "" {
			steps = append(steps, stepOf(d))
		}
	}
	return steps
}

func (c *comparer) fetchSteps(ctx context.Context, change mount.Change) error {
	source, err := c.fetcher.Source(ctx, change.Name)
	for _, step := range change.Steps {
		if err == nil {
			_, err = c.fetcher.Need(ctx, source, step.Head)
		}
	}
	return err
}
