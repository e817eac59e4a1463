package gerrit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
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
	return []forge.Finding{
		forge.Found(forge.Good, "signed in to Gerrit %s as %s", version, self.user().Name),
		c.checkStream(ctx), c.checkLists(),
	}, projects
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
	if err != nil {
		return []forge.Finding{forge.Found(forge.Bad, "%v", err).OfGate()}
	}
	return []forge.Finding{c.checkRights(definition, &sample), c.checkRequirement(&sample).OfGate()}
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

func (c *Client) checkRequirement(sample *changeInfo) forge.Finding {
	atom := `(?i)label:"?` + regexp.QuoteMeta(c.settings.Label)
	uses := regexp.MustCompile(atom + `([=+<>,]|-\d)`)
	needsPass := regexp.MustCompile(`(^|[\s(])` + atom + `(=MAX|(>?=\+?|\+)[1-9]|>\+?\d)`)
	negated := regexp.MustCompile(`NOT\s+\S+|-\([^)]*\)`)
	alternatives := regexp.MustCompile(`\sOR\s`)
	result := forge.Found(forge.Bad, "no submit requirement uses %s on change %d, so the vote blocks nothing",
		c.settings.Label, sample.Number)
	for _, requirement := range sample.Requirements {
		expression := requirement.Submittability.Expression
		switch {
		case !uses.MatchString(expression) || requirement.Status == "NOT_APPLICABLE":
		case !needsPass.MatchString(negated.ReplaceAllString(expression, "")):
			result = forge.Found(forge.Bad, "the submit requirement %s (%s) is met before the bot has voted, "+
				"and while it is down", requirement.Name, expression)
		case alternatives.MatchString(expression):
			result = forge.Found(forge.Doubtful, "the submit requirement %s (%s) may be met without the bot's vote",
				requirement.Name, expression)
		default:
			return forge.Found(forge.Good, "the submit requirement %s needs the bot's vote (%s)",
				requirement.Name, expression)
		}
	}
	return result.Mended(inProjectConfig, c.requirementSection())
}

const inProjectConfig = "put this in project.config on refs/meta/config:\n%s"

func (c *Client) labelSection() string {
	return fmt.Sprintf("[label %q]\n    function = NoBlock\n    value = -1 Blocks the merge\n"+
		"    value = 0 No result\n    value = +1 May merge\n", c.settings.Label)
}

func (c *Client) requirementSection() string {
	return fmt.Sprintf("[submit-requirement %[1]q]\n    applicableIf = -branch:refs/meta/config\n"+
		"    submittableIf = label:%[1]s=MAX AND -label:%[1]s=MIN\n", c.settings.Label)
}

func (c *Client) accessSection(least, most int) string {
	return fmt.Sprintf("[access \"refs/heads/*\"]\n    label-%s = %+d..%+d group fleetdiff-bots\n",
		c.settings.Label, least, most)
}
