package group

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/align"
	"fleetdiff/internal/words"
)

const (
	longLine      = 160  // from here on, a line shows only the parts that changed
	aroundChange  = 30   // bytes kept beside a changed part
	maxLineLength = 4000 // of a line that is new as a whole
	maxDiffLines  = 5000
	maxMessage    = 8000
)

// shorten makes a field's diff fit to read. It comes after redaction, since
// cutting a secret in two would keep it from being found.
func shorten(diff []report.Line) []report.Line {
	cut := max(len(diff)-maxDiffLines, 0)
	diff = slices.Clone(diff[:len(diff)-cut])
	for i := 0; i < len(diff); {
		removed := runOf(report.Minus, diff[i:])
		added := runOf(report.Plus, diff[i+removed:])
		for n := range min(removed, added) {
			before, after := &diff[i+n], &diff[i+removed+n]
			before.Text, after.Text = shortenPair(before.Text, after.Text)
		}
		i += max(removed+added, 1)
	}
	for i, line := range diff {
		limit := maxLineLength
		if line.Op == report.Context {
			limit = longLine
		}
		diff[i].Text = words.Printable(truncate(line.Text, limit-1)) // with its sign
	}
	if cut > 0 {
		diff = append(diff, report.Line{Op: report.Remark, Text: fmt.Sprintf("%d more lines are left out", cut)})
	}
	return diff
}

func runOf(op report.Op, diff []report.Line) int {
	n := 0
	for n < len(diff) && diff[n].Op == op {
		n++
	}
	return n
}

var visibleSpace = strings.NewReplacer(" ", "·", "\t", "→")

func shortenPair(before, after string) (string, string) {
	if before != after && slices.Equal(strings.Fields(before), strings.Fields(after)) {
		before, after = visibleSpace.Replace(before), visibleSpace.Replace(after)
	}
	if max(len(before), len(after)) <= longLine {
		return before, after
	}
	old, current := align.Words(before), align.Words(after)
	var oldOut, currentOut strings.Builder
	both := func(text string) { oldOut.WriteString(text); currentOut.WriteString(text) }
	done := 0
	for i, h := range align.Hunks(old, current) {
		removed, added := strings.Join(old[h.Start:h.End], ""), strings.Join(current[h.ReplStart:h.ReplEnd], "")
		// One long word, such as base64, may itself differ only in part.
		prefix, suffix := align.SharedEnds(removed, added)
		both(elide(strings.Join(old[done:h.Start], "")+removed[:prefix], i > 0, true))
		oldOut.WriteString(removed[prefix : len(removed)-suffix])
		currentOut.WriteString(added[prefix : len(added)-suffix])
		both(elide(removed[len(removed)-suffix:], true, true))
		done = h.End
	}
	both(elide(strings.Join(old[done:], ""), true, false))
	return oldOut.String(), currentOut.String()
}

// elide shortens unchanged text to the ends that lie beside a change.
func elide(text string, keepStart, keepEnd bool) string {
	if len(text) <= 2*aroundChange+10 {
		return text
	}
	start, end := "", ""
	if keepStart {
		start = text[:runeStart(text, aroundChange)]
	}
	if keepEnd {
		end = text[runeStart(text, len(text)-aroundChange):]
	}
	return start + "…" + end
}

func runeStart(text string, i int) int {
	for i > 0 && i < len(text) && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}

func truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := runeStart(text, limit)
	return fmt.Sprintf("%s… (%d more characters)", text[:end], utf8.RuneCountInString(text[end:]))
}

func shortenMessage(message string) string {
	return truncate(cmp.Or(strings.TrimSpace(message), "the tool gave no message"), maxMessage)
}
