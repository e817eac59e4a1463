package reporters

import (
	"slices"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

// A style says what a line of an edit's text is.
type style uint8

const (
	unchangedLine style = iota
	removedLine
	addedLine
	headingLine
	remarkLine
)

type line struct {
	style style
	text  string
}

var linePrefixes = map[style]string{unchangedLine: "  ", removedLine: "- ", addedLine: "+ ", remarkLine: "# "}

// String returns the line as a diff highlighter expects it.
func (l line) String() string {
	if l.style == headingLine {
		return "@@ " + words.Printable(l.text) + " @@"
	}
	return linePrefixes[l.style] + words.Printable(l.text)
}

var diffStyles = map[byte]style{' ': unchangedLine, '-': removedLine, '+': addedLine, '@': remarkLine}

// editLines writes an edit out. It names the edit's targets if withTargets is set.
func editLines(edit report.Edit, withTargets bool) []line {
	heading := edit.Address
	folds := words.FoldAddresses(addressesOf(edit))
	if len(edit.Resources) > 0 {
		heading = verb(edit) + " " + withoutTicks(words.Addresses(addressesOf(edit), 1))
	} else if edit.Action != report.Update && strings.HasSuffix(edit.Address, "]") {
		heading = verb(edit) + " " + heading
	}
	lines := []line{{headingLine, heading}}
	remark := func(text string) { lines = append(lines, line{remarkLine, withoutTicks(text)}) }
	if withTargets {
		remark("on " + words.Hosts(edit.Targets, 4))
	}
	if len(folds) > 1 {
		remark("that is " + words.Addresses(addressesOf(edit), 8))
	}
	if edit.Attribution == report.Altered {
		remark("the target branch plans something else here; this is what the change makes of it")
	}
	for _, text := range slices.Concat([]string{edit.Cosmetic}, edit.Hints) {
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

// verb keeps what the change takes back, or only alters, from reading as its doing.
func verb(edit report.Edit) string {
	switch {
	case edit.Attribution == report.Resolved:
		return "no longer " + string(edit.Action)
	case edit.Attribution == report.Altered && edit.Action == report.Replace && !edit.Destroys:
		return "alter the pending replacement of"
	}
	return string(edit.Action)
}

// fieldLines puts a short value beside its path, and anything longer beneath it.
func fieldLines(field report.Field) []line {
	var lines []line
	label, suffix := "", ""
	if field.Forces {
		suffix = "  # forces replacement"
	}
	inline := field.Summary != "" || len(field.Diff) == 1 && !strings.Contains(field.Diff[0], ": ") && !strings.HasPrefix(field.Diff[0][min(1, len(field.Diff[0])):], "- ")
	if field.Path != "" && inline {
		label = field.Path + ": "
	} else if field.Path != "" {
		lines, label, suffix = append(lines, line{unchangedLine, field.Path + ":" + suffix}), "  ", ""
	}
	for _, text := range field.Diff {
		if text != "" {
			lines = append(lines, line{diffStyles[text[0]], label + text[1:]})
		}
	}
	if len(lines) > 0 {
		lines[len(lines)-1].text += suffix
	}
	return lines
}

// A detail says how much of a section is written.
type detail struct{ edits, linesPerEdit, lineLength int }

// editsLines writes edits out within a detail, and reports whether it left anything out.
func editsLines(edits []report.Edit, withTargets bool, d detail) (lines []line, cut bool) {
	for _, edit := range edits[:min(len(edits), d.edits)] {
		own := editLines(edit, withTargets)
		if len(own) > d.linesPerEdit {
			own, cut = shortened(own, d.linesPerEdit), true
		}
		for _, l := range own {
			if len(l.text) > d.lineLength {
				l.text, cut = strings.ToValidUTF8(l.text[:d.lineLength], "")+"…", true
			}
			lines = append(lines, l)
		}
	}
	if rest := len(edits) - d.edits; rest > 0 {
		lines, cut = append(lines, line{remarkLine, "… and " + words.Count(rest, "more edit")}), true
	}
	return lines, cut
}

// shortened keeps the first lines, and shares the room between what goes and what comes.
func shortened(lines []line, limit int) []line {
	var kept []line
	run, skipped := 0, 0
	for i, l := range lines {
		if run++; i == 0 || lines[i-1].style != l.style {
			run = 1
		}
		replaced := l.style == removedLine && lines[len(lines)-1].style != removedLine
		if len(kept) >= limit || replaced && run > limit/2 {
			skipped++
			continue
		}
		kept = append(kept, l)
	}
	return append(kept, line{remarkLine, "… " + words.Count(skipped, "line") + " left out"})
}
