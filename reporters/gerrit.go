package reporters

import (
	"cmp"
	"fmt"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
)

const (
	// Gerrit refuses a message of more than 16,384 UTF-16 units, which never outnumber the bytes.
	gerritBudget = 15_000
	// Nothing collapses in a message, so it says less where a link has the rest.
	gerritLinkedBudget = 8_000
)

// Gerrit escapes all HTML, and has neither tables nor emoji names.
var gerritDialect = dialect{
	warningMark: "**Warning:** ",
	fold:        func(title, body string) string { return "#### " + sentence(title) + "\n" + body },
	shrinking: func() [][3]detail {
		long, short, least := detail{40, 40, 300}, detail{12, 16, 200}, detail{3, 8, 160}
		return [][3]detail{{long, long, least}, {long, short, least}, {short, short, least}, {short, least, least}}
	}(),
}

// Gerrit returns the message for a change. Its first line, which is all that
// shows until the message is opened, is the verdict in plain text. It stays
// within the budget, and says what it left out.
func Gerrit(report *report.Report, options Options) string {
	m := &markdown{dialect: gerritDialect, report: report, options: options, budget: cmp.Or(options.Budget, gerritBudget)}
	if options.Budget == 0 && isWebURL(options.ReportURL) {
		m.budget = gerritLinkedBudget
	}
	footer := m.footer()
	m.budget -= len(footer) + closingRoom
	fmt.Fprintf(&m.out, "fleetdiff %s: %s\n\n", gerritVerdict(report.Verdict), sentence(Headline(report)))
	m.reasons()
	m.dangers()
	m.failures()
	if shares := gerritShares(report); shares != "" {
		m.add(shares, "the share that changed")
	}
	m.list("**Note:** ", notes(report), "note")
	m.sections()
	if len(m.leftOut) > 0 {
		fmt.Fprintf(&m.out, "Left out to keep this short: %s. The full report has everything.\n\n",
			clip(strings.Join(m.leftOut, "; "), closingRoom-120))
	}
	return m.out.String() + footer
}

func gerritVerdict(verdict report.Verdict) string {
	switch {
	case !verdict.Pass:
		return "BLOCKED"
	case verdict.AcceptedBy != "":
		return "ACCEPTED"
	case len(verdict.Reasons)+len(verdict.Warnings) > 0:
		return "WARNING"
	}
	return "OK"
}

// gerritShares lists what is a table elsewhere.
func gerritShares(report *report.Report) string {
	brief, _ := briefRows(report, maxTableRows)
	if len(brief) == 0 {
		return ""
	}
	lines := make([]string, len(brief))
	for i, r := range brief {
		lines[i] = fmt.Sprintf("%s: %s (%s)", words.Hosts(targetNames(r.targets), 3), r.share, r.detail)
	}
	return "**Changed:**\n" + bullets(lines, maxTableRows, "group")
}
