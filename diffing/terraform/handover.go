package terraform

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/git"
)

// withRepository holds plans that were made elsewhere against the roots of the
// repository, if there is one: a root that the change touches needs a plan.
func withRepository(saved engine.Finder, plans []string) engine.Finder {
	return func(setup *engine.Setup, trees ...*git.Tree) ([]engine.Engine, error) {
		engines, err := saved(setup, trees...)
		if err != nil || slices.Contains(setup.Settings.Disable, info.Name) {
			return engines, err
		}
		repository, err := find(setup, trees)
		if repository == nil {
			return engines, err
		}
		var roots []string
		for _, tree := range trees {
			opened, err := repository.open(tree, trees[0])
			if err != nil {
				return engines, err
			}
			roots = slices.AppendSeq(roots, maps.Keys(opened.code.Roots))
		}
		slices.Sort(roots)
		return []engine.Engine{&handedOver{engines[0], repository, matchRoots(plans, slices.Compact(roots))}}, nil
	}
}

// separators are what jobs put in place of slashes when they name a file after a root.
var separators = strings.NewReplacer("-", "/", "_", "/", ":", "/", ".", "/")

// matchRoots returns the root of each plan whose name tells it.
func matchRoots(plans, roots []string) map[string]string {
	if len(plans) == 1 && len(roots) == 1 {
		return map[string]string{plans[0]: roots[0]}
	}
	rootOf := map[string]string{}
	for _, plan := range plans {
		own := "/" + separators.Replace(plan)
		matches := slices.DeleteFunc(slices.Clone(roots), func(root string) bool {
			other := "/" + separators.Replace(root)
			return !strings.HasSuffix(own, other) && !strings.HasSuffix(other, own)
		})
		if slices.Contains(roots, plan) {
			rootOf[plan] = plan
		} else if len(matches) == 1 {
			rootOf[plan] = matches[0]
		}
	}
	return rootOf
}

// handedOver is the engine of saved plans, beside the repository's own.
type handedOver struct {
	engine.Engine
	repository *Engine
	rootOf     map[string]string
}

func (h *handedOver) Open(ctx context.Context, tree, trusted *git.Tree) (engine.Evaluator, error) {
	plans, err := h.Engine.Open(ctx, tree, trusted)
	code, codeErr := h.repository.open(tree, trusted)
	if err := cmp.Or(err, codeErr); err != nil {
		return nil, err
	}
	return &handedOverTree{evaluator: code, plans: plans, rootOf: h.rootOf}, nil
}

type handedOverTree struct {
	*evaluator
	plans  engine.Evaluator
	rootOf map[string]string
}

func (h *handedOverTree) Targets(ctx context.Context) ([]engine.Target, error) {
	targets, err := h.plans.Targets(ctx)
	unplanned := maps.Clone(h.code.Roots)
	for _, root := range h.rootOf {
		delete(unplanned, root)
	}
	for name, r := range unplanned {
		inputs, err := r.InputsElsewhere()
		if err != nil {
			return nil, err
		}
		var gaps []engine.Gap
		for _, input := range inputs {
			gaps = append(gaps, engine.Gap{Through: input,
				Message: "No plan of this root was handed over; give one, named as in `--plan ROOT=FILE`."})
		}
		targets = append(targets, engine.Target{Name: name, Kind: path.Dir(r.Dir), Unevaluable: true,
			Source: func(string) (engine.Source, error) { return engine.Source{Gaps: gaps}, nil }})
	}
	return targets, err
}

func (h *handedOverTree) Evaluate(ctx context.Context, request engine.Request) (*engine.Snapshot, error) {
	snapshot, err := h.plans.Evaluate(ctx, request)
	if err != nil {
		return nil, err
	}
	r := h.code.Roots[h.rootOf[request.Target]]
	if r == nil {
		snapshot.Inputs = []engine.Input{{Kind: engine.Everything, Maybe: true}}
		return snapshot, nil
	}
	inputs, err := r.Inputs()
	snapshot.Inputs = append(inputs, r.UnlistedVariables())
	return snapshot, err
}
