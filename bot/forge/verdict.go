package forge

import (
	"net/url"
	"strconv"
)

// A Verdict is all that the bot tells a waiting job.
type Verdict string

// The verdicts.
const (
	Pending Verdict = "pending"
	Pass    Verdict = "pass"
	Block   Verdict = "block"
)

// A Question asks for the verdict on one commit of a change.
type Question struct {
	ID
	// Target is empty if the asker does not know it, as in a branch pipeline.
	Commit, Target string
}

// Query returns the question as the bot's route takes it.
func (q Question) Query() string {
	values := url.Values{"project": {q.Project}, "change": {strconv.Itoa(q.Number)}, "commit": {q.Commit}}
	if q.Target != "" {
		values.Set("target", q.Target)
	}
	return values.Encode()
}
