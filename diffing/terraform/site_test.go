package terraform_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/diffing/terraform"
	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
	"fleetdiff/internal/testkit/generate"
	"fleetdiff/internal/testkit/testenv"
)

func TestSelectionMissesNoUnit(t *testing.T) {
	units, edits := testenv.Size(2, 50), testenv.Size(1, 30)
	site := generate.TerragruntSite(units)
	job, repo, mains := usingTerragrunt(t), testenv.NewRepo(t, site), &memo.Map[string, *engine.Snapshot]{}
	for n := range edits {
		edit := generate.TerragruntEdit(site, n)
		testenv.Branch(t, repo, "change", edit)
		var results [2]*report.Report
		for i := range results {
			own := job
			own.Base, own.Head = testenv.Trees(t, repo, "main", "change")
			own.All = i == 1
			var err error
			if results[i], err = diffing.Run(t.Context(), &own, planningMainOnce(mains)); err != nil {
				t.Fatal(err)
			}
			same(t, "failures", results[i].Failures, []report.Failure{})
		}
		name, selected, all := fmt.Sprint(slices.Collect(maps.Keys(edit))), results[0], results[1]
		same(t, name+" planned with --all", len(states(all)), units)
		same(t, name+" edits", outline(selected), outline(all))
		same(t, name+" actions", caused(selected), caused(all))
		same(t, name+" verdict", selected.Verdict, all.Verdict)
		same(t, name+" changes something", len(all.Edits) > 0, edit["README.md"] == "")
		t.Logf("%s: %d units planned, %d resources change", name, len(states(selected)), len(caused(all)))
	}
}

// planningMainOnce finds the engine, and keeps the plans of main from run to run, since the site's states stay.
func planningMainOnce(plans *memo.Map[string, *engine.Snapshot]) engine.Finder {
	return func(setup *engine.Setup, trees ...*git.Tree) ([]engine.Engine, error) {
		engines, err := terraform.Find(setup, trees...)
		return []engine.Engine{keepingEngine{engines[0], plans}}, err
	}
}

type keepingEngine struct {
	engine.Engine
	plans *memo.Map[string, *engine.Snapshot]
}

func (k keepingEngine) Open(ctx context.Context, tree, trusted *git.Tree) (engine.Evaluator, error) {
	evaluator, err := k.Engine.Open(ctx, tree, trusted)
	if err != nil || tree != trusted {
		return evaluator, err
	}
	return keepingEvaluator{evaluator, k.plans}, nil
}

type keepingEvaluator struct {
	engine.Evaluator
	plans *memo.Map[string, *engine.Snapshot]
}

func (k keepingEvaluator) Evaluate(ctx context.Context, request engine.Request) (_ *engine.Snapshot, err error) {
	targets, _ := k.Targets(ctx)
	source, _ := targets[slices.IndexFunc(targets,
		func(t engine.Target) bool { return t.Name == request.Target })].Source(request.Target)
	key := request.Target
	for _, question := range source.Questions {
		answer, _ := request.Ask(ctx, question)
		key += string(answer.Data)
	}
	return k.plans.Get(key, func() (snapshot *engine.Snapshot) {
		snapshot, err = k.Evaluator.Evaluate(ctx, request)
		return snapshot
	}), err
}
