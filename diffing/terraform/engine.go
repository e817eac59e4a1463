// Package terraform plans Terraform and OpenTofu roots, and reads plans made elsewhere.
//
// It never applies. Plans run in the sandbox, each in a copy of the code that
// no other plan is using. Snapshots hold secrets, and are never cached, since
// they depend on live state.
package terraform

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
)

var traits = engine.Info{Name: "terraform", Noun: "root", Unit: "resource", Plans: true}

type Engine struct {
	job      *diffing.Job
	settings config.Terraform
	code     [2]*codebase // by side
	roots    map[string]*root
	changes  []git.Change
	planner  *planner

	// slots bounds the plans that run at once.
	slots chan struct{}
	mu    sync.Mutex
	early map[string]*earlyPlan
	wait  sync.WaitGroup
}

// Open returns the engine if either tree has a root module.
func Open(job *diffing.Job) ([]diffing.Engine, error) {
	if job.Base == nil {
		return nil, nil
	}
	e := &Engine{job: job, settings: *cmp.Or(job.Settings.Terraform, &config.Terraform{}),
		slots: make(chan struct{}, job.Workers()), early: map[string]*earlyPlan{}}
	shared := &parser{sources: map[string]*source{}}
	for side := range e.code {
		var err error
		if e.code[side], err = loadCodebase(job.Tree(diffing.Side(side)), shared); err != nil {
			return nil, err
		}
	}
	if e.roots = findRoots(e.code[diffing.Base], e.code[diffing.Head], e.settings); len(e.roots) == 0 {
		return nil, nil
	}
	e.changes = git.Changes(job.Base, job.Head)
	if err := e.addStrayVariableFiles(); err != nil {
		return nil, err
	}
	e.planner = newPlanner(job, e.settings)
	return []diffing.Engine{e}, nil
}

func (e *Engine) Traits() engine.Info { return traits }

func (e *Engine) Evaluate(ctx context.Context, side diffing.Side, target string) (*engine.Snapshot, error) {
	r := e.roots[target]
	if r == nil {
		return nil, fmt.Errorf("there is no root `%s`", target)
	}
	if r.obstacle != nil {
		return nil, r.obstacle
	}
	if side == diffing.Head {
		if early := e.takeEarly(target); early != nil {
			defer context.AfterFunc(ctx, early.cancel)()
			<-early.done
			return early.snapshot, early.err
		}
	} else {
		side = diffing.Base
	}
	select {
	case e.slots <- struct{}{}:
		defer func() { <-e.slots }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if side == diffing.Base && r.inHead && !e.settings.Lock {
		e.startEarly(ctx, r)
	}
	return e.plan(ctx, side, r)
}

func (e *Engine) plan(ctx context.Context, side diffing.Side, r *root) (*engine.Snapshot, error) {
	// One program plans both sides, so that their differences are not the programs'.
	deciding := e.code[diffing.Base]
	if !r.inBase {
		deciding = e.code[diffing.Head]
	}
	program, err := findProgram(cmp.Or(e.settings.Program, deciding.preferredProgram(r)), e.settings.Program != "")
	if err != nil {
		return nil, err
	}
	snapshot, err := e.planner.plan(ctx, program, side, r)
	if err != nil {
		return nil, err
	}
	edited, _, err := e.editedInputs(r)
	if err != nil {
		return nil, err
	}
	trace := &tracer{code: e.code[side], root: r, edited: edited}
	snapshot.Origins = trace.origins
	snapshot.Problems = trace.explain(snapshot.Problems)
	return snapshot, nil
}

func (e *Engine) Close() error {
	e.mu.Lock()
	for _, early := range e.early {
		early.cancel()
	}
	e.mu.Unlock()
	e.wait.Wait()
	return e.planner.close()
}
