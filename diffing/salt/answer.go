package salt

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/diffing/dump"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/salt/grains"
	"fleetdiff/internal/value"
)

// An answer is one render, as the worker gives it and the cache keeps it.
type answer struct {
	Pillar   jsontext.Value
	Problems []engine.Problem
	Sources  []source
	// Private lists the pillar's values that came from secret folders, each as a pair of its key and itself.
	Private jsontext.Value
	// Tried names the ext_pillars that ran although the settings do not list them.
	Tried []string

	// States are in the order in which they run, and SLS names the files that they came from.
	States []state
	SLS    []string
	Faults []engine.Problem
	// Imports holds the other files that each SLS file read.
	Imports map[string][]string

	// Calls lists what was asked of stubs, each as a map from the function to its arguments.
	Calls jsontext.Value
	// Unanswered names what got only a placeholder.
	Unanswered []string
	Gaps       []unseen
	// Wanting are the files that looked in the pillar in vain, while an ext_pillar was skipped or there is no pillar.
	Wanting []string
	Notes   []string
	// Untraced, if set, completes "its pillar …" with what kept the inputs from being recorded.
	Untraced string

	// Questions are what it asked of the mine.
	Questions []string
	offering

	// Failure is set if the worker itself failed.
	Failure string

	reads
	layout
}

// A source is one rendered SLS or top file of the pillar.
type source struct {
	File string
	Top  bool
	// Data is what the file gave before any merging, and Reads the other files it used.
	Data  jsontext.Value
	Reads []string
}

// lenient is for the worker's lines. Python writes a lone surrogate for each byte of a name that is not UTF-8.
var lenient = json.JoinOptions(
	json.MatchCaseInsensitiveNames(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

func readAnswer(line []byte) (*answer, error) {
	a := &answer{}
	if json.Unmarshal(line, a, lenient) != nil {
		return nil, errors.New("the Salt worker's answer cannot be read")
	}
	if a.Failure != "" {
		return nil, fmt.Errorf("the Salt worker failed: %s", a.Failure)
	}
	return a, nil
}

// decode reads a value as the worker writes it.
func decode(text jsontext.Value) (*value.Value, error) {
	v, err := value.FromJSON(text)
	return dump.Untag(v), err
}

// snapshot returns what a minion gets, without its inputs.
func (e *evaluator) snapshot(m *grains.Minion, a *answer) (*engine.Snapshot, error) {
	snapshot := &engine.Snapshot{Notes: a.notes(), Gaps: a.gaps(), Problems: a.Problems}
	if a.Untraced != "" {
		snapshot.Untraced = "its pillar " + a.Untraced
	}
	if snapshot.Failed() {
		snapshot.Origins = func(_ string, _ []string, edited []engine.Part) []engine.Origin {
			return engine.ReadOrigins(edited)
		}
		return snapshot, nil
	}
	raw, err := value.FromJSON(a.Pillar)
	calls, callsErr := decode(a.Calls)
	private, privateErr := decode(a.Private)
	if err := errors.Join(err, callsErr, privateErr); err != nil {
		return nil, fmt.Errorf("reading the pillar: %w", err)
	}
	pillar := dump.Pillar(dump.Untag(raw))
	pillar.Value, pillar.Feeds, pillar.OwnMarks = markPrivate(pillar.Value, private), true, true
	snapshot.Items, snapshot.Faults = []engine.Item{pillar}, a.Faults
	hider := newHider(e.rules, e.tree, pillar.Value, func() *value.Value {
		_, saved, _ := m.Grains() // it was rendered with them
		return cmp.Or(saved, value.Nil)
	})
	hider.hideInNames(a)
	if err := e.addStates(snapshot, a, hider); err != nil {
		return nil, err
	}
	addStubbed(snapshot, calls, hider)
	snapshot.Secrets = hider.Known.All()
	snapshot.Exports = func(topic string) []byte { return a.export(topic, raw) }
	origins := newOrigins(a, e.tree)
	snapshot.Origins = func(address string, path []string, edited []engine.Part) []engine.Origin {
		if address == pillar.Address {
			return origins.ofKey(raw, path, edited)
		}
		return origins.ofState(address, path, edited)
	}
	return snapshot, nil
}

// addStubbed lets a changed question show by itself, since a stub gives the same answer to any.
func addStubbed(snapshot *engine.Snapshot, calls *value.Value, hider *hider) {
	if len(calls.Elements()) > 0 {
		marked := value.Rewrite(calls, func(v *value.Value) *value.Value { return hider.mark(v) })
		snapshot.Items = append(snapshot.Items, engine.Item{Address: "stubbed calls", Value: marked, OwnMarks: true})
	}
	for _, call := range calls.Elements() {
		for function := range call.Entries() {
			note := "`" + function + "` was answered by a stub, so what comes from it is not the real value."
			if !slices.Contains(snapshot.Notes, note) {
				snapshot.Notes = append(snapshot.Notes, note)
			}
		}
	}
}

func (a *answer) notes() []string {
	notes := slices.Clone(a.Notes)
	if len(a.Skipped) > 0 {
		skipped := slices.Sorted(maps.Keys(a.Skipped))
		notes = append(notes, "`ext_pillar` data was not compared: skipped "+quoted(skipped))
	}
	if len(a.Tried) > 0 {
		notes = append(notes, "The pillar includes each `ext_pillar` that only reads the repository: "+quoted(a.Tried))
	}
	for _, name := range a.Unanswered {
		notes = append(notes,
			"`"+name+"` cannot be answered away from the fleet, so what comes from it is a placeholder.")
	}
	if a.Untraced != "" {
		notes = append(notes, fmt.Sprintf(
			"The pillar %s, so it is rendered for every change, and may differ from the master's.", a.Untraced))
	}
	return notes
}

func quoted(names []string) string { return "`" + strings.Join(names, "`, `") + "`" }
