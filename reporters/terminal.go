package reporters

import (
	"fmt"
	"math"
	"strings"
	"text/tabwriter"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
	"fleetdiff/reporters/outline"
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

var lineColours = map[outline.Style]string{
	outline.RemovedLine: ansiRed,
	outline.AddedLine:   ansiGreen,
	outline.HeadingLine: ansiCyan,
	outline.RemarkLine:  ansiFaint,
}

// Terminal returns the whole report as text, in colour if asked. The verdict
// comes first and, if the text is long, again at the end, so that it stays on the screen.
func Terminal(report *report.Report, colour bool) string {
	const screenful = 40
	t := &terminal{report: report, colour: colour}
	t.verdict()
	t.dangers(outline.DangerLead, outline.Dangers(report))
	t.dangers("Already pending:", outline.PendingDangers(report))
	t.failures()
	t.table()
	for _, note := range outline.Notes(report) {
		t.printf("Note: %s\n\n", t.sentence(note))
	}
	for _, s := range outline.Sections(report) {
		t.section(s)
	}
	if reasons := outline.SelectionReasons(report); len(reasons) > 0 {
		t.printf("%s\n", t.paint(ansiFaint, "Evaluated:"))
		for _, reason := range reasons[:min(len(reasons), outline.MaxListed)] {
			t.printf("  %s\n", t.paint(ansiFaint, outline.WithoutTicks(reason)))
		}
		if rest := len(reasons) - outline.MaxListed; rest > 0 {
			t.printf("  %s\n", t.paint(ansiFaint, "and "+words.Count(rest, "more reason")))
		}
		t.printf("\n")
	}
	if strings.Count(t.out.String(), "\n") > screenful {
		t.verdict()
	}
	if facts := outline.FooterFacts(report); len(facts) > 0 {
		t.printf("%s\n", t.paint(ansiFaint, outline.WithoutTicks(strings.Join(facts, " · "))))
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
	text = words.Printable(text)
	if !t.colour || style == "" {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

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
	t.printf("%s %s\n", t.paint(ansiBold+";"+style, word), t.paint(ansiBold, outline.Headline(t.report)))
	if len(verdict.Reasons) > 0 {
		t.printf("%s:\n", t.sentence(outline.VerdictLead(verdict)))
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
	for _, edit := range outline.WithHintsOnce(edits) {
		t.printf("  %s %s\n", t.paint(ansiRed, string(edit.Action)), t.sentence(outline.DangerLine(edit)))
	}
	t.printf("\n")
}

func (t *terminal) failures() {
	for _, group := range outline.FailureGroups(t.report) {
		style := ansiRed
		if group.State == report.Fixed {
			style = ansiGreen
		}
		hosts := t.sentence(outline.HostList(t.report, group.Targets, 20))
		t.printf("%s %s\n", t.paint(style, outline.FailureLabels[group.State]+":"), hosts)
		for _, run := range group.ByMessage() {
			t.printf("  %s\n", t.sentence(run[0].Message))
			for _, failure := range run {
				if failure.File != "" {
					place := t.paint(ansiCyan, outline.Place(failure.File, failure.Line))
					t.printf("    %s\n", strings.TrimSpace(place+"  "+t.paint("", failure.Key)))
				}
				causes, _ := outline.OtherCauses(failure)
				t.causes("      ", causes)
			}
		}
		t.printf("\n")
	}
}

func (t *terminal) causes(indent string, causes []report.Cause) {
	for _, cause := range causes[:min(len(causes), outline.MaxListed)] {
		t.printf("%s%s\n", indent, t.paint(ansiFaint, "caused by "+outline.WithoutTicks(outline.CauseText(cause))))
	}
}

func (t *terminal) table() {
	brief, _ := outline.BriefRows(t.report, 2*outline.MaxTableRows)
	if len(brief) == 0 {
		return
	}
	columns := tabwriter.NewWriter(&t.out, 0, 0, 2, ' ', 0)
	for _, r := range brief {
		hosts := outline.WithoutTicks(outline.HostList(t.report, outline.TargetNames(r.Targets), 2))
		fmt.Fprintf(columns, "  %s\t%s\t%s\n", r.Share, words.Printable(r.Detail), words.Printable(hosts))
	}
	_ = columns.Flush() // a strings.Builder does not fail
	t.printf("\n")
}

func (t *terminal) section(s outline.Section) {
	t.printf("%s\n", t.paint(ansiBold, outline.WithoutTicks(s.Title)))
	if len(s.Targets) > 1 {
		t.printf("%s\n", t.paint(ansiFaint, "on "+outline.WithoutTicks(outline.HostList(t.report, s.Targets, 20))))
	}
	if s.Targets != nil {
		t.causes("", s.Causes())
	}
	everything := outline.Detail{Edits: math.MaxInt, LinesPerEdit: math.MaxInt, LineLength: math.MaxInt}
	lines, _ := outline.Lines(s.Edits, s.NamesOwnTargets(t.report), everything)
	if len(s.PassThrough) > 0 {
		passThrough, _ := outline.Lines(s.PassThrough, false, everything)
		lines = append(lines, outline.Line{Style: outline.RemarkLine, Text: s.PassThroughTitle() + ":"})
		lines = append(lines, passThrough...)
	}
	for _, l := range lines {
		t.printf("  %s\n", t.paint(lineColours[l.Style], l.String()))
	}
	t.printf("\n")
}
