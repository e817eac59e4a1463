package puppet

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
)

// An evaluator compiles the hosts of one tree.
type evaluator struct {
	*Engine
	tree, trusted *git.Tree
	layout        func() *layout
	fleet         memo.Once[map[string]*host]
	started       memo.Once[*compiler]
	classified    memo.Map[string, classified]
}

func (e *evaluator) Targets(ctx context.Context) ([]engine.Target, error) {
	hosts, err := e.hosts(ctx)
	targets := make([]engine.Target, 0, len(hosts))
	for name := range hosts {
		targets = append(targets, engine.Target{Name: name})
	}
	return targets, err
}

func (e *evaluator) Evaluate(ctx context.Context, asked engine.Request) (*engine.Snapshot, error) {
	if asked.Saved != nil {
		compiled := &result{}
		if err := json.Unmarshal(asked.Saved, compiled); err != nil {
			return nil, err
		}
		return e.snapshot(compiled)
	}
	compiled, used, err := e.compile(ctx, asked.Target)
	if err != nil {
		return nil, err
	}
	snapshot, err := e.snapshot(compiled)
	if err != nil {
		return nil, err
	}
	snapshot.Inputs, snapshot.Untraced = e.inputs(asked.Target, used), e.untraced(used)
	if e.tree == e.trusted && !asked.Fresh {
		snapshot.Saved, _ = json.Marshal(compiled) // without it, the host is compiled again
	}
	return snapshot, nil
}

func (e *evaluator) compile(ctx context.Context, name string) (*result, *uses, error) {
	hosts, err := e.hosts(ctx)
	if err != nil {
		return nil, nil, err
	}
	h := hosts[name]
	if h == nil {
		return nil, nil, fmt.Errorf("there are no facts for %s", name)
	}
	compiler, err := e.compiler(ctx)
	if err != nil {
		return nil, nil, err
	}
	facts, err := h.facts()
	if err != nil {
		return nil, nil, fmt.Errorf("the facts of %s cannot be read: %w", name, err)
	}
	answer, err := e.classify(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	return compiler.compile(ctx, request{name, string(facts), answer})
}

func (e *evaluator) compiler(ctx context.Context) (*compiler, error) {
	return e.started.Get(func() (*compiler, error) {
		made, err := newCheckout(ctx, &e.workspace, &e.settings, e.tree)
		if err != nil {
			return nil, err
		}
		compiler := newCompiler(made, e.setup.Workers)
		compiler.lacksModules, err = e.installModules(ctx, made)
		return compiler, err
	})
}

func (e *evaluator) Close() error {
	if compiler := e.started.Settle(); compiler != nil {
		compiler.warm.Close()
	}
	return nil
}
