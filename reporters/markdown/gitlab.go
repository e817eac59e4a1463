package markdown

import (
	"cmp"
	"fmt"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
	"fleetdiff/reporters/outline"
)

// GitLab takes a million characters, but gives up rendering long before.
const gitlabBudget = 60_000

var gitlabDialect = dialect{
	warningMark: ":warning: ",
	noteMark:    ":information_source: ",
	fold:        details,
	collapses:   true,
	fleets:      fleetTable,
	detailLevels: func() []detailLevel {
		full := outline.Detail{Edits: 200, LinesPerEdit: 400, LineLength: 2000}
		long := outline.Detail{Edits: 60, LinesPerEdit: 60, LineLength: 500}
		medium := outline.Detail{Edits: 60, LinesPerEdit: 16, LineLength: 240}
		short := outline.Detail{Edits: 15, LinesPerEdit: 16, LineLength: 240}
		least := outline.Detail{Edits: 3, LinesPerEdit: 8, LineLength: 160}
		return []detailLevel{
			{full, full, full}, {full, full, short}, {full, long, least},
			{full, medium, least}, {full, short, least}, {full, least, least},
		}
	}(),
}

// GitLab returns the comment for a merge request: the verdict, what is dangerous, what was not
// seen, the edits, and the share that changed. It stays within the budget, and says what it left out.
func GitLab(result *report.Report, options Options) string {
	m := &comment{dialect: gitlabDialect, report: result, options: options}
	footer := m.footer()
	m.budget = cmp.Or(options.Budget, gitlabBudget) - len(footer) - leftOutNoticeBytes
	m.verdict()
	m.lead()
	m.body(m.shares())
	m.selectionReasons()
	m.leftOutNotice(":scissors: ")
	return m.out.String() + footer
}

func (m *comment) verdict() {
	verdict := m.report.Verdict
	icon := ":white_check_mark:"
	if !verdict.Pass {
		icon = ":x:"
	} else if len(verdict.Reasons)+len(verdict.Warnings) > 0 {
		icon = ":warning:"
	}
	fmt.Fprintf(&m.out, "### %s fleetdiff: %s\n\n", icon, sentence(outline.Headline(m.report)))
}

// shares returns the table of targets, folded if it is long, and with ranges if it is very long.
func (m *comment) shares() string {
	const maxOpenRows, maxRows = 4, 100
	rows, _ := outline.BriefRows(m.report, maxRows)
	switch {
	case len(rows) == 0:
		return ""
	case len(rows) <= maxOpenRows:
		return m.tableOf(rows)
	}
	table := m.tableOf(rows[:min(len(rows), maxRows)])
	if rest := rows[min(len(rows), maxRows):]; len(rest) > 0 {
		count := 0
		for _, r := range rest {
			count += len(r.Targets)
		}
		table += fmt.Sprintf("| and others | %s | | |\n", words.Number(count))
	}
	return details(outline.Capitalised(m.report.Noun(m.report.Targets))+"s and their percentages", table, false)
}

func (m *comment) tableOf(rows []outline.Row) string {
	noun := m.report.Noun(m.report.Targets)
	var table strings.Builder
	heading := sentence(outline.Capitalised(noun) + "s")
	fmt.Fprintf(&table, "| %s | Count | Share | %s |\n|---|--:|--:|---|\n", heading, outline.ChangedLabel(m.report))
	for _, r := range rows {
		hosts := outline.HostList(m.report, outline.TargetNames(r.Targets), 3)
		count := words.Number(len(r.Targets))
		fmt.Fprintf(&table, "| %s | %s | %s | %s |\n", cell(hosts), count, cell(r.Share), cell(r.Detail))
	}
	return table.String()
}

func cell(text string) string { return strings.ReplaceAll(sentence(text), "|", `\|`) }

func fleetTable(rows []outline.FleetRow) string {
	var table strings.Builder
	table.WriteString("| Fleet | Gate | Effect | Arrives |\n|---|---|---|---|\n")
	for _, r := range rows {
		icon := ":x:"
		if r.Pass {
			icon = ":white_check_mark:"
		}
		fmt.Fprintf(&table, "| %s | %s %s | %s | %s |\n",
			cell("`"+r.Name+"`"), icon, r.Gate, cell(r.Effect), cell(r.Arrives))
	}
	return table.String()
}

func (m *comment) selectionReasons() {
	reasons := outline.SelectionReasons(m.report)
	if len(reasons) == 0 {
		return
	}
	evaluated := outline.Pick(m.report, func(t report.Target) bool { return t.Evaluated })
	count := words.Count(len(evaluated), m.report.Noun(evaluated))
	title := "Why " + count + words.Agree(len(evaluated), " was", " were") + " evaluated"
	m.add(details(title, bullets(reasons, 2*outline.MaxListed, "reason"), false), "")
}

func details(title, body string, open bool) string { return detailsOf(htmlSentence(title), body, open) }

// detailsOf takes its summary as HTML.
func detailsOf(summary, body string, open bool) string {
	tag := "<details>"
	if open {
		tag = "<details open>"
	}
	return tag + "<summary>" + summary + "</summary>\n\n" + body + "\n</details>\n"
}
