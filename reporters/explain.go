package reporters

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"fleetdiff/diffing"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/words"
	"fleetdiff/reporters/outline"
)

// Selection says, as plain text, why a target was or was not evaluated, and what came of it.
func Selection(target report.Target) string {
	reason := outline.WithoutTicks(cmp.Or(target.Reason, "none of its inputs changed"))
	text := fmt.Sprintf("%s (%s) is left out because %s.", target.Name, target.Engine, reason)
	if target.Evaluated {
		text = fmt.Sprintf("%s (%s) is selected because %s.", target.Name, target.Engine, reason)
		text += fmt.Sprintf(" Result: %s.", target.State)
	} else if target.State == report.Unchecked {
		text = fmt.Sprintf("%s (%s) could not be checked, although %s.", target.Name, target.Engine, reason)
	}
	return words.Printable(text) + "\n"
}

// History lists, as plain text, a value and the places that made it.
func History(key string, history *diffing.KeyHistory) string {
	var out strings.Builder
	fmt.Fprintf(&out, "\n%s:\n  %s\n\n", words.Printable(key), strings.Join(history.Lines, "\n  "))
	if len(history.Origins) == 0 {
		return out.String() + "No file is known to set it.\n"
	}
	out.WriteString("It comes from, in order:\n")
	columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, origin := range history.Origins {
		place := words.Printable(outline.Place(origin.File, origin.Line))
		fmt.Fprintf(columns, "  %s\t%s\t%s\n", origin.Relation, place, words.Printable(origin.Key))
	}
	_ = columns.Flush() // a strings.Builder does not fail
	return out.String()
}
