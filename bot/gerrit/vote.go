package gerrit

import (
	"fmt"
	"strconv"
	"strings"
)

// named returns the entry for a label, whose name Gerrit reads in any letter case.
func named[T any](byLabel map[string]T, label string) (entry T, ok bool) {
	for name, entry := range byLabel {
		if strings.EqualFold(name, label) {
			return entry, true
		}
	}
	return entry, false
}

// vote returns the bot's vote on the current patch set.
func (v *view) vote(label string) int {
	info, _ := named(v.Labels, label)
	for _, approval := range info.All {
		if approval.ID == v.bot.ID {
			return approval.Value
		}
	}
	return 0
}

// voteRange returns the extremes of values such as "-1", " 0" and "+1". Anybody may vote 0.
func voteRange(values []string) (lowest, highest int) {
	for _, text := range values {
		value, _ := strconv.Atoi(strings.TrimSpace(text))
		lowest, highest = min(lowest, value), max(highest, value)
	}
	return lowest, highest
}

// voteFor returns the strongest vote that the bot may give, since labels differ
// in their range. The error says that the bot could never let the change through.
func (v *view) voteFor(label string, pass bool) (vote int, err error) {
	permitted, _ := named(v.PermittedLabels, label)
	lowest, highest := voteRange(permitted)
	if highest == 0 {
		err = fmt.Errorf(`the label %s does not exist here, or the bot may not vote on it; `+
			`"fleetdiff check" says what to mend`, label)
	}
	if pass {
		return highest, err
	}
	return lowest, err
}
