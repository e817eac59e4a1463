package reporters

import (
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/diffing/replay"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
	"fleetdiff/reporters/outline"
)

// Rows are printed as commits finish, so the columns have fixed widths.
const (
	replayColumns = "%-8s  %15s  %7s  %6s  %-7s  %8s  %s\n"
	replayIndent  = "          "
	subjectLength = 60
)

// ReplayJSON writes a replay in the form that other programs read.
func ReplayJSON(w io.Writer, result *replay.Result) error {
	return writeJSON(w, result, jsontext.EscapeForHTML(false), jsontext.WithIndent("  "))
}

// ReplayHeading returns the line that goes above the rows of a replay.
func ReplayHeading() string {
	return fmt.Sprintf(replayColumns, "commit", "evaluated", "changed", "unread", "verdict", "CPU", "subject")
}

// ReplayRow returns a commit's row, and below it whatever went wrong.
func ReplayRow(c replay.Commit) string {
	subject := words.Printable(outline.Clip(c.Subject, subjectLength))
	var row string
	var remarks []string
	if c.Verdict == nil {
		row = fmt.Sprintf(replayColumns, c.ID[:8], "", "", "", "not run", cpu(c.CPU), subject)
	} else {
		verdict := "pass"
		if c.Blocked() {
			verdict, remarks = "blocked", append(remarks, c.Verdict.Reasons...)
		}
		row = fmt.Sprintf(replayColumns, c.ID[:8], words.Number(c.Evaluated)+" of "+words.Number(c.Targets),
			words.Number(c.Changed), words.Number(len(c.Unread)), verdict, cpu(c.CPU), subject)
	}
	for _, cause := range []string{c.Failure, c.Error} {
		if cause != "" {
			remarks = append(remarks, cause)
		}
	}
	if len(c.Missed) > 0 {
		remarks = append(remarks, "MISSED: "+words.Hosts(c.Missed, outline.MaxListed))
	}
	if len(c.Unverified) > 0 {
		remarks = append(remarks, "Not verified: "+words.Hosts(c.Unverified, outline.MaxListed))
	}
	for _, remark := range remarks {
		first, _, _ := strings.Cut(outline.WithoutTicks(remark), "\n")
		row += replayIndent + words.Printable(outline.Clip(first, outline.MaxSentence)) + "\n"
	}
	return row
}

// ReplayTotals returns the lines that go below the rows.
func ReplayTotals(result *replay.Result) string {
	t := result.Totals
	lines := []string{"", fmt.Sprintf("%s: %s pass, %s blocked, %s not run.", words.Count(t.Commits, "commit"),
		words.Number(t.Commits-t.Blocked-t.NotRun), words.Number(t.Blocked), words.Number(t.NotRun))}
	if t.Commits == t.NotRun {
		return strings.Join(lines, "\n") + "\n"
	}
	lines = append(lines,
		fmt.Sprintf("Of %s of a target and a commit, %s evaluated (%s), %s changed, %s broken and %s not checked.",
			words.Count(t.Targets, "pair"), words.Number(t.Evaluated),
			words.Percent(report.Percent(t.Evaluated, t.Targets)),
			words.Number(t.Changed), words.Number(t.Broken), words.Number(t.Unchecked)),
		fmt.Sprintf("%s read by no target.", words.Count(t.Unread, "changed file")),
		fmt.Sprintf("CPU: %s for the median commit and %s for all, beside %s to keep the cache filled.",
			cpu(t.MedianCPU), cpu(t.CPU), cpu(t.WarmCPU)))
	if result.Verified {
		lines = append(lines, verification(t))
	}
	return strings.Join(lines, "\n") + "\n"
}

func verification(t replay.Totals) string {
	found := "no target was missed"
	if t.Missed > 0 {
		found = words.Count(t.Missed, "target") + " MISSED, which is a fault in fleetdiff; please report it"
	}
	if t.Unverified > 0 {
		found += ", but " + words.Number(t.Unverified) + " could not be evaluated"
	}
	if t.Unverified == t.Targets {
		return "Not verified, since no target could be evaluated."
	}
	return fmt.Sprintf("Verified by evaluating everything, in %s: %s.", cpu(t.VerifyCPU), found)
}

func cpu(s replay.Seconds) string {
	if s >= 100 {
		return words.Number(int(s+0.5)) + " s"
	}
	return fmt.Sprintf("%.2f s", s)
}
