package reporters

import (
	"cmp"
	"fmt"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

const (
	// GitLab takes a million characters, but gives up rendering long before.
	markdownBudget = 60_000
	maxTableRows   = 10
	maxListed      = 10
	// closingRoom is kept for the lines that say what was left out.
	closingRoom = 400
)

// shrinking is the order in which detail is given up: for each step, the
// detail of dangerous, ordinary and minor sections.
var shrinking = func() [][3]detail {
	full, long, short, least := detail{200, 400, 2000}, detail{60, 60, 500}, detail{15, 16, 240}, detail{3, 8, 160}
	return [][3]detail{{full, full, full}, {full, full, short}, {full, long, least}, {full, short, least}, {full, least, least}}
}()

// Markdown returns the comment for a merge request: the verdict, then what
// breaks or destroys, then the share that changed, then collapsed diffs. It
// stays within the budget, and says what it left out.
func Markdown(result *report.Report, options Options) string {
	m := &markdown{dialect: dialect{":warning: ", details, shrinking}, report: result, options: options, budget: cmp.Or(options.Budget, markdownBudget)}
	footer := m.footer()
	m.budget -= len(footer) + closingRoom
	m.verdict()
	m.dangers()
	m.failures()
	exact := m.table()
	m.list(":information_source: ", notes(result), "note")
	m.sections()
	if !exact {
		m.add(details("Share of each "+result.Noun(result.Targets), m.tableOf(rows(result, true))), "the share of each "+result.Noun(result.Targets))
	}
	if reasons := selectionReasons(result); len(reasons) > 0 {
		evaluated := pick(result, func(t report.Target) bool { return t.Evaluated })
		m.add(details("Why "+words.Count(len(evaluated), result.Noun(evaluated))+words.Agree(len(evaluated), " was", " were")+" evaluated",
			bullets(reasons, 2*maxListed, "reason")), "")
	}
	if len(m.leftOut) > 0 {
		m.out.WriteString(":scissors: Left out to keep this short: " + clip(strings.Join(m.leftOut, "; "), closingRoom-120) + ". The full report has everything.\n\n")
	}
	return m.out.String() + footer
}

// A dialect is how one forge's Markdown differs from another's.
type dialect struct {
	warningMark string
	// fold sets a block apart under a title, collapsed if the forge can.
	fold      func(title, body string) string
	shrinking [][3]detail
}

type markdown struct {
	dialect
	report  *report.Report
	options Options
	budget  int
	out     strings.Builder
	leftOut []string
}

// add writes a block if it fits, and otherwise remembers what it was.
func (m *markdown) add(block, what string) bool {
	if m.out.Len()+len(block)+1 <= m.budget {
		m.out.WriteString(block + "\n")
		return true
	}
	if what != "" {
		m.leftOut = append(m.leftOut, what)
	}
	return false
}

func (m *markdown) verdict() {
	verdict := m.report.Verdict
	icon := ":white_check_mark:"
	if !verdict.Pass {
		icon = ":x:"
	} else if len(verdict.Reasons)+len(verdict.Warnings) > 0 {
		icon = ":warning:"
	}
	fmt.Fprintf(&m.out, "### %s fleetdiff: %s\n\n", icon, sentence(Headline(m.report)))
	m.reasons()
}

func (m *markdown) reasons() {
	verdict := m.report.Verdict
	if lead := "**" + sentence(verdictLead(verdict)) + ":**"; len(verdict.Reasons) == 1 {
		m.add(lead+" "+sentence(verdict.Reasons[0])+"\n", "the reason")
	} else if len(verdict.Reasons) > 1 {
		m.add(lead+"\n"+bullets(verdict.Reasons, maxListed, "reason"), "the reasons")
	}
}

func bullets(sentences []string, limit int, noun string) string {
	var out strings.Builder
	for _, text := range sentences[:min(len(sentences), limit)] {
		out.WriteString("- " + sentence(text) + "\n")
	}
	if rest := len(sentences) - limit; rest > 0 {
		out.WriteString("- and " + words.Count(rest, "more "+noun) + "\n")
	}
	return out.String()
}

func (m *markdown) list(icon string, sentences []string, noun string) {
	for i, text := range sentences {
		if i == maxListed || !m.add(icon+sentence(text)+"\n", "") {
			m.leftOut = append(m.leftOut, words.Count(len(sentences)-i, noun))
			return
		}
	}
}

func notes(report *report.Report) []string {
	texts := make([]string, len(report.Notes))
	for i, note := range report.Notes {
		texts[i] = noteText(report, note)
	}
	return texts
}

func (m *markdown) dangers() {
	if edits := dangers(m.report); len(edits) > 0 {
		m.add(dangerLead+"\n"+dangerList(edits, 3*maxListed, m.budget/4), "the list of what is destroyed")
	}
	m.list(m.warningMark, m.report.Verdict.Warnings, "warning")
	if edits := pendingDangers(m.report); len(edits) > 0 {
		m.add(dangerList(edits, maxListed/2, m.budget/8), "the list of what is pending")
	}
	if m.options.Since != "" {
		m.add(sentence(m.options.Since)+"\n", "")
	}
}

func dangerList(edits []report.Edit, limit, room int) string {
	var list strings.Builder
	for i, edit := range withHintsOnce(edits) {
		if i == limit || list.Len() > room {
			return list.String() + "- and more, for " + countEdits(edits[i:]) + "\n"
		}
		list.WriteString("- **" + sentence(capitalised(string(edit.Action))) + "** " + sentence(dangerLine(edit)) + "\n")
	}
	return list.String()
}

// causes links to each line, and names a file once.
func (m *markdown) causes(causes []report.Cause) string {
	const limit = 6
	var links []string
	for i, cause := range causes[:min(len(causes), limit)] {
		shown := cause
		if i > 0 && causes[i-1].File == cause.File && cause.Line > 0 {
			shown.File = ""
		}
		links = append(links, link(sentence(causeText(shown)), causeURL(m.report.Change, cause)))
	}
	if len(causes) > limit {
		return strings.Join(links, ", ") + " and " + words.Number(len(causes)-limit) + " more"
	}
	return strings.Join(links, ", ")
}

// table reports whether it gave every target's own share.
func (m *markdown) table() bool {
	brief, exact := briefRows(m.report, maxTableRows)
	if len(brief) == 0 {
		return true
	}
	table := m.tableOf(brief[:min(len(brief), maxTableRows)])
	if len(brief) > maxTableRows {
		rest := 0
		for _, r := range brief[maxTableRows:] {
			rest += len(r.targets)
		}
		table += fmt.Sprintf("| and others | %s | | |\n", words.Number(rest))
	}
	m.add(table, "the table")
	return exact
}

func (m *markdown) tableOf(rows []row) string {
	noun := m.report.Noun(m.report.Targets)
	var table strings.Builder
	fmt.Fprintf(&table, "| %s | | Changed | |\n|---|--:|--:|---|\n", sentence(capitalised(noun)+"s"))
	cell := func(text string) string { return strings.ReplaceAll(sentence(text), "|", `\|`) }
	for _, r := range rows {
		fmt.Fprintf(&table, "| %s | %s | %s | %s |\n", cell(hostList(m.report, targetNames(r.targets), 3)), words.Number(len(r.targets)), cell(r.share), cell(r.detail))
	}
	return table.String()
}

func details(title, body string) string {
	return "<details><summary>" + htmlSentence(title) + "</summary>\n\n" + body + "\n</details>\n"
}

func (m *markdown) footer() string {
	var facts []string
	for _, fact := range footerFacts(m.report) {
		facts = append(facts, sentence(clip(fact, 200)))
	}
	if isWebURL(m.options.ReportURL) {
		facts = append(facts, link("full report", m.options.ReportURL))
	}
	if m.options.Commands {
		facts = append(facts, commandHint(m.report.Verdict))
	}
	if len(facts) == 0 {
		return ""
	}
	return strings.Join(facts, " · ") + "\n"
}
