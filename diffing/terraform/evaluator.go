package terraform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/terraform/chain"
	"fleetdiff/diffing/terraform/runner"
	"fleetdiff/diffing/terraform/source"
)

const unlistedAdvice = "fleetdiff cannot list this stack's units, since its file does not parse, comes from another " +
	"repository, includes others or has a path that only Terragrunt can tell; " +
	"hand their plans to `fleetdiff ci`, or put the stack under `terraform.exclude`"

// An evaluator plans the roots of one tree. A root's inputs are worked out from its code.
type evaluator struct {
	runner        *runner.Runner
	code, trusted *source.Codebase
	checkouts     *runner.Checkouts
}

func (e *evaluator) Close() error { return nil }

func (e *evaluator) Targets(context.Context) ([]engine.Target, error) {
	targets := e.code.Placeholders()
	for name, r := range e.code.Roots {
		targets = append(targets,
			engine.Target{Name: name, Kind: path.Dir(r.Dir), Cost: float64(r.Size()), Source: e.source})
	}
	return targets, nil
}

func (e *evaluator) source(name string) (engine.Source, error) {
	r := e.code.Roots[name]
	inputs, err := r.Inputs()
	found := engine.Source{Inputs: inputs, Gaps: r.Gaps(), Exports: true}
	for _, q := range chain.Questions(e.code, r) {
		found.Questions = append(found.Questions, q.String())
	}
	return found, err
}

func (e *evaluator) Read(_ context.Context, in engine.Input) ([]engine.Part, error) {
	return e.code.Read(in)
}

func (e *evaluator) Answer(_ context.Context, question string, fleet engine.Fleet) (engine.Answer, error) {
	return chain.Answer(question, fleet)
}

func (e *evaluator) Evaluate(ctx context.Context, request engine.Request) (*engine.Snapshot, error) {
	r := e.code.Roots[request.Target]
	if r == nil {
		return nil, fmt.Errorf("there is no root `%s`", request.Target)
	}
	if r.Unit != nil && r.Unit.Unlisted {
		return nil, errors.New(unlistedAdvice)
	}
	inputs, err := r.Inputs()
	if err != nil {
		return nil, err
	}
	program, note, err := e.runner.Choose(ctx, r, e.trusted.Roots[r.Name])
	if err != nil {
		return nil, err
	}
	job := &runner.Job{Root: r, Program: program, Checkouts: e.checkouts, Base: e.trusted.Tree,
		Trusted: e.code == e.trusted, Given: chain.NewGiven(r)}
	plan, err := e.planAsIfApplied(ctx, job, request.Ask)
	snapshot, err := hideSensitive(r, plan.Snapshot, err, unmarkedSecrets(plan, job)...)
	if err != nil {
		return nil, err
	}
	if note != "" {
		snapshot.Notes = append(snapshot.Notes, note)
	}
	tracer := r.Tracer()
	snapshot.Inputs, snapshot.Gaps, snapshot.Origins = inputs, r.Gaps(), tracer.OriginsIn(snapshot)
	snapshot.Problems = tracer.Explain(snapshot.Problems)
	tracer.PlaceChecks(snapshot.Warnings)
	return snapshot, job.Given.Finish(snapshot, plan.JSON, plan.State)
}

// planAsIfApplied plans a root with the outputs that the roots which it reads will have.
func (e *evaluator) planAsIfApplied(ctx context.Context, job *runner.Job, ask engine.Ask) (runner.Plan, error) {
	guessed := false
	for _, q := range chain.Questions(e.code, job.Root) {
		if q.Guess {
			guessed = true
		} else if _, err := job.Given.Ask(ctx, ask, q); err != nil {
			return runner.Plan{}, err
		}
	}
	for {
		plan, err := e.runner.Plan(ctx, job)
		// Terragrunt may have read more than the code shows: also the dependencies of a dependency.
		again := false
		for _, dir := range slices.Sorted(maps.Keys(plan.Fetched)) {
			if _, has := job.Given.Units[dir]; has || !guessed && err == nil && !plan.Failed() {
				continue
			}
			answered, err := job.Given.Ask(ctx, ask, chain.UnitQuestion(job.Root, dir))
			if err != nil {
				return runner.Plan{}, err
			}
			again = again || answered
		}
		if !again {
			return plan, cmp.Or(err, e.checkGiven(job, plan))
		}
	}
}

// checkGiven refuses a plan that may have read a dependency's live outputs where it should have had the given ones.
func (e *evaluator) checkGiven(job *runner.Job, plan runner.Plan) error {
	for dir := range plan.Fetched {
		if len(job.Given.Units) > 0 && e.code.Units[dir] == nil {
			return errors.New("the outputs of a dependency change, but its `download_dir` " +
				"keeps fleetdiff from planning with the new ones; apply that unit first")
		}
	}
	return nil
}
