package markdown

import (
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
	"fleetdiff/reporters/outline"
)

func (m *comment) failures() {
	groups := outline.FailureGroups(m.report)
	start := m.out.Len()
	for i, group := range groups {
		hosts := sentence(outline.HostList(m.report, group.Targets, 8))
		label := outline.FailureLabel(m.report, group.State)
		block := "**" + label + ":** " + hosts + "\n"
		runs := group.ByMessage()
		for n, run := range runs {
			if n == outline.MaxListed || len(block) > m.budget/6 {
				block += "- and " + words.Count(len(runs)-n, "more error") + "\n"
				break
			}
			block += m.failure(run)
		}
		if i >= outline.MaxListed/2 || group.State == report.Fixed {
			block = m.fold(label+": "+words.Hosts(group.Targets, 2), block, false)
		}
		if m.out.Len()-start > m.budget/2 || !m.add(block, "") {
			m.leftOut = append(m.leftOut, "the errors of "+words.Count(len(groups)-i, "more group")+" of targets")
			return
		}
	}
}

// failure writes one message, and the places where it shows.
func (m *comment) failure(run []report.Failure) string {
	const maxLines = 20
	first, rest, _ := strings.Cut(run[0].Message, "\n")
	item := "- " + sentence(first)
	for i, failure := range run {
		if i == outline.MaxListed || len(item) > m.budget/8 {
			item += "\n  - and " + words.Count(len(run)-i, "more place")
			break
		}
		if where := m.where(failure); where != "" {
			item += "\n  - " + where
		}
	}
	if rest = strings.Trim(rest, "\n"); rest == "" {
		return item + "\n"
	}
	lines := strings.Split(outline.Clip(rest, outline.MaxSentence), "\n")
	if len(lines) > maxLines {
		lines = append(lines[:maxLines], "…")
	}
	return item + "\n\n" + fence("text", lines) + "\n"
}

func (m *comment) where(failure report.Failure) string {
	var parts []string
	causes, at := outline.OtherCauses(failure)
	if failure.File != "" {
		where := codeSpan(outline.Clip(outline.Place(failure.File, failure.Line), outline.MaxSentence))
		if at != nil {
			where = link(where, outline.CauseURL(m.report.Change, *at))
		}
		parts = append(parts, "in "+where)
	}
	if failure.Key != "" {
		parts = append(parts, "for "+codeSpan(outline.Clip(failure.Key, outline.MaxSentence)))
	}
	if len(failure.Through) > 0 {
		parts = append(parts, sentence(outline.Through(m.report.Engine(failure.Engine), failure.Through)))
	}
	if len(causes) > 0 {
		parts = append(parts, "caused by "+m.causes(causes, maxCauses))
	}
	return strings.Join(parts, ", ")
}
