package chain

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/terraform/backend"
	"fleetdiff/diffing/terraform/source"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/git"
)

// A Question asks for the outputs of the roots that one root reads.
type Question struct {
	// Asker's own outputs are left out.
	Asker string
	// States are patterns of addresses, and Outputs the names that are wanted from those, or none for all.
	States  []string `json:",omitempty"`
	Outputs []string `json:",omitempty"`
	// Unit is the folder of a Terragrunt unit, or with Below one that holds several.
	Unit, Workspace string `json:",omitzero"`
	Below           bool   `json:",omitzero"`

	// Guess is set if only a plan shows whether the unit asks.
	Guess bool `json:"-"`
	// reader is the data source that asks.
	reader source.StateReader
}

// Questions returns what a root of some code may ask about others.
func Questions(code *source.Codebase, r *source.Root) (questions []Question) {
	for _, read := range r.Tracer().StateReads() {
		questions = append(questions,
			Question{Asker: r.Name, States: read.States, Outputs: read.Outputs, reader: read.Reader})
	}
	if r.Unit == nil {
		return questions
	}
	for _, dependency := range r.Unit.Dependencies {
		q := UnitQuestion(r, dependency.Dir)
		q.Below, q.Guess = dependency.Maybe || code.Units[dependency.Dir] == nil, dependency.Maybe
		questions = append(questions, q)
	}
	return questions
}

// UnitQuestion asks for the outputs of the unit in dir.
func UnitQuestion(asker *source.Root, dir string) Question {
	return Question{Asker: asker.Name, Unit: dir, Workspace: asker.Workspace}
}

func (q Question) String() string { return string(Encode(q)) }

// Encode returns the same JSON for the same plain data.
func Encode(plain any) []byte {
	data, _ := json.Marshal(plain, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // it has no odd types
	return data
}

func (q Question) wants(offer Export) bool {
	if q.Unit == "" {
		return slices.ContainsFunc(q.States, func(pattern string) bool { return backend.Matches(pattern, offer.State) })
	}
	return offer.Unit != "" && offer.Workspace == q.Workspace &&
		(offer.Unit == q.Unit || q.Below && git.Within(q.Unit, offer.Unit))
}

// Answer gives the wanted outputs of the roots whose outputs the change alters. It is empty if there are none.
func Answer(text string, fleet engine.Fleet) (engine.Answer, error) {
	var q Question
	if err := json.Unmarshal([]byte(text), &q); err != nil {
		return engine.Answer{}, err
	}
	var wanted []Export
	answer := engine.Answer{From: map[string]string{}}
	for _, offered := range fleet.Topic(Topic).Exports {
		var offer Export
		if err := json.Unmarshal(offered.Data, &offer); err != nil {
			return engine.Answer{}, err
		}
		if offer.Target = offered.Target; offer.Target == q.Asker || !q.wants(offer) {
			continue
		}
		unwanted := func(name string) bool { return len(q.Outputs) > 0 && !slices.Contains(q.Outputs, name) }
		maps.DeleteFunc(offer.Outputs, func(name string, _ Output) bool { return unwanted(name) })
		offer.Dropped = slices.DeleteFunc(offer.Dropped, unwanted)
		// A state that only fits a pattern, and never had what is wanted, is not the one that is read.
		if q.Unit == "" && !slices.Contains(q.States, offer.State) && len(offer.Outputs)+len(offer.Dropped) == 0 {
			continue
		}
		wanted, answer.From[offer.Target] = append(wanted, offer), digest.Of(string(Encode(offer)))
	}
	if len(wanted) > 0 {
		answer.Data = Encode(wanted)
	}
	return answer, nil
}
