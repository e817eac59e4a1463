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
	case slices.Contains(r.known.Trusted, change.Head):
		return "", nil
	case change.Paused != "":
		return change.Paused, nil
	case change.Fork:
		return fmt.Sprintf("This change comes from a fork."+how, change.Head), nil
	case change.AnyAuthor && reflect.DeepEqual(grants, config.Grants{}):
		return "", nil
	}
	if role, err := r.role(ctx, change.Author); err != nil || role >= forge.Developer {
		return "", err
	}
	return fmt.Sprintf("The author of this change is not a Developer of the project."+how, change.Head), nil
}
