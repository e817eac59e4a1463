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
	fold:        details,
	detailLevels: func() []detailLevel {
		full := outline.Detail{Edits: 200, LinesPerEdit: 400, LineLength: 2000}
		long := outline.Detail{Edits: 60, LinesPerEdit: 60, LineLength: 500}
		short := outline.Detail{Edits: 15, LinesPerEdit: 16, LineLength: 240}
		least := outline.Detail{Edits: 3, LinesPerEdit: 8, LineLength: 160}
		return []detailLevel{
			{full, full, full}, {full, full, short}, {full, long, least}, {full, short, least}, {full, least, least},
		}
	}(),
}

// GitLab returns the comment for a merge request: the verdict, then what
// breaks or destroys, then the share that changed, then collapsed diffs. It
// stays within the budget, and says what it left out.
func GitLab(result *report.Report, options Options) string {
	m := &comment{dialect: gitlabDialect, report: result, options: options}
	footer := m.footer()
	m.budget = cmp.Or(options.Budget, gitlabBudget) - len(footer) - leftOutNoticeBytes
	m.verdict()
	m.dangers()
	m.failures()
	exact := m.table()
	m.list(":information_source: ", outline.Notes(result), "note")
	m.sections()
	if !exact {
		m.fullTable()
	}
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
	m.reasons()
}

// table reports whether it gave every target's own share.
func (m *comment) table() bool {
	brief, exact := outline.BriefRows(m.report, outline.MaxTableRows)
	if len(brief) == 0 {
		return true
	}
	table := m.tableOf(brief[:min(len(brief), outline.MaxTableRows)])
	if len(brief) > outline.MaxTableRows {
		rest := 0
		for _, r := range brief[outline.MaxTableRows:] {
			rest += len(r.Targets)
		}
		table += fmt.Sprintf("| and others | %s | | |\n", words.Number(rest))
	}
	m.add(table, "the table")
	return exact
}

func (m *comment) fullTable() {
	noun := m.report.Noun(m.report.Targets)
	table := m.tableOf(outline.Rows(m.report, true))
	m.add(details("Share of each "+noun, table), "the share of each "+noun)
}

func (m *comment) tableOf(rows []outline.Row) string {
	noun := m.report.Noun(m.report.Targets)
	var table strings.Builder
	fmt.Fprintf(&table, "| %s | | Changed | |\n|---|--:|--:|---|\n", sentence(outline.Capitalised(noun)+"s"))
	cell := func(text string) string { return strings.ReplaceAll(sentence(text), "|", `\|`) }
	for _, r := range rows {
		hosts := outline.HostList(m.report, outline.TargetNames(r.Targets), 3)
		count := words.Number(len(r.Targets))
		fmt.Fprintf(&table, "| %s | %s | %s | %s |\n", cell(hosts), count, cell(r.Share), cell(r.Detail))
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
	m.add(details(title, bullets(reasons, 2*outline.MaxListed, "reason")), "")
}

func details(title, body string) string {
	return "<details><summary>" + htmlSentence(title) + "</summary>\n\n" + body + "\n</details>\n"
}
