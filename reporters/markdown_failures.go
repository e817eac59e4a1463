package reporters

import (
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

func (m *markdown) failures() {
	groups := failureGroups(m.report)
	start := m.out.Len()
	for i, group := range groups {
		block := "**" + failureLabels[group.state] + ":** " + sentence(hostList(m.report, group.targets, 8)) + "\n"
		runs := group.byMessage()
		for n, run := range runs {
			if n == maxListed || len(block) > m.budget/6 {
				block += "- and " + words.Count(len(runs)-n, "more error") + "\n"
				break
			}
			block += m.failure(run)
		}
		if i >= maxListed/2 || group.state == report.Fixed {
			block = m.fold(failureLabels[group.state]+": "+words.Hosts(group.targets, 2), block)
		}
		if m.out.Len()-start > m.budget/2 || !m.add(block, "") {
			m.leftOut = append(m.leftOut, "the errors of "+words.Count(len(groups)-i, "more group")+" of targets")
			return
		}
	}
}

// failure writes one message, and the places where it shows.
func (m *markdown) failure(run []report.Failure) string {
	const maxLines = 20
	first, rest, _ := strings.Cut(run[0].Message, "\n")
	item := "- " + sentence(first)
	for i, failure := range run {
		if i == maxListed || len(item) > m.budget/8 {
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
	lines := strings.Split(clip(rest, maxSentence), "\n")
	if len(lines) > maxLines {
		lines = append(lines[:maxLines], "…")
	}
	return item + "\n\n" + fence("text", lines) + "\n"
}

func (m *markdown) where(failure report.Failure) string {
	var parts []string
	causes, at := otherCauses(failure)
	if failure.File != "" {
		where := codeSpan(clip(place(failure.File, failure.Line), maxSentence))
		if at != nil {
			where = link(where, causeURL(m.report.Change, *at))
		}
		parts = append(parts, "in "+where)
	}
	if failure.Key != "" {
		parts = append(parts, "for "+codeSpan(clip(failure.Key, maxSentence)))
	}
	if len(causes) > 0 {
		parts = append(parts, "caused by "+m.causes(causes))
	}
	return strings.Join(parts, ", ")
}
