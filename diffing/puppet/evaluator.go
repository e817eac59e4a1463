package puppet

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/puppet/query"
	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
)

// An evaluator compiles the hosts of one tree.
type evaluator struct {
	*Engine
	tree, trusted *git.Tree
	fleet         memo.Once[map[string]*host]
	queried       memo.Once[[]query.Host]
	started       memo.Once[*compiler]
}

func (e *evaluator) layout() *layout { return e.layoutOf(e.tree) }

func (e *evaluator) Targets(ctx context.Context) ([]engine.Target, error) {
	hosts, err := e.hosts(ctx)
	targets := make([]engine.Target, 0, len(hosts))
	for name, h := range hosts {
		if !h.dismantled {
			targets = append(targets, engine.Target{Name: name})
		}
	}
	_, patterns := e.newNodes(ctx)
	for pattern, file := range patterns {
		targets = append(targets, unmatchedPattern(pattern, file))
	}
	return targets, err
}

func (e *evaluator) Evaluate(ctx context.Context, asked engine.Request) (*engine.Snapshot, error) {
	hosts, err := e.hosts(ctx)
	if err != nil {
		return nil, err
	}
	h := hosts[asked.Target]
	if h == nil {
		return nil, fmt.Errorf("there are no facts for %s", asked.Target)
	}
	if asked.Saved != nil {
		compiled := &result{}
		if err := json.Unmarshal(asked.Saved, compiled); err != nil {
			return nil, err
		}
		return e.snapshot(h, compiled)
	}
	compiled, used, err := e.compile(ctx, h, asked.Ask)
	if h.retired && errors.Is(err, errOwnENC) { // the change takes it out of the ENC's data too
		return &engine.Snapshot{Retired: true}, nil
	}
	if err != nil {
		return nil, err
	}
	snapshot, err := e.snapshot(h, compiled)
	if err != nil {
		return nil, err
	}
	if compiled.Elsewhere != "" {
		snapshot.Inputs = append([]engine.Input{{Kind: toolsInput}, e.factsInput(h, nil)}, e.encInputs(h.name)...)
	} else {
		snapshot.Inputs, snapshot.Untraced = e.inputs(h, used), e.untraced(used)
	}
	if h.lender != "" {
		snapshot.Notes = append(snapshot.Notes,
			"These hosts have no facts yet, and were compiled with those of `"+h.lender+"`.")
	}
	if h.retired {
		snapshot.Retired, snapshot.Exports, snapshot.Notes = true, nil, append(snapshot.Notes, retiredNote)
	}
	if e.tree == e.trusted && !asked.Fresh {
		snapshot.Saved, _ = json.Marshal(compiled) // without it, the host is compiled again
	}
	return snapshot, nil
}

func (e *evaluator) compile(ctx context.Context, h *host, ask engine.Ask) (*result, *trace, error) {
	answer, err := e.classify(ctx, h.name)
	if err != nil {
		return nil, nil, err
	}
	if other := environmentOf(answer); other != "" && other != e.settings.Environment {
		return &result{Elsewhere: other}, nil, nil
	}
	compiler, err := e.compiler(ctx)
	if err != nil {
		return nil, nil, err
	}
	facts, err := h.facts()
	if err != nil {
		return nil, nil, fmt.Errorf("the facts of %s cannot be read: %w", h.name, err)
	}
	asked := request{Host: h.name, Facts: string(facts), ENC: answer, Borrowed: h.lender != ""}
	return compiler.compile(ctx, asked, ask)
}

func (e *evaluator) compiler(ctx context.Context) (*compiler, error) {
	return e.started.Get(func() (*compiler, error) {
		made, err := newCheckout(ctx, &e.workspace, &e.settings, e.tree)
		if err != nil {
			return nil, err
		}
		compiler := newCompiler(made, e.setup.Workers, &e.resolver)
		compiler.lacksModules, err = e.installModules(ctx, made)
		return compiler, err
	})
}

func (e *evaluator) Close() error {
	if compiler := e.started.Settle(); compiler != nil {
		compiler.warm.Close()
		compiler.service.close()
	}
	return nil
}
