package gate

import (
	"slices"
	"strconv"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

// maxWorded is how many warnings of one kind a verdict spells out.
const maxWorded = 10

func (j *judgement) warnings() {
	j.warningsOf(report.Unparsable, "Does not parse", !slices.Contains(j.gate.Allow, string(report.Broken)))
	j.warningsOf(report.NewWarning, "New warning", slices.Contains(j.gate.Block, "warning"))
	j.warningsOf(report.OldFault, "Wrong with and without the change", false)
}

func (j *judgement) warningsOf(kind report.WarningKind, lead string, blocks bool) {
	var sentences []string
	for _, warning := range j.Warnings {
		if warning.Kind == kind {
			sentences = append(sentences, lead+j.word(warning))
		}
	}
	if blocks {
		j.findings = append(j.findings, sentences...)
	}
	if more := len(sentences) - maxWorded; more > 0 {
		sentences = append(sentences[:maxWorded], lead+": "+words.Number(more)+" more, which the JSON report lists.")
	}
	for _, sentence := range sentences {
		if blocks {
			j.block(sentence)
		} else {
			j.warn(sentence)
		}
	}
}

// word gives a warning's targets, place and message.
func (j *judgement) word(warning report.Warning) string {
	var text string
	if len(warning.Targets) > 0 {
		text = " on " + words.Hosts(warning.Targets, 3)
	}
	switch {
	case warning.Line > 0:
		text += " at `" + warning.File + ":" + strconv.Itoa(warning.Line) + "`"
	case warning.File != "":
		text += " in `" + warning.File + "`"
	}
	message := strings.Join(strings.Fields(j.text(warning.Message)), " ")
	return text + ": " + strings.TrimSuffix(message, ".") + "."
}
