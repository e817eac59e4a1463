package salt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/salt/grains"
	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
	"fleetdiff/internal/scratch"
	"fleetdiff/internal/worker"
)

// An evaluator is one tree, with its minions and workers.
type evaluator struct {
	*Engine
	tree, trusted *git.Tree
	// nodes is the inventory at this tree, if there is one.
	nodes     engine.Evaluator
	minions   func() (map[string]*grains.Minion, error)
	minionsIn func(*git.Tree) (map[string]*grains.Minion, error)
	workers   memo.Once[*worker.Pool]
	dir       string

	// firstQuestions holds what each minion asks the mine before it has any answer.
	firstQuestions memo.Map[string, *atomic.Pointer[[]string]]
	// offered holds the offerings of the mine's topic, by its id.
	offered memo.Map[string, map[string]offering]
}

// findMinions takes a minion's grains from the trusted tree, and only a new
// minion's from the change, which therefore cannot drop or disguise one.
func (e *evaluator) findMinions(ctx context.Context) (map[string]*grains.Minion, error) {
	known, err := e.minionsIn(e.trusted)
	proposed, proposedErr := e.minionsIn(e.tree)
	if err := cmp.Or(err, proposedErr); err != nil {
		return nil, err
	}
	all := maps.Clone(proposed)
	maps.Copy(all, known)
	if e.nodes != nil {
		return e.withNodes(ctx, all)
	}
	grains.Lend(all, grains.NamedByChange(e.tree, e.trusted))
	return all, nil
}

func (e *evaluator) Targets(context.Context) ([]engine.Target, error) {
	minions, err := e.minions()
	targets := make([]engine.Target, 0, len(minions))
	for name := range minions {
		targets = append(targets, engine.Target{Name: name})
	}
	return targets, err
}

func (e *evaluator) Evaluate(ctx context.Context, asked engine.Request) (*engine.Snapshot, error) {
	minions, err := e.minions()
	if engine.IsProblem(err) { // of the inventory's own files, which then gives it for every node
		return e.nodes.Evaluate(ctx, asked)
	} else if err != nil {
		return nil, err
	}
	m := minions[asked.Target]
	if m == nil {
		return nil, fmt.Errorf("no grains are saved for %s", asked.Target)
	}
	if !m.IsNode {
		return e.evaluateMinion(ctx, m, asked, nil)
	}
	node, err := e.nodes.Evaluate(ctx, engine.Request{Target: m.Name, Ask: asked.Ask})
	if err != nil || node.Failed() {
		return node, err
	}
	snapshot, err := e.evaluateMinion(ctx, m, asked, node)
	if err == nil {
		addNode(snapshot, node)
	}
	return snapshot, err
}

// evaluateMinion renders a minion. node is what the inventory gives it, or nil.
func (e *evaluator) evaluateMinion(
	ctx context.Context, m *grains.Minion, asked engine.Request, node *engine.Snapshot,
) (_ *engine.Snapshot, err error) {
	own := []engine.Input{{Kind: toolsInput}, {Kind: repositoriesInput}, {Kind: grainsInput, Key: m.Name}}
	line := asked.Saved
	var result *answer
	if line != nil {
		result, err = readAnswer(line)
	} else {
		id, saved, problem := m.Grains()
		if problem != nil {
			return &engine.Snapshot{Problems: []engine.Problem{*problem}, Inputs: own}, nil
		}
		r := request{Minion: id, Grains: saved.AppendJSON(nil), LacksGrains: m.Digest == "", Afresh: asked.Fresh}
		if node != nil {
			askWithNode(&r, node)
		}
		line, result, err = e.renderWithMine(ctx, r, asked.Ask)
	}
	if err != nil {
		return nil, err
	}
	snapshot, err := e.snapshot(m, result)
	if err != nil {
		return nil, err
	}
	snapshot.Saved = line
	if m.Lender != "" {
		snapshot.Notes = append(snapshot.Notes,
			"These hosts have no grains yet, and were rendered with those of `"+m.Lender+"`.")
	}
	if asked.Saved == nil {
		snapshot.Inputs = append(own, result.inputs(e.tree)...)
	}
	return snapshot, nil
}

func (e *evaluator) Close() error {
	if pool := e.workers.Settle(); pool != nil {
		pool.Close()
	}
	if e.nodes == nil {
		return scratch.Remove(e.dir)
	}
	return errors.Join(e.nodes.Close(), scratch.Remove(e.dir))
}
