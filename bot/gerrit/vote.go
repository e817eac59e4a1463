package gerrit

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"fleetdiff/bot/forge"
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

// readVote finds the bot's vote on the current patch set.
func (c *Client) readVote(ctx context.Context, v *view) error {
	info, listed := named(v.Labels, c.settings.Label)
	for _, approval := range info.All {
		if approval.ID == v.bot.ID {
			v.vote = approval.Value
		}
	}
	if listed {
		return nil
	}
	// A change lists only the labels that its submit rules mention, and a Prolog rule may leave any out.
	votes, err := c.api.ownVotes(ctx, v.id())
	if statusOf(err) == http.StatusNotFound { // the bot is no reviewer
		return nil
	}
	v.vote, _ = named(votes, c.settings.Label)
	return err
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
		err = forge.Refused(err)
	}
	if pass {
		return highest, err
	}
	return lowest, err
}
