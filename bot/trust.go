package bot

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"fleetdiff/bot/forge"
	"fleetdiff/internal/config"
)

func (l *look) role(ctx context.Context, user forge.User) (forge.Role, error) {
	if role, known := l.roles[user.ID]; known {
		return role, nil
	}
	role, err := l.forge.Role(ctx, l.change.Project, user)
	if err == nil {
		l.roles[user.ID] = role
	}
	return role, err
}

// whyHeld returns the reason not to run the change's code unasked, if there is one.
func (l *look) whyHeld(ctx context.Context) (string, error) {
	const how = " Checking a change runs its code. Once a Developer has read commit `%.8s`, " +
		"they can comment `fleetdiff rerun`; that holds for this commit only."
	change := l.change
	grants := l.grants(change.Project)
	grants.Projects, grants.MemoryMiB = nil, 0
	switch {
	case slices.Contains(l.known.Trusted, change.Head):
		return "", nil
	case change.Paused != "":
		return change.Paused, nil
	case change.Fork:
		return fmt.Sprintf("This change comes from a fork."+how, change.Head), nil
	case change.AnyAuthor && reflect.DeepEqual(grants, config.Grants{}):
		return "", nil
	}
	if role, err := l.role(ctx, change.Author); err != nil || role >= forge.Developer {
		return "", err
	}
	return fmt.Sprintf("The author of this change is not a Developer of the project."+how, change.Head), nil
}
