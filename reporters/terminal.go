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
	report = outline.Shown(report)
	t := &terminal{report: report, colour: colour}
	t.verdict()
	t.repositories()
	t.dangers(outline.DangerLead(report), outline.Dangers(report))
	t.effects()
	t.dangers(outline.PendingLead, outline.PendingDangers(report))
	notes, routine := outline.Notes(report)
	for _, note := range notes {
		t.printf("Note: %s\n\n", t.sentence(note))
	}
	t.failures()
	for _, s := range outline.Sections(report) {
		t.section(s)
	}
	t.table()
	t.asides(outline.RoutineTitle(len(routine)), routine, "note")
	t.asides("Evaluated", outline.SelectionReasons(report), "reason")
	if strings.Count(t.out.String(), "\n") > screenful {
		t.verdict()
	}
	if facts := outline.FooterFacts(report); len(facts) > 0 {
		t.aside("", strings.Join(facts, " · "))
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

// aside writes a line that matters less.
func (t *terminal) aside(indent, sentence string) {
	t.printf("%s%s\n", indent, t.paint(ansiFaint, strings.TrimSpace(outline.WithoutTicks(sentence))))
}

func (t *terminal) asides(title string, sentences []string, noun string) {
	if len(sentences) == 0 {
		return
	}
	t.aside("", title+":")
	for _, text := range sentences[:min(len(sentences), outline.MaxListed)] {
		t.aside("  ", text)
	}
	if rest := len(sentences) - outline.MaxListed; rest > 0 {
		t.aside("  ", "and "+words.Count(rest, "more "+noun))
	}
	t.printf("\n")
}

func (t *terminal) verdict() {
	verdict := t.report.Verdict
	word, style := "PASS", ansiGreen
	if !verdict.Pass {
		word, style = "BLOCKED", ansiRed
	}
	if verdict.OnBranch {
		word = strings.ToUpper(outline.BranchWord(verdict))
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

func (t *terminal) repositories() {
	var lines []string
	for _, companion := range outline.Companions(t.report) {
		lines = append(lines, strings.TrimSpace(outline.CompanionLead+" `"+companion.Name+"` "+companion.Remark))
	}
	for _, row := range outline.FleetRows(t.report) {
		lines = append(lines, "Fleet "+row.Sentence())
	}
	t.paragraph(lines)
}

func (t *terminal) paragraph(sentences []string) {
	for _, text := range sentences {
		t.printf("%s\n", t.sentence(text))
	}
	if len(sentences) > 0 {
		t.printf("\n")
	}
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

func (t *terminal) effects() {
	lines := outline.EffectLines(t.report, math.MaxInt, math.MaxInt)
	for _, line := range lines {
		t.printf("%s %s\n", t.paint(ansiYellow, line.Verb), t.sentence(line.Text))
		t.causes("  ", line.Causes)
	}
	if len(lines) > 0 {
		t.printf("\n")
	}
	if order := outline.ApplyOrder(t.report); order != "" {
		t.paragraph([]string{outline.OrderLead + ": " + order + "."})
	}
}

func (t *terminal) failures() {
	for _, group := range outline.FailureGroups(t.report) {
		style := ansiRed
		if group.State == report.Fixed {
			style = ansiGreen
		}
		hosts := t.sentence(outline.HostList(t.report, group.Targets, 20))
		t.printf("%s %s\n", t.paint(style, outline.FailureLabel(t.report, group.State)+":"), hosts)
		for _, run := range group.ByMessage() {
			t.printf("  %s\n", t.sentence(run[0].Message))
			for _, failure := range run {
				if failure.File != "" {
					place := t.paint(ansiCyan, outline.Place(failure.File, failure.Line))
					t.printf("    %s\n", strings.TrimSpace(place+"  "+t.paint("", failure.Key)))
				}
				if len(failure.Through) > 0 {
					t.aside("      ", outline.Through(t.report.Engine(failure.Engine), failure.Through))
				}
				causes, _ := outline.OtherCauses(failure)
				t.causes("      ", causes)
			}
		}
		t.printf("\n")
	}
}

func (t *terminal) causes(indent string, causes report.Reach) {
	for _, part := range causes[:min(len(causes), outline.MaxListed)] {
		t.aside(indent, "caused by "+outline.CauseText(part.Cause)+" "+outline.ReachText(part))
	}
	if rest := len(causes) - outline.MaxListed; rest > 0 {
		t.aside(indent, "and by "+words.Count(rest, "more place"))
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
	t.printf("%s\n", t.paint(ansiBold, outline.WithoutTicks(s.Heading)))
	if s.Targets == nil {
		t.aside("", s.Remark)
	} else {
		t.causes("", s.Causes)
	}
	for _, v := range s.Variants {
		if where := s.Where(t.report, v, 20); where != "" {
			t.aside("", "on "+where)
		}
		t.diff(v)
	}
	if len(s.PassThrough) > 0 {
		t.aside("", s.PassThroughTitle()+":")
		t.diff(s.PassThroughVariant())
	}
	t.printf("\n")
}

func (t *terminal) diff(v outline.Variant) {
	everything := outline.Detail{Edits: math.MaxInt, LinesPerEdit: math.MaxInt, LineLength: math.MaxInt}
	lines, _ := v.Lines(t.report, everything)
	for _, l := range lines {
		t.printf("  %s\n", t.paint(lineColours[l.Style], l.String()))
	}
}
