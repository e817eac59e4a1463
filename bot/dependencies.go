package bot

import (
	"slices"

	"fleetdiff/bot/forge"
	"fleetdiff/bot/internal/links"
	"fleetdiff/bot/internal/store"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
)

// A dependency is one as the forge has it now. review is nil unless its code may be mounted.
type dependency struct {
	store.Dependency
	review forge.Review
}

func (b *Bot) rules(forgeName string) links.Rules {
	return links.Rules{Forge: b.options.Forges[forgeName], Grants: b.grants}
}

// fleetsOf returns the projects that judge a project's changes: those that use it, or else itself.
func (b *Bot) fleetsOf(project string) []config.Use {
	if uses := b.grants(project).Uses(); len(uses) > 0 {
		return uses
	}
	return []config.Use{{Fleet: project}}
}

// isLinked reports whether a project has a part in this one, or in any fleet that judges it.
func (r *reconciler) isLinked(project string) bool {
	return r.links.Same(r.change.Project, project) || len(r.fleetsLinkedTo(project)) > 0
}

func (r *reconciler) fleetsLinkedTo(project string) []config.Use {
	return slices.DeleteFunc(r.fleetsOf(r.change.Project), func(use config.Use) bool {
		return !r.links.Linked(use.Fleet, project)
	})
}

func (r *reconciler) storedDependencies() (stored []store.Dependency) {
	for _, d := range r.dependencies {
		stored = append(stored, d.Dependency)
	}
	return stored
}

// watches lists what may outdate the change's result in other projects.
func (r *reconciler) watches() (watches []store.Watch) {
	if !r.known.Open {
		return nil
	}
	for _, d := range r.dependencies {
		if d.ID.Number > 0 && d.State != report.DependencyMerged {
			watches = append(watches, store.Watch{ID: d.ID})
		}
	}
	for _, tip := range followedTips(r.run) {
		watches = append(watches, store.Watch{ID: forge.ID{Project: tip.Project}, Branch: tip.Branch})
	}
	return watches
}

// followedTips are those on the forge, of a run that may be nil.
func followedTips(run *store.Run) []links.Tip {
	if run == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(run.Tips), func(tip links.Tip) bool { return tip.Elsewhere })
}

// topicJobs tells the changes that this one has just joined, since they get no event for that.
func (r *reconciler) topicJobs() (jobs []store.Job) {
	for _, d := range r.dependencies {
		key := store.Key{Forge: r.known.Key.Forge, ID: d.ID}
		isNew := !slices.Contains(r.known.Watches, store.Watch{ID: d.ID})
		if d.State == report.DependencyTogether && isNew && r.allows(key) {
			jobs = append(jobs, reconcileJobs(soon, key)...)
		}
	}
	return jobs
}
