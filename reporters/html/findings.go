package html

import (
	"slices"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
	"fleetdiff/reporters/outline"
)

// A pageFinding is one line below the verdict.
type pageFinding struct {
	Tone, Label, Text string
	// The text links to URL, or to the page filtered by Action or Fleet, if one is set.
	URL, Action, Fleet string
}

// pageFindings are in the comment's order: why it blocks, what is dangerous, and what was not seen.
func pageFindings(result *report.Report) []pageFinding {
	var findings []pageFinding
	add := func(tone, label, text string) *pageFinding {
		findings = append(findings, pageFinding{Tone: tone, Label: label, Text: text})
		return &findings[len(findings)-1]
	}
	for _, text := range result.Verdict.Reasons {
		switch {
		case result.Verdict.OnBranch:
			add("blocked", "Error", text)
		case result.Verdict.Pass:
			add("lifted", "Lifted", text)
		default:
			add("blocked", "Blocks", text)
		}
	}
	for _, text := range result.Errors {
		quotes := func(reason string) bool { return strings.Contains(reason, text) }
		if !slices.ContainsFunc(result.Verdict.Reasons, quotes) {
			add("blocked", "Error", text)
		}
	}
	for _, companion := range outline.Companions(result) {
		text := strings.TrimSpace(outline.CompanionLead + " `" + companion.Name + "` " + companion.Remark)
		add("plain", "With", text).URL = companion.URL
	}
	for _, line := range outline.EffectsByKind(result, 3) {
		action := strings.ToLower(line.Verb)
		add(action, line.Verb, line.Text).Action = action
	}
	if order := outline.ApplyOrder(result); order != "" {
		add("warning", "Order", outline.OrderLead+": "+order+".")
	}
	for _, row := range outline.FleetRows(result) {
		tone := "blocked"
		if row.Pass {
			tone = "passed"
		}
		add(tone, "Fleet", row.Sentence()).Fleet = row.Name
	}
	for _, text := range result.Verdict.Warnings {
		add("warning", "Warning", text)
	}
	notes, _ := outline.Notes(result)
	for _, text := range notes[:min(len(notes), outline.MaxListed)] {
		add("plain", "Note", text)
	}
	if rest := len(notes) - outline.MaxListed; rest > 0 {
		add("plain", "Note", "The list of edits ends with "+words.Count(rest, "more note")+".")
	}
	return findings
}
