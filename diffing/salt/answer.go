package salt

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/diffing/dump"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/git"
	"fleetdiff/internal/value"
)

// An answer is one render, as the worker gives it and the cache keeps it.
type answer struct {
	Pillar   jsontext.Value
	Problems []engine.Problem
	Sources  []source
	// Calls lists what was asked of stubs, each as a map from the function to its arguments.
	Calls jsontext.Value
	// Untraced, if set, completes "its pillar …" with what kept the inputs from being recorded.
	Untraced string

	// Failure is set if the worker itself failed.
	Failure string

	reads
	layout
}

// A source is one rendered SLS or top file.
type source struct {
	File string
	Top  bool
	// Data is what the file gave before any merging, and Reads the other files it used.
	Data  jsontext.Value
	Reads []string
}

func readAnswer(line []byte) (*answer, error) {
	a := &answer{}
	// Python writes a lone surrogate for each byte of a name that is not UTF-8.
	lenient := json.JoinOptions(
		json.MatchCaseInsensitiveNames(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if json.Unmarshal(line, a, lenient) != nil {
		return nil, errors.New("the Salt worker's answer cannot be read")
	}
	if a.Failure != "" {
		return nil, fmt.Errorf("the Salt worker failed: %s", a.Failure)
	}
	return a, nil
}

func (a *answer) snapshot(tree *git.Tree) (*engine.Snapshot, error) {
	snapshot := &engine.Snapshot{}
	if len(a.Skipped) > 0 {
		snapshot.Notes = append(snapshot.Notes, skippedNote(slices.Sorted(maps.Keys(a.Skipped))))
	}
	if a.Untraced != "" {
		snapshot.Untraced = "its pillar " + a.Untraced
		snapshot.Notes = append(snapshot.Notes, fmt.Sprintf(
			"The pillar %s, so it is rendered for every change, and may differ from the master's.", a.Untraced))
	}
	if snapshot.Problems = a.Problems; len(a.Problems) > 0 {
		snapshot.Origins = func(_ string, _ []string, edited []engine.Part) []engine.Origin {
			return engine.ReadOrigins(edited)
		}
		return snapshot, nil
	}
	pillar, err := value.FromJSON(a.Pillar)
	calls, callsErr := value.FromJSON(a.Calls)
	if err := errors.Join(err, callsErr); err != nil {
		return nil, fmt.Errorf("reading the pillar: %w", err)
	}
	snapshot.Items = []engine.Item{dump.Pillar(dump.Untag(pillar))}
	origins := newOrigins(a, tree)
	snapshot.Origins = func(address string, path []string, edited []engine.Part) []engine.Origin {
		if address != snapshot.Items[0].Address {
			return engine.ReadOrigins(edited)
		}
		return origins.of(pillar, path, edited)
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
				snapshot.Notes = append(snapshot.Notes, fmt.Sprintf(
					"`%s` was answered by a stub, so keys that come from it are not the master's.", function))
			}
		}
	}
	return snapshot, nil
}

func skippedNote(names []string) string {
	return "`ext_pillar` data was not compared: skipped `" + strings.Join(names, "`, `") + "`"
}
