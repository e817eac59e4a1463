package gerrit

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"fleetdiff/bot/forge"
)

// Role looks a user up in the lists of maintainers and developers.
func (c *Client) Role(ctx context.Context, _ string, user forge.User) (forge.Role, error) {
	names := []string{user.Name}
	if slices.ContainsFunc(slices.Concat(c.settings.Maintainers, c.settings.Developers), isGroup) {
		groups, err := c.api.groups(ctx, user.ID)
		if err != nil && statusOf(err) != http.StatusNotFound {
			return forge.Outsider, err
		}
		names = append(names, groupEntries(groups)...)
	}
	listed := func(entry string) bool { return entry != "" && slices.Contains(names, entry) }
	switch {
	case slices.ContainsFunc(c.settings.Maintainers, listed):
		return forge.Maintainer, nil
	case slices.ContainsFunc(c.settings.Developers, listed):
		return forge.Developer, nil
	}
	return forge.Outsider, nil
}

const groupPrefix = "group:"

func isGroup(entry string) bool { return strings.HasPrefix(entry, groupPrefix) }

// groupEntries returns each way in which a list may name the groups.
func groupEntries(groups []group) []string {
	var entries []string
	for _, g := range groups {
		entries = append(entries, groupPrefix+g.Name)
		if uuid, err := url.QueryUnescape(g.ID); err == nil {
			entries = append(entries, groupPrefix+uuid)
		}
	}
	return entries
}
