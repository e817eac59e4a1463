package chain

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/terraform/source"
	"fleetdiff/diffing/terraform/terragrunt"
)

// Given holds the outputs of other roots that a plan gets in place of those in their states.
type Given struct {
	// States are by the data source that may read them, and Units by their folder.
	States map[source.StateReader][]Export
	Units  map[string]Export

	root *source.Root
}

// NewGiven returns an empty one for a root.
func NewGiven(r *source.Root) *Given {
	return &Given{States: map[source.StateReader][]Export{}, Units: map[string]Export{}, root: r}
}

// Ask adds the answer to a question, and reports whether there was any.
func (g *Given) Ask(ctx context.Context, ask engine.Ask, q Question) (bool, error) {
	answer, err := ask(ctx, q.String())
	if err != nil || len(answer.Data) == 0 {
		return false, err
	}
	var offers []Export
	if err := json.Unmarshal(answer.Data, &offers); err != nil {
		return false, err
	}
	if q.Unit == "" {
		g.States[q.reader] = offers
		return true, checkDistinct(offers)
	}
	for _, offer := range offers {
		g.Units[offer.Unit] = withMocks(offer, g.root.Unit)
	}
	return true, nil
}

// checkDistinct refuses two roots with one address and other outputs, as on two servers whose buckets have one name.
func checkDistinct(offers []Export) error {
	first := map[string]Export{}
	for _, offer := range offers {
		other, taken := first[offer.State]
		if taken && !bytes.Equal(Encode(other.Outputs), Encode(offer.Outputs)) {
			return fmt.Errorf("the outputs of `%s` and `%s` change, and their states have the same address, "+
				"so fleetdiff cannot tell which of them this root reads", other.Target, offer.Target)
		}
		first[offer.State] = offer
	}
	return nil
}

// withMocks prefers the site's own stand-ins to a placeholder, which may have the wrong form.
func withMocks(offer Export, reader *terragrunt.Unit) Export {
	for _, dependency := range reader.Dependencies {
		for name, mock := range dependency.Mocks {
			one := offer.Outputs[name]
			if dependency.Dir != offer.Unit || !one.Invented || !mock.IsWhollyKnown() {
				continue
			}
			if data, err := (ctyjson.SimpleJSONValue{Value: mock}).MarshalJSON(); err == nil {
				one.Value, one.Type = data, nil
				offer.Outputs[name] = one.typed()
			}
		}
	}
	return offer
}

// A givenOutput is one output of another root.
type givenOutput struct {
	Output
	target, name string
}

// outputsOf returns the outputs of some roots that have the wanted name, or all if that is empty.
func outputsOf(offers []Export, wanted string) (found []givenOutput) {
	for _, offer := range offers {
		for _, name := range slices.Sorted(maps.Keys(offer.Outputs)) {
			if wanted == "" || wanted == name {
				found = append(found, givenOutput{offer.Outputs[name], offer.Target, name})
			}
		}
	}
	return found
}

// all returns every output that is given, some perhaps twice.
func (g *Given) all() []givenOutput {
	offers := slices.Concat(slices.Collect(maps.Values(g.States))...)
	return outputsOf(slices.AppendSeq(offers, maps.Values(g.Units)), "")
}

// readBy returns the given outputs that a use may take.
func (g *Given) readBy(use source.Use) []givenOutput {
	return outputsOf(g.States[use.Reader], use.Output)
}

// Secrets returns the strings of the sensitive outputs, which their readers' plans do not mark.
func (g *Given) Secrets() (found []string) {
	for _, one := range g.all() {
		if one.Sensitive {
			found = append(found, one.Strings()...)
		}
	}
	return found
}
