package bot

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"fleetdiff/bot/forge"
	"fleetdiff/bot/internal/store"
	"fleetdiff/internal/config"
)

// A member is a user in a project.
type member struct{ project, user string }

func (r *reconciler) role(ctx context.Context, user forge.User) (forge.Role, error) {
	return r.roleIn(ctx, r.change.Project, user)
}

func (r *reconciler) roleIn(ctx context.Context, project string, user forge.User) (forge.Role, error) {
	if role, known := r.roles[member{project, user.ID}]; known {
		return role, nil
	}
	role, err := r.forge.Role(ctx, project, user)
	if err == nil {
		r.roles[member{project, user.ID}] = role
	}
	return role, err
}

const howToTrust = " Checking a change runs its code. Once a Developer has read commit `%.8s`, " +
	"they can comment `fleetdiff rerun`; that holds for this commit only."

// whyHeld returns the reasons not to run the change's code, or that of its dependencies, unasked, if there are any.
// It gives them all, since one command vouches for all.
func (r *reconciler) whyHeld(ctx context.Context) (string, error) {
	reasons, err := r.whyOwnHeld(ctx)
	if err != nil {
		return "", err
	}
	for _, d := range r.dependencies {
		trusted, err := r.trustsDependency(ctx, d)
		if err != nil {
			return "", err
		}
		if !trusted {
			reasons += fmt.Sprintf("\n\nThis change depends on `%s`, which comes from a fork, or from somebody who is "+
				"not a Developer here."+howToTrust, d.Name, d.Commit)
		}
	}
	return strings.TrimSpace(reasons), nil
}

func (r *reconciler) whyOwnHeld(ctx context.Context) (string, error) {
	change := r.change
	switch {
	case r.known.Dormant:
		return "The last result is out of date. Nobody has touched this change for 30 days, " +
			"so it runs again only once somebody does.", nil
	case slices.Contains(r.known.Trusted, change.Head):
		return "", nil
	case change.Paused != "":
		return change.Paused, nil
	case change.Fork:
		return fmt.Sprintf("This change comes from a fork."+howToTrust, change.Head), nil
	case change.AnyAuthor && r.isGrantedNothing():
		return "", nil
	}
	outsider, err := r.firstOutsider(ctx, r.review, change.Project)
	switch {
	case outsider == nil:
		return "", err
	case outsider.ID == change.Author.ID:
		return fmt.Sprintf("The author of this change is not a Developer of the project."+howToTrust, change.Head), nil
	}
	return fmt.Sprintf("This change is a rebase of, or is stacked on, code from somebody who is not "+
		"a Developer of the project."+howToTrust, change.Head), nil
}

// isGrantedNothing reports whether the project's code can reach nothing but its own repository.
func (r *reconciler) isGrantedNothing() bool {
	project := r.change.Project
	grants := r.grants(project)
	grants.Projects, grants.MemoryMiB = nil, 0
	isProject := func(use config.Use) bool { return r.links.Same(use.Fleet, project) }
	isItsLibrary := func(other config.Grants) bool { return slices.ContainsFunc(other.Uses(), isProject) }
	return reflect.DeepEqual(grants, config.Grants{}) && !slices.ContainsFunc(r.options.Grants, isItsLibrary)
}

// firstOutsider returns an author of a change who is a Developer of none of the projects, or nil.
func (r *reconciler) firstOutsider(ctx context.Context, review forge.Review, projects ...string) (*forge.User, error) {
	authors, err := review.Authors(ctx)
	for _, author := range authors {
		role := forge.Outsider
		for _, project := range projects {
			if role < forge.Developer && err == nil {
				role, err = r.roleIn(ctx, project, author)
			}
		}
		if err == nil && role < forge.Developer {
			return &author, nil
		}
	}
	return nil, err
}

// trustsDependency reports whether a dependency's code may run with the grants of the fleets that it is mounted in.
// The word of its own project's Developers counts only if their code runs with those grants anyway.
func (r *reconciler) trustsDependency(ctx context.Context, d *dependency) (bool, error) {
	if d.review == nil {
		return true, nil
	}
	project := d.ID.Project
	isStranger := func(fleet config.Use) bool {
		_, used := r.links.Use(project, fleet.Fleet)
		return !used && !r.links.Same(fleet.Fleet, project)
	}
	projects, trusted := []string{r.change.Project}, r.known.Trusted
	if !slices.ContainsFunc(r.fleetsLinkedTo(project), isStranger) {
		other, err := r.store.Peek(ctx, store.Key{Forge: r.known.Key.Forge, ID: d.ID})
		if err != nil {
			return false, err
		}
		projects, trusted = append(projects, project), slices.Concat(trusted, other.Trusted)
	}
	if vouched := slices.Contains(trusted, d.Commit); vouched || d.review.Change().Fork {
		return vouched, nil
	}
	outsider, err := r.firstOutsider(ctx, d.review, projects...)
	return outsider == nil && err == nil, err
}
