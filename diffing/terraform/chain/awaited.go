package chain

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/diffing/terraform/planitem"
	"fleetdiff/diffing/terraform/source"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/git"
	"fleetdiff/internal/value"
)

// Finish adds to a plan what follows from the outputs that it was given, and what it offers in turn.
// document is the plan's JSON, and state the address of its state.
func (g *Given) Finish(plan *engine.Snapshot, document []byte, state string) error {
	awaited := map[string]engine.Awaited{}
	for _, one := range g.all() {
		if one.Unknown == "" {
			continue
		}
		found, isRead := g.await(one, plan.Items)
		if isRead && one.Invented && plan.Failed() {
			return errors.New(found.String() + " It does not plan with a stand-in; apply `" + one.target + "` first.")
		}
		if isRead {
			awaited[found.ID] = found
		}
	}
	if plan.Failed() {
		return nil
	}
	for _, id := range slices.Sorted(maps.Keys(awaited)) {
		plan.Plan.Awaited = append(plan.Plan.Awaited, awaited[id])
	}
	g.root.Tracer().Identify(plan, func(use source.Use) (ids []string) {
		for _, one := range g.readBy(use) {
			ids = append(ids, one.Unknown, string(one.Value))
		}
		return ids
	})
	if len(awaited) > 0 {
		showUnknown(plan.Items)
	}
	own := Export{State: state, Workspace: g.root.Workspace}
	if g.root.Unit != nil {
		own.Unit = g.root.Dir
	}
	return offer(own, plan, document)
}

// offer makes the plan's outputs its export. One that depends on an unknown output is unknown in turn.
func offer(own Export, plan *engine.Snapshot, document []byte) error {
	err := own.readOutputs(document, func(name string) string {
		id := plan.Plan.Expression(planitem.OutputPrefix+name, nil)
		return digest.Of(id.Own, id.Sources)
	})
	for name, one := range own.Outputs {
		for _, awaited := range plan.Plan.Awaited {
			if len(awaited.Dependents) == 0 || slices.Contains(awaited.Dependents, planitem.OutputPrefix+name) {
				one.Unknown = digest.Of(one.Unknown, awaited.ID)
				one.Invented = one.Invented || strings.Contains(string(one.Value), placeholder)
			}
		}
		own.Outputs[name] = one
	}
	plan.Exports = func(string) []byte { return Encode(own) }
	return err
}

func showUnknown(items []engine.Item) {
	for i, item := range items {
		items[i].Value = value.Rewrite(item.Value, func(v *value.Value) *value.Value {
			if v.Kind == value.String && strings.Contains(v.Text, placeholder) {
				return value.NotKnown
			}
			return v
		})
	}
}

// await works out what of the root depends on an output that is unknown, and reports whether anything does.
func (g *Given) await(one givenOutput, items []engine.Item) (_ engine.Awaited, isRead bool) {
	awaited := engine.Awaited{Target: one.target, Output: one.name, ID: digest.Of(one.target, one.name, one.Unknown)}
	variables := g.inputsFrom(one)
	anything := variables[""] || len(variables) > 0 && g.root.Unit.Module == ""
	if !anything {
		isAwaited := func(read givenOutput) bool { return read.target == one.target && read.name == one.name }
		awaited.Dependents = g.root.Tracer().Dependents(func(use source.Use) bool {
			return variables[use.Variable] || slices.ContainsFunc(g.readBy(use), isAwaited)
		})
	}
	awaited.OnlyNew = !slices.ContainsFunc(items, func(item engine.Item) bool {
		address := strings.Join(planitem.AddressNames(item.Address), ".")
		return item.Planned.Subject == engine.Object && item.Planned.Action != report.Create &&
			(anything || slices.ContainsFunc(awaited.Dependents, func(dependent string) bool {
				return strings.HasPrefix(address+".", dependent+".") || strings.Contains("."+dependent, ".provider.")
			}))
	})
	return awaited, anything || len(awaited.Dependents) > 0
}

// inputsFrom returns the inputs of a unit that are made from an output. The empty name stands for anything.
func (g *Given) inputsFrom(one givenOutput) map[string]bool {
	inputs := map[string]bool{}
	for dir, offer := range g.Units {
		if offer.Target != one.target {
			continue
		}
		for _, dependency := range g.root.Unit.Dependencies {
			for _, use := range g.root.Unit.Uses {
				// The outputs of a stack are named after its units.
				takes := use.Output == "" || use.Output == one.name || dir != dependency.Dir
				names := use.Dependency == "" || use.Dependency == dependency.Name
				if takes && names && git.Within(dependency.Dir, dir) {
					inputs[use.Input] = true
				}
			}
		}
	}
	return inputs
}
