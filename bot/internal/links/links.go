// Package links decides which other repositories a project's changes may bring in, and fetches those.
//
// A change can write any URL into .gitmodules or a Puppetfile. One on the bot's own forge is only read as the
// name of a project, which is then fetched the way the forge says, if the grants allow it. Any other is fetched
// only if the grants list it, and never with the bot's token.
package links

import (
	"context"
	"slices"

	"fleetdiff/bot/forge"
	"fleetdiff/diffing/mount"
	"fleetdiff/internal/config"
)

// A Forge is what links need of one.
type Forge interface {
	Allows(allowed forge.Projects, project string) bool
	Repository(ctx context.Context, project, branch string) (*forge.Repository, error)
}

// Rules are what the operator has said of one forge's projects.
type Rules struct {
	Forge  Forge
	Grants func(project string) config.Grants
	// Sites are those of forge.Repository.
	Sites []string
}

// Project returns the project that an address names, or "" if it is not on the forge.
func (r Rules) Project(address mount.Address) string {
	for _, site := range r.Sites {
		if project, found := address.On(site); found {
			return project
		}
	}
	return ""
}

// Same compares two projects' names as the forge does.
func (r Rules) Same(a, b string) bool {
	return a == b || a != "" && !forge.IsGlob(a) && r.Forge.Allows(forge.Projects{a}, b)
}

// Use returns how a fleet uses a library, if the operator has linked the two.
func (r Rules) Use(library, fleet string) (config.Use, bool) {
	for _, use := range r.Grants(library).Uses() {
		if r.Same(use.Fleet, fleet) {
			return use, true
		}
	}
	return config.Use{}, false
}

// beside lists the grants that put a project beside a fleet's code.
func (r Rules) beside(fleet, project string) []config.Repository {
	return slices.DeleteFunc(slices.Clone(r.Grants(fleet).Repositories()), func(granted config.Repository) bool {
		address, err := mount.ParseAddress(granted.URL)
		return err != nil || !r.Same(r.Project(address), project)
	})
}

// MayMount reports whether a project may be part of a fleet's tree, where reports show its content.
func (r Rules) MayMount(fleet, project string) bool {
	if r.Same(fleet, project) || r.Forge.Allows(r.Grants(fleet).Fetch, project) {
		return true
	}
	isSecret := func(granted config.Repository) bool { return !granted.Public }
	_, used := r.Use(project, fleet)
	return used && !slices.ContainsFunc(r.beside(fleet, project), isSecret)
}

// Linked reports whether a project may have any part in a fleet.
func (r Rules) Linked(fleet, project string) bool {
	return r.MayMount(fleet, project) || len(r.beside(fleet, project)) > 0
}

// Link returns a project's change with the places that it takes in a fleet. Private
// data takes none in the fleet's tree, where it would not be hidden, even if used_by names one.
func (r Rules) Link(fleet, project string, change mount.Change) *mount.Linked {
	mayMount := r.MayMount(fleet, project)
	linked := &mount.Linked{Change: change, Is: func(link mount.Link) bool {
		return r.Same(project, r.Project(link.Address)) && (link.Kind == mount.Beside || mayMount)
	}}
	if use, _ := r.Use(project, fleet); mayMount {
		linked.Path = use.Path
	}
	return linked
}
