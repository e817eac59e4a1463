// Package terraform plans Terraform and OpenTofu roots and Terragrunt units, and judges plans made elsewhere.
//
// Package source tells from the code what a root reads, runner plans it, chain hands its outputs to other roots, and
// planfile reads the plan. Snapshots hold secrets, and are never cached, since they depend on live state.
package terraform

import (
	"cmp"
	"context"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/terraform/chain"
	"fleetdiff/diffing/terraform/runner"
	"fleetdiff/diffing/terraform/source"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
)

var info = engine.Info{Name: "terraform", Noun: "root", Unit: "resource", Plans: true, Topics: []string{chain.Topic}}

// An Engine plans the roots of one repository.
type Engine struct {
	loader   *source.Loader
	runner   *runner.Runner
	hasUnits bool
	opened   memo.Map[*git.Tree, opened]
}

type opened struct {
	*evaluator
	err error
}

// Find returns the engine if any tree has a root module. The first tree is the trusted one.
func Find(setup *engine.Setup, trees ...*git.Tree) ([]engine.Engine, error) {
	e, err := find(setup, trees)
	if e == nil {
		return nil, err
	}
	return []engine.Engine{e}, nil
}

func find(setup *engine.Setup, trees []*git.Tree) (*Engine, error) {
	settings := *cmp.Or(setup.Settings.Terraform, &config.Terraform{})
	e := &Engine{
		loader: &source.Loader{Settings: settings, Inert: setup.Settings.Inert, Grants: setup.Grants},
		runner: runner.New(setup.Grants, settings),
	}
	for _, tree := range trees {
		found, err := e.open(tree, trees[0])
		if err != nil {
			return nil, err
		}
		for _, r := range found.code.Roots {
			e.hasUnits = e.hasUnits || r.Unit != nil
		}
		if len(found.code.Roots) > 0 || len(settings.Roots) > 0 {
			return e, nil
		}
	}
	return nil, nil
}

// Info describes the engine. Two plans of one root would wait for each other's lock.
func (e *Engine) Info() engine.Info {
	own := info
	own.BothAtOnce = !e.loader.Settings.Lock
	return own
}

// Open parses the tree's code.
func (e *Engine) Open(_ context.Context, tree, trusted *git.Tree) (engine.Evaluator, error) {
	found, err := e.open(tree, trusted)
	if err != nil {
		return nil, err
	}
	return found, nil
}

func (e *Engine) open(tree, trusted *git.Tree) (*evaluator, error) {
	result := e.opened.Get(tree, func() opened {
		var base *source.Codebase
		if tree != trusted {
			found, err := e.open(trusted, trusted)
			if err != nil {
				return opened{err: err}
			}
			base = found.code
		}
		code, err := e.loader.Load(tree, base)
		if err != nil {
			return opened{err: err}
		}
		return opened{evaluator: &evaluator{
			runner: e.runner, code: code, trusted: cmp.Or(base, code), checkouts: &runner.Checkouts{Tree: tree},
		}}
	})
	return result.evaluator, result.err
}

// Check starts the programs as a plan would, and returns their names and versions.
func (e *Engine) Check(ctx context.Context) (string, error) { return e.runner.Check(ctx, e.hasUnits) }

// Close removes the checkouts of all trees.
func (e *Engine) Close() error { return e.runner.Close() }
