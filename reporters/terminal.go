package reporters

import (
	"fmt"
	"math"
	"strings"
	"text/tabwriter"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

// ANSI styles.
const (
	ansiBold   = "1"
	ansiFaint  = "2"
	ansiRed    = "31"
	ansiGreen  = "32"
	ansiYellow = "33"
	ansiCyan   = "36"
)

var lineColours = map[style]string{removedLine: ansiRed, addedLine: ansiGreen, headingLine: ansiCyan, remarkLine: ansiFaint}

// Terminal returns the whole report as text, in colour if asked. The verdict
// comes first and, if the text is long, again at the end, where the eye is.
func Terminal(report *report.Report, colour bool) string {
	const screenful = 40
	t := &terminal{report: report, colour: colour}
	t.verdict()
	t.dangers(dangerLead, dangers(report))
	t.dangers("Already pending:", pendingDangers(report))
	t.failures()
	t.table()
	for _, note := range notes(report) {
		t.printf("Note: %s\n\n", t.sentence(note))
	}
	for _, s := range sections(report) {
		t.section(s)
	}
	if reasons := selectionReasons(report); len(reasons) > 0 {
		t.printf("%s\n", t.paint(ansiFaint, "Evaluated:"))
		for _, reason := range reasons[:min(len(reasons), maxListed)] {
			t.printf("  %s\n", t.paint(ansiFaint, withoutTicks(reason)))
		}
		if rest := len(reasons) - maxListed; rest > 0 {
			t.printf("  %s\n", t.paint(ansiFaint, "and "+words.Count(rest, "more reason")))
		}
		t.printf("\n")
	}
	if strings.Count(t.out.String(), "\n") > screenful {
		t.verdict()
	}
	if facts := footerFacts(report); len(facts) > 0 {
		t.printf("%s\n", t.paint(ansiFaint, withoutTicks(strings.Join(facts, " · "))))
	}
	return t.out.String()
}

type terminal struct {
	report *report.Report
	colour bool
	out    strings.Builder
}

func (t *terminal) printf(format string, args ...any) { fmt.Fprintf(&t.out, format, args...) }

func (t *terminal) paint(style, text string) string {
	if text = words.Printable(text); !t.colour || style == "" {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func withoutTicks(sentence string) string { return strings.ReplaceAll(sentence, "`", "") }

// sentence shows the names in backticks in bold, and keeps the lines of a long message.
func (t *terminal) sentence(text string) string {
	lines := strings.Split(text, "\n")
	for n, line := range lines {
		parts := strings.Split(line, "`")
		if len(parts)%2 == 0 || n > 0 {
			parts = []string{line}
		}
		for i, part := range parts {
			parts[i] = t.paint([]string{"", ansiBold}[i%2], part)
		}
		lines[n] = strings.Join(parts, "")
	}
	return strings.Join(lines, "\n    ")
}

func (t *terminal) verdict() {
	verdict := t.report.Verdict
	word, style := "PASS", ansiGreen
	if !verdict.Pass {
		word, style = "BLOCKED", ansiRed
	}
	t.printf("%s %s\n", t.paint(ansiBold+";"+style, word), t.paint(ansiBold, Headline(t.report)))
	if len(verdict.Reasons) > 0 {
		t.printf("%s:\n", t.sentence(verdictLead(verdict)))
	}
	for _, reason := range verdict.Reasons {
		t.printf("  - %s\n", t.sentence(reason))
	}
	for _, warning := range verdict.Warnings {
		t.printf("%s %s\n", t.paint(ansiYellow, "Warning:"), t.sentence(warning))
	}
	t.printf("\n")
}

func (t *terminal) dangers(lead string, edits []report.Edit) {
	if len(edits) == 0 {
		return
	}
	t.printf("%s\n", lead)
	for _, edit := range withHintsOnce(edits) {
		t.printf("  %s %s\n", t.paint(ansiRed, string(edit.Action)), t.sentence(dangerLine(edit)))
	}
	t.printf("\n")
}

func (t *terminal) failures() {
	for _, group := range failureGroups(t.report) {
		style := ansiRed
		if group.state == report.Fixed {
			style = ansiGreen
		}
		t.printf("%s %s\n", t.paint(style, failureLabels[group.state]+":"), t.sentence(hostList(t.report, group.targets, 20)))
		for _, run := range group.byMessage() {
			t.printf("  %s\n", t.sentence(run[0].Message))
			for _, failure := range run {
				if failure.File != "" {
					t.printf("    %s\n", strings.TrimSpace(t.paint(ansiCyan, place(failure.File, failure.Line))+"  "+t.paint("", failure.Key)))
				}
				causes, _ := otherCauses(failure)
				t.causes("      ", causes)
			}
		}
		t.printf("\n")
	}
}

func (t *terminal) causes(indent string, causes []report.Cause) {
	for _, cause := range causes[:min(len(causes), maxListed)] {
		t.printf("%s%s\n", indent, t.paint(ansiFaint, "caused by "+withoutTicks(causeText(cause))))
	}
}

func (t *terminal) table() {
	brief, _ := briefRows(t.report, 2*maxTableRows)
	if len(brief) == 0 {
		return
	}
	columns := tabwriter.NewWriter(&t.out, 0, 0, 2, ' ', 0)
	for _, r := range brief {
		hosts := withoutTicks(hostList(t.report, targetNames(r.targets), 2))
		fmt.Fprintf(columns, "  %s\t%s\t%s\n", r.share, words.Printable(r.detail), words.Printable(hosts))
	}
	_ = columns.Flush() // a strings.Builder does not fail
	t.printf("\n")
}

func (t *terminal) section(s section) {
	t.printf("%s\n", t.paint(ansiBold, withoutTicks(s.title)))
	if len(s.targets) > 1 {
		t.printf("%s\n", t.paint(ansiFaint, "on "+withoutTicks(hostList(t.report, s.targets, 20))))
	}
	if s.targets != nil {
		t.causes("", s.causes())
	}
	everything := detail{math.MaxInt, math.MaxInt, math.MaxInt}
	lines, _ := editsLines(s.edits, s.namesOwnTargets(t.report), everything)
	if len(s.carriers) > 0 {
		carriers, _ := editsLines(s.carriers, false, everything)
		lines = append(append(lines, line{remarkLine, carriersTitle(s) + ":"}), carriers...)
	}
	for _, l := range lines {
		t.printf("  %s\n", t.paint(lineColours[l.style], l.String()))
	}
	t.printf("\n")
}
