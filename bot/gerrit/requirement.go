package gerrit

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fleetdiff/bot/forge"
)

const everyBranch = "branch:^refs/heads/.*"

// Gerrit's query language has its operators in upper or in lower case.
var (
	negated      = regexp.MustCompile(`(\b(NOT|not)\s+|(^|\s)-)\([^)]*\)|\b(NOT|not)\s+\S+`)
	alternatives = regexp.MustCompile(`[\s)](OR|or)[\s(]`)
)

// checkRequirements returns the finding of the submit requirement that comes nearest to needing the bot's vote.
func (c *Client) checkRequirements(sample *changeInfo, self account) forge.Finding {
	uses := regexp.MustCompile(c.labelAtom() + `([=+<>,]|-\d)`)
	var found []forge.Finding
	for _, requirement := range sample.Requirements {
		if uses.MatchString(requirement.Submittability.Expression) && requirement.Status != "NOT_APPLICABLE" {
			found = append(found, c.checkRequirement(requirement, sample, self))
		}
	}
	found = append(found, forge.Found(forge.Bad,
		"no submit requirement uses %s on change %d, so the vote blocks nothing",
		c.settings.Label, sample.Number).OfGate())
	best := slices.MinFunc(found, func(a, b forge.Finding) int { return cmp.Compare(a.Health, b.Health) })
	if best.Health == forge.Good {
		return best
	}
	return best.Mended(inProjectConfig, c.requirementSection())
}

func (c *Client) labelAtom() string { return `(?i)label:"?` + regexp.QuoteMeta(c.settings.Label) }

func (c *Client) checkRequirement(requirement requirementInfo, sample *changeInfo, self account) forge.Finding {
	expression, applies := requirement.Submittability.Expression, requirement.Applicability.Expression
	found := func(health forge.Health, text string) forge.Finding {
		return forge.Found(health, "the submit requirement %s (%s) %s", requirement.Name, expression, text).OfGate()
	}
	needsPass := regexp.MustCompile(`(?:^|[\s(])` + c.labelAtom() +
		`(?:=MAX|(?:>?=\+?|\+)[1-9]|>\+?\d)(?:,([^\s)"]+))?`)
	match := needsPass.FindStringSubmatch(negated.ReplaceAllString(expression, " "))
	if match == nil {
		return found(forge.Bad, "is met before the bot has voted, and while it is down")
	}
	voter := strings.TrimPrefix(match[1], "user=")
	namesBot := voter == self.Username || voter == strconv.Itoa(self.ID)
	switch {
	case strings.HasPrefix(match[1], "user=") && !namesBot && !strings.HasPrefix(voter, "non_"):
		return found(forge.Bad, "counts the vote of somebody else than the bot")
	case !namesBot && c.othersMayVote(sample, self):
		return found(forge.Bad, "is met by anybody's vote, and other accounts may vote too")
	case alternatives.MatchString(expression):
		return found(forge.Doubtful, "may be met without the bot's vote")
	case !namesBot:
		return found(forge.Doubtful, "is met by anybody's vote on the label")
	case !strings.Contains(applies, "refs/heads/"):
		return forge.Found(forge.Doubtful,
			"the submit requirement %s may also apply to refs such as refs/meta/dashboards/*, "+
				"on which the bot never votes", requirement.Name)
	}
	return found(forge.Good, "needs the bot's vote")
}

// othersMayVote knows only of the sample's reviewers.
func (c *Client) othersMayVote(sample *changeInfo, self account) bool {
	info, _ := named(sample.Labels, c.settings.Label)
	for _, approval := range info.All {
		if approval.ID != self.ID && approval.Permitted.Max > 0 {
			return true
		}
	}
	return false
}

// checkCopying finds nothing unless the bot may read the project's configuration.
func (c *Client) checkCopying(ctx context.Context, project string) []forge.Finding {
	definitions, _ := c.api.labels(ctx, project)
	for _, definition := range slices.Backward(definitions) { // the project's own come last
		if !strings.EqualFold(definition.Name, c.settings.Label) {
			continue
		}
		if definition.CopyCondition == "" {
			break
		}
		return []forge.Finding{
			forge.Found(forge.Doubtful, "while the bot is down, its vote is copied to a new patch set if %s",
				definition.CopyCondition).Mended("remove the copyCondition of the label %s", definition.Name).OfGate(),
		}
	}
	return nil
}

const inProjectConfig = "put this in project.config on refs/meta/config:\n%s"

func (c *Client) labelSection() string {
	return fmt.Sprintf("[label %q]\n    function = NoBlock\n    value = -1 Blocks the merge\n"+
		"    value = 0 No result\n    value = +1 May merge\n", c.settings.Label)
}

func (c *Client) requirementSection() string {
	return fmt.Sprintf("[submit-requirement %[1]q]\n    applicableIf = %[3]s\n"+
		"    submittableIf = label:%[1]s=MAX,user=%[2]s AND -label:%[1]s=MIN\n", c.settings.Label,
		c.settings.User, everyBranch)
}

func (c *Client) accessSection(least, most int) string {
	return fmt.Sprintf("[access \"refs/heads/*\"]\n    label-%s = %+d..%+d group fleetdiff-bots\n",
		c.settings.Label, least, most)
}
