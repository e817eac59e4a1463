package outline

import (
	"slices"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

// A Style says what a line of an edit's text is.
type Style uint8

// The styles of lines.
const (
	UnchangedLine Style = iota
	RemovedLine
	AddedLine
	HeadingLine
	RemarkLine
)

// A Line is one line of an edit's text.
type Line struct {
	Style Style
	Text  string
}

var linePrefixes = map[Style]string{UnchangedLine: "  ", RemovedLine: "- ", AddedLine: "+ ", RemarkLine: "# "}

// String returns the line as a diff highlighter expects it.
func (l Line) String() string {
	if l.Style == HeadingLine {
		return "@@ " + words.Printable(l.Text) + " @@"
	}
	return linePrefixes[l.Style] + words.Printable(l.Text)
}

var diffStyles = map[report.Op]Style{
	report.Context: UnchangedLine, report.Minus: RemovedLine, report.Plus: AddedLine,
	report.Remark: RemarkLine, report.Gap: RemarkLine, report.Position: RemarkLine,
}

// editLines writes an edit out. where, if set, says where it applies.
func editLines(edit report.Edit, where string) []Line {
	heading := edit.Address
	folds := words.FoldAddresses(addressesOf(edit))
	if len(edit.Resources) > 0 {
		heading = Verb(edit) + " " + WithoutTicks(words.Addresses(addressesOf(edit), 1))
	} else if edit.Action != report.Update {
		heading = Verb(edit) + " " + heading
	}
	lines := []Line{{HeadingLine, heading}}
	remark := func(text string) { lines = append(lines, Line{RemarkLine, WithoutTicks(text)}) }
	if where != "" {
		remark(where)
	}
	if len(folds) > 1 {
		remark("that is " + words.Addresses(addressesOf(edit), 8))
	}
	if edit.Attribution == report.Altered {
		remark("the target branch plans something else here; this is what the change makes of it")
	}
	for _, text := range slices.Concat([]string{edit.Cosmetic}, Hints(edit)) {
		if text != "" {
			remark(text)
		}
	}
	for _, field := range edit.Fields {
		lines = append(lines, fieldLines(field)...)
	}
	return lines
}

func addressesOf(edits ...report.Edit) []string {
	var addresses []string
	for _, edit := range edits {
		addresses = append(addresses, edit.Address)
		for _, at := range edit.Resources {
			addresses = append(addresses, at.Address)
		}
	}
	slices.SortFunc(addresses, words.CompareAddresses)
	return slices.Compact(addresses)
}

// Verb names an edit's action. An action that the target branch already plans, and that
// the change cancels or only alters, must not read as caused by the change.
func Verb(edit report.Edit) string {
	switch {
	case edit.Attribution == report.Distinct:
		verbs := map[report.Action]string{report.Create: "has", report.Delete: "lacks", report.Update: "differs in"}
		return verbs[edit.Action]
	case edit.Attribution == report.Resolved:
		return "no longer " + string(edit.Action)
	case edit.Attribution == report.Altered && edit.Action == report.Replace && !edit.Destroys:
		return "alter the pending replacement of"
	case edit.Action == report.Create && !isObject(edit):
		return "add"
	case edit.Action == report.Delete && !isObject(edit):
		return "remove"
	}
	return string(edit.Action)
}

// isObject tells what a plan really creates and deletes from what only enters or leaves a description.
func isObject(edit report.Edit) bool {
	return len(edit.Resources) > 0 && !strings.HasPrefix(edit.Address, "output.")
}

// fieldLines puts a short value beside its path, and anything longer beneath it.
func fieldLines(field report.Field) []Line {
	var lines []Line
	label, suffix := "", ""
	if field.Forces {
		suffix = "  # forces replacement"
	}
	inline := field.Summary != "" || isOneScalar(field.Diff)
	if field.Path != "" && inline {
		label = field.Path + ": "
	} else if field.Path != "" {
		lines = append(lines, Line{UnchangedLine, field.Path + ":" + suffix})
		label, suffix = "  ", ""
	}
	for _, line := range field.Diff {
		lines = append(lines, Line{diffStyles[line.Op], label + line.Shown()})
	}
	if len(lines) > 0 {
		lines[len(lines)-1].Text += suffix
	}
	return lines
}

// isOneScalar reports whether a diff is one line that is neither a map entry nor a list element.
func isOneScalar(diff []report.Line) bool {
	return len(diff) == 1 && !strings.Contains(diff[0].Text, ": ") && !strings.HasPrefix(diff[0].Text, "- ")
}

// A Detail says how much of a section is written.
type Detail struct{ Edits, LinesPerEdit, LineLength int }

// Lines writes the edits out within a detail, and reports whether it shortened any of those that it wrote.
func (v Variant) Lines(result *report.Report, d Detail) (lines []Line, cut bool) {
	edits, ownWays := v.Edits, !v.comesOneWay()
	for _, edit := range edits[:min(len(edits), d.Edits)] {
		var where []string
		if v.Targets == nil && len(result.Targets) > 1 {
			where = append(where, "on "+words.Hosts(edit.Targets, 4))
		}
		if ownWays && len(edit.Through) > 0 {
			where = append(where, Through(result.Engine(edit.Engine), edit.Through))
		}
		own := editLines(edit, strings.Join(where, ", "))
		if len(own) > d.LinesPerEdit {
			own, cut = shortened(own, d.LinesPerEdit), true
		}
		for _, l := range own {
			if len(l.Text) > d.LineLength {
				l.Text, cut = strings.ToValidUTF8(l.Text[:d.LineLength], "")+"…", true
			}
			lines = append(lines, l)
		}
	}
	if rest := len(edits) - d.Edits; rest > 0 {
		lines = append(lines, Line{RemarkLine, "… and " + words.Count(rest, "more edit")})
	}
	return lines, cut
}

// shortened keeps the first lines. Removed ones get at most half of the limit, so that their replacement shows too.
func shortened(lines []Line, limit int) []Line {
	var kept []Line
	run, skipped := 0, 0
	for i, l := range lines {
		run++
		if i == 0 || lines[i-1].Style != l.Style {
			run = 1
		}
		replaced := l.Style == RemovedLine && lines[len(lines)-1].Style != RemovedLine
		if len(kept) >= limit || replaced && run > limit/2 {
			skipped++
			continue
		}
		kept = append(kept, l)
	}
	return append(kept, Line{RemarkLine, "… " + words.Count(skipped, "line") + " left out"})
}
