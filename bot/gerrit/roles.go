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
	if len(c.listedGroups()) > 0 {
		groups, err := c.api.groups(ctx, user.ID)
		if statusOf(err) == http.StatusNotFound {
			// The account is hidden or gone, unless the 404 is a proxy's.
			_, err = c.api.self(ctx)
		} else {
			names = append(names, everyAccount...)
		}
		if err != nil {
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

// everyAccount names the system group that all accounts are in, which Gerrit lists only for administrators.
var everyAccount = []string{"group:Registered Users", "group:global:Registered-Users"}

func isGroup(entry string) bool { return strings.HasPrefix(entry, groupPrefix) }

func (c *Client) listedGroups() []string {
	entries := slices.Concat(c.settings.Developers, c.settings.Maintainers)
	return slices.DeleteFunc(entries, func(entry string) bool { return !isGroup(entry) })
}

// groupEntries returns each way in which a list may name the groups.
func groupEntries(groups []groupInfo) []string {
	var entries []string
	for _, g := range groups {
		entries = append(entries, groupPrefix+g.Name)
		if uuid, err := url.QueryUnescape(g.ID); err == nil {
			entries = append(entries, groupPrefix+uuid)
		}
	}
	return entries
}

// checkGroup tests whether Gerrit tells the bot who is in a group.
func (c *Client) checkGroup(ctx context.Context, entry string, self account) forge.Finding {
	name := strings.TrimPrefix(entry, groupPrefix)
	good := forge.Found(forge.Good, "the bot can see who is in %s", name)
	bad := forge.Found(forge.Bad, "the bot cannot see who is in %s, so nobody gets a role from it", name)
	if slices.Contains(everyAccount, entry) {
		return good
	}
	group, err := c.api.group(ctx, name)
	if err != nil && statusOf(err) != http.StatusNotFound {
		return forge.Found(forge.Bad, "%v", err)
	}
	if err == nil && !slices.Contains(groupEntries([]groupInfo{group}), entry) {
		return bad.Mended("write it as %s%s", groupPrefix, group.Name)
	}
	administrator, _ := c.api.isAdministrator(ctx)
	if err == nil && (group.Options.VisibleToAll || administrator) {
		return good
	}
	members, err := c.api.members(ctx, name)
	switch {
	case statusOf(err) == http.StatusMethodNotAllowed:
		return bad.Mended("it is an external group: include it in an internal group that is visible to all, " +
			"and name that")
	case slices.ContainsFunc(members, func(member account) bool { return member.ID != self.ID }):
		return good // the bot owns it
	}
	return bad.Mended(`check its name, and tick "Make group visible to all registered users" in its settings`)
}
