package salt

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"fleetdiff/diffing/dump"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/git"
	"fleetdiff/internal/value"
)

// An answer is one render, as the worker gives it and the cache keeps it.
type answer struct {
	Pillar   json.RawMessage
	Problems []engine.Problem
	Sources  []source
	// Calls lists what was asked of stubs, each as a map from the function to its arguments.
	Calls json.RawMessage
	// Untraced, if set, completes "its pillar …" with what kept the inputs from being recorded.
	Untraced string

	inputs *inputs
}

// A source is one rendered SLS or top file.
type source struct {
	File string
	Top  bool
	// Data is what the file gave before any merging, and Reads the other files it used.
	Data  json.RawMessage
	Reads []string
}

func (a *answer) snapshot(tree *git.Tree, grainsFile string) (*engine.Snapshot, error) {
	snapshot := &engine.Snapshot{}
	if len(a.inputs.Skipped) > 0 {
		snapshot.Notes = append(snapshot.Notes, skippedNote(a.inputs.Skipped))
	}
	if a.Untraced != "" {
		snapshot.Notes = append(snapshot.Notes, fmt.Sprintf("The pillar %s, so it is rendered for every change, and may differ from the master's.", a.Untraced))
	}
	origins := newOrigins(a, tree, grainsFile)
	for _, problem := range a.Problems {
		problem.Origins = origins.all()
		snapshot.Problems = append(snapshot.Problems, problem)
	}
	if len(snapshot.Problems) > 0 {
		return snapshot, nil
	}
	pillar, err := value.FromJSON(a.Pillar)
	calls, callsErr := value.FromJSON(a.Calls)
	if err := errors.Join(err, callsErr); err != nil {
		return nil, fmt.Errorf("reading the pillar: %w", err)
	}
	snapshot.Items = []engine.Item{dump.Pillar(dump.Untag(pillar))}
	snapshot.Origins = func(address string, path []string) []engine.Origin {
		if address != snapshot.Items[0].Address {
			return origins.all()
		}
		return origins.of(pillar, path)
	}
	// A stub gives the same answer to any question, so a changed question has to show by itself.
	if len(calls.Elements()) > 0 {
		snapshot.Items = append(snapshot.Items, engine.Item{Address: "stubbed calls", Value: dump.Untag(calls)})
	}
	noted := map[string]bool{}
	for _, call := range calls.Elements() {
		for function := range call.Entries() {
			if !noted[function] {
				noted[function] = true
				snapshot.Notes = append(snapshot.Notes, fmt.Sprintf("`%s` was answered by a stub, so keys that come from it are not the master's.", function))
			}
		}
	}
	return snapshot, nil
}

func skippedNote(names []string) string {
	return "`ext_pillar` data was not compared: skipped `" + strings.Join(names, "`, `") + "`"
}
