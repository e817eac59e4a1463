package source

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"fleetdiff/diffing/terraform/syntax"
)

// A Use is what one reference takes from outside a root's code: a variable of the root, or else an
// output that Reader reads. An empty Output stands for all.
type Use struct {
	Variable string
	Reader   StateReader
	Output   string
}

func (f *frame) useIn(reference hcl.Traversal) Use {
	if f.parent == nil && reference.RootName() == "var" {
		return Use{Variable: syntax.StepName(reference[1])}
	}
	name, output := stateOutput(reference)
	return Use{Reader: StateReader{f.module, name}, Output: output}
}

// Dependents returns the resources, remote modules, providers and outputs that lead to a wanted use.
func (t *Tracer) Dependents(wanted func(Use) bool) (addresses []string) {
	for f := range t.frames() {
		for name := range f.declared {
			kind, label, _ := strings.Cut(name, ".")
			if slices.Contains([]string{"var", "local", "data", "ephemeral", "check"}, kind) ||
				kind == "output" && f.parent != nil || kind == "module" && t.enter(f, label) != nil {
				continue
			}
			walk, found := t.newTrace(), false
			walk.onReference = func(f *frame, reference hcl.Traversal) bool {
				found = found || wanted(f.useIn(reference))
				return !found
			}
			walk.resource(t.top(), strings.Split(f.address(name), "."), nil)
			if found {
				addresses = append(addresses, f.address(name))
			}
		}
	}
	slices.Sort(addresses)
	return addresses
}
