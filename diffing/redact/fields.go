package redact

import (
	"slices"
	"strconv"
	"strings"

	"fleetdiff/diffing/compare"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/align"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

const (
	contextLines     = 3
	maxSummaryLength = 78
)

// fields describes a delta for the reader. A list of maps may give several.
func (p *printer) fields(d compare.Delta) []report.Field {
	if len(d.Before.Elements()) > 0 && len(d.After.Elements()) > 0 {
		return p.listFields(d)
	}
	before, after := shareMarks(d.Before, d.After)
	before, after = p.Mask(before, d.Scope), p.Mask(after, d.Scope)
	if before.Is(value.String) && after.Is(value.String) && strings.Contains(before.Text+after.Text, "\n") {
		return []report.Field{newField(d.Path, textDiff(before.Text, after.Text))}
	}
	field := newField(d.Path, append(marked(report.Minus, display(before)), marked(report.Plus, display(after))...))
	switch {
	case before == nil || after == nil:
	case value.Equal(d.Before.Plain(), d.After.Plain()):
		field.Diff = remark("only its sensitive mark changes")
	case before.Is(value.Binary) && after.Is(value.Binary):
		field.Diff = append(field.Diff, remark("the bytes differ")...)
	case len(field.Diff) == 2 && len(field.Diff[0].Text)+len(field.Diff[1].Text) <= maxSummaryLength:
		field.Summary = field.Diff[0].Text + " -> " + field.Diff[1].Text
	}
	return []report.Field{field}
}

// newField turns the stand-ins of masked diff lines into words.
func newField(path string, diff []report.Line) report.Field {
	old := map[string]bool{}
	for _, line := range diff {
		if line.Op != report.Plus {
			for _, standIn := range secrets.StandIns(line.Text) {
				old[standIn] = true
			}
		}
	}
	var removed, added []string
	hides := false
	for i, line := range diff {
		diff[i].Text = secrets.Show(line.Text, func(standIn string) bool { return len(old) > 0 && !old[standIn] })
		hides = hides || diff[i] != line
		switch line.Op {
		case report.Minus:
			removed = append(removed, diff[i].Text)
		case report.Plus:
			added = append(added, diff[i].Text)
		}
	}
	if slices.Equal(removed, added) && hides {
		diff = append(diff, remark("the difference is in a hidden secret")...)
	}
	return report.Field{Path: path, Diff: diff}
}

func marked(op report.Op, texts []string) []report.Line {
	lines := make([]report.Line, len(texts))
	for i, text := range texts {
		lines[i] = report.Line{Op: op, Text: text}
	}
	return lines
}

func remark(text string) []report.Line { return []report.Line{{Op: report.Remark, Text: text}} }

// textDiff returns a unified diff.
func textDiff(before, after string) []report.Line {
	old, current := align.Lines(before), align.Lines(after)
	var diff []report.Line
	write := func(op report.Op, lines []string) {
		for _, line := range lines {
			text, complete := strings.CutSuffix(line, "\n")
			diff = append(diff, report.Line{Op: op, Text: text})
			if !complete && op != report.Context && strings.HasSuffix(before, "\n") != strings.HasSuffix(after, "\n") {
				diff = append(diff, remark("no newline at the end")...)
			}
		}
	}
	shown := 0 // old lines dealt with
	hunks := align.Hunks(old, current)
	for i, h := range hunks {
		from := max(shown, h.Start-contextLines)
		if from > shown {
			diff = append(diff, report.Line{Op: report.Position, Text: strconv.Itoa(from + 1)})
		}
		write(report.Context, old[from:h.Start])
		write(report.Minus, old[h.Start:h.End])
		write(report.Plus, current[h.ReplStart:h.ReplEnd])
		shown = min(h.End+contextLines, len(old))
		if i+1 < len(hunks) {
			shown = min(shown, hunks[i+1].Start)
		}
		write(report.Context, old[h.End:shown])
	}
	return diff
}
