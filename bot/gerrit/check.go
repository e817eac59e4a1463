package gerrit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"fleetdiff/bot/forge"
)

// refusalWait is how long a stream must stay open for the server to have accepted its command.
const refusalWait = 2 * time.Second

// CheckServer tests the account and the event stream, and lists the allowed projects. It writes nothing.
func (c *Client) CheckServer(
	ctx context.Context, allowed forge.Projects,
) (findings []forge.Finding, projects []string) {
	self, err := c.bot(ctx)
	version, versionErr := c.api.version(ctx)
	visible, listErr := c.api.projects(ctx)
	if err := cmp.Or(err, versionErr, listErr); err != nil {
		return []forge.Finding{forge.Found(forge.Bad, "%v", err).OfGate()}, nil
	}
	projects = slices.DeleteFunc(slices.Sorted(maps.Keys(visible)), func(name string) bool {
		return !allowed.Allow(name)
	})
	signedIn := forge.Found(forge.Good, "signed in to Gerrit %s as %s", version, self.user().Name)
	if forge.OlderThan(version, 3, 7) {
		signedIn = forge.Found(forge.Bad, "Gerrit %s is too old", version).Mended("upgrade to Gerrit 3.7 or later")
	}
	findings = []forge.Finding{signedIn, c.checkStream(ctx), c.checkLists()}
	for _, entry := range c.listedGroups() {
		findings = append(findings, c.checkGroup(ctx, entry, self))
	}
	return findings, projects
}

func (c *Client) checkStream(ctx context.Context) forge.Finding {
	if c.stream == nil {
		return forge.Found(forge.Doubtful, "events are not streamed; "+
			"unless the webhooks plugin posts to /hooks/gerrit, changes wait for the next poll").
			Mended("set FLEETDIFF_GERRIT_SSH_KEY_FILE and FLEETDIFF_GERRIT_SSH_KNOWN_HOSTS")
	}
	accepted := errors.New("accepted")
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	err := c.stream.follow(ctx, func() {
		time.AfterFunc(refusalWait, func() { end(accepted) })
	}, func([]byte) { end(accepted) })
	if !errors.Is(err, accepted) {
		return forge.Found(forge.Bad, "events cannot be streamed: %v", err)
	}
	return forge.Found(forge.Good, "events are streamed from %s, whose host key is known", c.stream.address)
}

func (c *Client) checkLists() forge.Finding {
	const mend = `set %s to user names and groups, such as "group:sre"`
	switch {
	case len(c.settings.Developers) == 0:
		return forge.Found(forge.Doubtful, "no developers are named: "+
			"anyone's upload runs in a project without grants, and only maintainers may rerun").
			Mended(mend, "FLEETDIFF_GERRIT_DEVELOPERS")
	case len(c.settings.Maintainers) == 0:
		return forge.Found(forge.Doubtful, "nobody may accept a blocked change").
			Mended(mend, "FLEETDIFF_GERRIT_MAINTAINERS")
	}
	return forge.Found(forge.Good, "developers: %s; maintainers: %s",
		strings.Join(c.settings.Developers, ", "), strings.Join(c.settings.Maintainers, ", "))
}

// CheckProject tests whether the bot's vote decides a submit to a branch. It writes nothing.
func (c *Client) CheckProject(ctx context.Context, project, branch string) []forge.Finding {
	label := c.settings.Label
	info, err := c.api.project(ctx, project)
	if err != nil {
		return []forge.Finding{forge.Found(forge.Bad, "%v", err).OfGate()}
	}
	definition, defined := named(info.Labels, label)
	if !defined {
		return []forge.Finding{forge.Found(forge.Bad, "there is no label %s, so Gerrit drops the bot's votes", label).
			Mended(inProjectConfig, c.labelSection()+c.requirementSection()+c.accessSection(-1, 1)).OfGate()}
	}
	// Rights and requirements are inherited and may be hidden, so Gerrit is asked about a real change.
	open, err := c.api.query(ctx, fmt.Sprintf("status:open project:%q branch:%q", project, branch), 0, 1)
	if err == nil && len(open) == 0 {
		return []forge.Finding{forge.Found(forge.Doubtful,
			"the label %s exists, but its rights and submit requirement can be tested only on an open change", label).
			Mended("upload any change for %s and check again", branch).OfGate()}
	}
	var sample changeInfo
	if err == nil {
		sample, err = c.api.change(ctx, open[0].id(), "DETAILED_LABELS", "SUBMIT_REQUIREMENTS")
	}
	self, selfErr := c.bot(ctx)
	if err := cmp.Or(err, selfErr); err != nil {
		return []forge.Finding{forge.Found(forge.Bad, "%v", err).OfGate()}
	}
	findings := []forge.Finding{c.checkRights(definition, &sample), c.checkRequirements(&sample, self)}
	return slices.Concat(findings, c.checkCopying(ctx, project), c.checkAccountVisible(ctx, sample.Owner))
}

func (c *Client) checkAccountVisible(ctx context.Context, owner account) []forge.Finding {
	if len(c.listedGroups()) == 0 {
		return nil
	}
	if _, err := c.api.groups(ctx, owner.user().ID); statusOf(err) != http.StatusNotFound {
		return nil
	}
	return []forge.Finding{
		forge.Found(forge.Bad, "the bot cannot see %s, so it cannot tell which groups people are in",
			owner.user().Name).
			Mended("give it the capability View All Accounts, or set accounts.visibility to ALL"),
	}
}

func (c *Client) checkRights(definition labelInfo, sample *changeInfo) forge.Finding {
	permitted, _ := named(sample.PermittedLabels, c.settings.Label)
	lowest, highest := voteRange(permitted)
	least, most := voteRange(slices.Collect(maps.Keys(definition.Values)))
	text := fmt.Sprintf("the bot may vote %s from %+d to %+d", c.settings.Label, lowest, highest)
	if lowest == least && highest == most {
		return forge.Found(forge.Good, "%s", text)
	}
	health := forge.Doubtful
	if highest == 0 {
		health, text = forge.Bad, "the bot may not vote for "+c.settings.Label
	}
	return forge.Found(health, "%s, which runs from %+d to %+d", text, least, most).
		Mended(inProjectConfig, c.accessSection(least, most))
}
