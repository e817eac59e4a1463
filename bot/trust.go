package bot

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"fleetdiff/bot/forge"
	"fleetdiff/internal/config"
)

func (r *reconciler) role(ctx context.Context, user forge.User) (forge.Role, error) {
	if role, known := r.roles[user.ID]; known {
		return role, nil
	}
	role, err := r.forge.Role(ctx, r.change.Project, user)
	if err == nil {
		r.roles[user.ID] = role
	}
	return role, err
}

// whyHeld returns the reason not to run the change's code unasked, if there is one.
func (r *reconciler) whyHeld(ctx context.Context) (string, error) {
	const how = " Checking a change runs its code. Once a Developer has read commit `%.8s`, " +
		"they can comment `fleetdiff rerun`; that holds for this commit only."
	change := r.change
	grants := r.grants(change.Project)
	grants.Projects, grants.MemoryMiB = nil, 0
	switch {
	case r.known.Dormant:
		return "The last result is out of date. Nobody has touched this change for 30 days, " +
			"so it runs again only once somebody does.", nil
	case slices.Contains(r.known.Trusted, change.Head):
		return "", nil
	case change.Paused != "":
		return change.Paused, nil
	case change.Fork:
		return fmt.Sprintf("This change comes from a fork."+how, change.Head), nil
	case change.AnyAuthor && reflect.DeepEqual(grants, config.Grants{}):
		return "", nil
	}
	authors, err := r.review.Authors(ctx)
	if err != nil {
		return "", err
	}
	for _, author := range authors {
		role, err := r.role(ctx, author)
		switch {
		case err != nil:
			return "", err
		case role >= forge.Developer:
		case author.ID == change.Author.ID:
			return fmt.Sprintf("The author of this change is not a Developer of the project."+how, change.Head), nil
		default:
			return fmt.Sprintf("This change is a rebase of, or is stacked on, code from somebody who is not "+
				"a Developer of the project."+how, change.Head), nil
		}
	}
	return "", nil
}
