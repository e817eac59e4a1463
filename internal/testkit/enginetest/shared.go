package enginetest

import (
	"slices"
	"testing"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/findings"
	"fleetdiff/diffing/report"
)

// Shared runs a job as the bot's machines would: each step in a session of its own, with JSON
// between the steps. A share has size tasks, and the parts arrive last first.
func Shared(t *testing.T, job *diffing.Job, find engine.Finder, size int) (result *report.Report) {
	t.Helper()
	selection := Select(t, job, find)
	for result == nil {
		var parts []*findings.Findings
		for tasks := range slices.Chunk(selection.Work, size) {
			withSession(t, job, find, func(session *diffing.Session) error {
				part, err := session.Evaluate(t.Context(), travelled(t, selection), tasks)
				parts = slices.Insert(parts, 0, travelled(t, part))
				return err
			})
		}
		withSession(t, job, find, func(session *diffing.Session) error {
			selection = travelled(t, selection)
			err := session.Next(t.Context(), selection, parts...)
			if err == nil && len(selection.Work) == 0 {
				result = session.Join(selection)
			}
			return err
		})
	}
	return result
}

func travelled[T any](t *testing.T, sent *T) *T {
	t.Helper()
	arrived := new(T)
	data, err := json.Marshal(sent)
	if err == nil {
		err = json.Unmarshal(data, arrived)
	}
	if err != nil {
		t.Fatal(err)
	}
	return arrived
}
