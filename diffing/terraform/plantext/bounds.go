package plantext

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

const outputsHeading = "Changes to Outputs:"

// isOver reports whether line belongs to the next plan: it is something that this plan has already passed.
func (p *textPlan) isOver(line string) bool {
	counted := p.totals != nil || p.clean
	switch {
	case announcesActions(line) && p.begun:
		return true
	case !counted && !p.hasOutputs && !p.hasError:
		return (p.Announced || p.hasJSON) && p.namesAnother(line)
	case line == outputsHeading:
		return p.hasOutputs || p.clean
	case totalsLine.MatchString(line) || matchHeading(line) != nil || legacyHeading.MatchString(line):
		return counted
	}
	return announcesActions(line) || isRefresh(line) || titleIn(line) != "" || hasAnyPrefix(line,
		"No changes.", "Initializing the backend", "An execution plan has been generated",
		"Terraform used the selected providers", "OpenTofu used the selected providers")
}

// namesAnother reports whether line turns to another root. Before a plan is seen, only the start of another does.
func (p *textPlan) namesAnother(line string) bool {
	title := titleIn(line)
	return title != "" && title != p.Title && (p.hasJSON || announcesPlan(line))
}

// summarises reports whether p is only the totals of other, which Atlantis and tfcmt repeat beside a plan.
func (p *textPlan) summarises(other *textPlan) bool {
	isBare := p.totals != nil && len(p.Items) == 0 && len(p.Refreshed) == 0 && !p.begun && !p.hasError
	return isBare && len(other.Items) > 0 && maps.Equal(p.totals, other.totals)
}

func announcesActions(line string) bool {
	_, rest, _ := strings.Cut(line, " ")
	return hasAnyPrefix(rest, "will perform the following actions", "planned the following actions")
}

func isRefresh(line string) bool {
	return strings.Contains(line, Refreshing) && !hasAnyPrefix(line, "{", `"`)
}

// title matches how Atlantis, Terramate and a shell's trace say which root comes next.
var title = regexp.MustCompile("dir: `([^`]+)` workspace: `([^`]+)`|" +
	`(?:(?:terraform|tofu) -chdir=|^[$+]+ cd |Entering stack in )['"]?(?:\./)?([\w/][\w./-]*)`)

// planFollows matches the titles that are not those of other steps, such as init.
var planFollows = regexp.MustCompile("dir: `|-chdir=\\S+ +plan\\b")

func announcesPlan(line string) bool { return planFollows.MatchString(line) }

const maxTitleLine = 500

func titleIn(line string) string {
	if len(line) > maxTitleLine || !strings.Contains(line, "dir") && !strings.Contains(line, " cd ") &&
		!strings.Contains(line, " stack ") {
		return ""
	}
	switch match := title.FindStringSubmatch(line); {
	case match == nil:
		return ""
	case match[2] != "" && match[2] != "default":
		return match[1] + ":" + match[2]
	default:
		return strings.Trim(match[1]+match[3], "/")
	}
}

func hasAnyPrefix(line string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) })
}
