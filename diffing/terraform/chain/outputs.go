// Package chain hands the outputs that a change gives one root to the roots that read them.
package chain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"fleetdiff/diffing/terraform/planitem"
	"fleetdiff/internal/value"
)

// Topic is what roots offer each other: their outputs as they would be once applied.
const Topic = "outputs"

// An Export is one root's outputs, with the ways to reach them.
type Export struct {
	// Target is filled in by Answer.
	Target string `json:",omitzero"`
	// State is the address of its state. Unit is its folder, if Terragrunt plans it.
	State, Unit, Workspace string
	Outputs                map[string]Output
	// Dropped are the outputs that its state has now, and will lose.
	Dropped []string `json:",omitempty"`
}

// An Output has the form that states and `output -json` give it, and what a plan cannot tell of it.
type Output struct {
	Value     jsontext.Value `json:"value"`
	Type      jsontext.Value `json:"type"`
	Sensitive bool           `json:"sensitive"`
	// Unknown, if set, is an id of the code that it comes from. Value is then a stand-in: what the state
	// has now, or with Invented a placeholder.
	Unknown  string `json:"unknown,omitzero"`
	Invented bool   `json:"invented,omitzero"`
}

// placeholder stands for a value that has never been known.
const placeholder = "(known after apply)"

// readOutputs reads those of plan JSON. The ones that are unknown get the id that identify gives.
func (offer *Export) readOutputs(plan []byte, identify func(name string) string) error {
	var parsed struct {
		Planned struct {
			Outputs map[string]Output `json:"outputs"`
		} `json:"planned_values"`
		Changes map[string]struct {
			Before  jsontext.Value `json:"before"`
			After   jsontext.Value `json:"after"`
			Unknown jsontext.Value `json:"after_unknown"`
		} `json:"output_changes"`
	}
	if err := json.Unmarshal(plan, &parsed); err != nil {
		return fmt.Errorf("reading the plan's outputs: %w", err)
	}
	offer.Outputs = map[string]Output{}
	for name, one := range parsed.Planned.Outputs {
		if one.Value == nil {
			change := parsed.Changes[name]
			// Each was checked when the plan was read, and one that is absent is nil.
			before, _ := value.FromJSON(change.Before)
			after, _ := value.FromJSON(change.After)
			marks, _ := value.FromJSON(change.Unknown)
			one.Value, one.Type = one.standIn(before, after, marks).AppendJSON(nil), nil
			one.Unknown = identify(name)
		}
		if one.Value.Kind() != 'n' { // a state does not keep an output that is null
			offer.Outputs[name] = one.typed()
		}
	}
	for _, name := range slices.Sorted(maps.Keys(parsed.Changes)) {
		if _, kept := offer.Outputs[name]; !kept && parsed.Changes[name].Before.Kind() != 'n' {
			offer.Dropped = append(offer.Dropped, name)
		}
	}
	return nil
}

// standIn fills the parts of after that marks calls unknown.
func (o *Output) standIn(before, after, marks *value.Value) *value.Value {
	switch {
	case marks == value.True && before != nil && before.Kind != value.Null:
		return before
	case marks == value.True:
		o.Invented = true
		return value.NewString(placeholder)
	case marks.Is(value.Map) && (after == nil || after.Is(value.Map)):
		members := maps.Collect(after.Entries())
		for key, mark := range marks.Entries() {
			members[key] = o.standIn(before.Get(key), members[key], mark)
		}
		return value.NewMap(members)
	case marks.Is(value.List) && after.Is(value.List):
		elements := slices.Clone(after.Items)
		for i := range min(len(elements), len(marks.Items)) {
			var old *value.Value
			if i < len(before.Elements()) {
				old = before.Items[i]
			}
			elements[i] = o.standIn(old, elements[i], marks.Items[i])
		}
		return value.NewList(elements...)
	}
	return cmp.Or(after, value.Nil)
}

// typed gives an output the type that its value implies, unless the plan says which it has.
func (o Output) typed() Output {
	if o.Type == nil {
		implied, _ := ctyjson.ImpliedType(o.Value) // any JSON implies one
		o.Type, _ = ctyjson.MarshalType(implied)
	}
	return o
}

// Strings returns those of the value that could be secrets.
func (o Output) Strings() []string {
	parsed, _ := value.FromJSON(o.Value)
	return slices.DeleteFunc(planitem.SecretsIn(parsed), func(text string) bool { return text == placeholder })
}
