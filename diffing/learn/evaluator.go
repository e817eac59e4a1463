package learn

import (
	"context"
	"slices"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/git"
	"fleetdiff/internal/secrets"
)

// An Evaluator takes the secrets of the sources out of another's problems and errors.
type Evaluator struct {
	engine.Evaluator
	tree    *git.Tree
	sources *Sources
}

// Wrap is for an evaluator of tree.
func (s *Sources) Wrap(evaluator engine.Evaluator, tree *git.Tree) *Evaluator {
	return &Evaluator{Evaluator: evaluator, tree: tree, sources: s}
}

// Evaluate implements engine.Evaluator.
func (e *Evaluator) Evaluate(ctx context.Context, request engine.Request) (*engine.Snapshot, error) {
	snapshot, err := e.Evaluator.Evaluate(ctx, request)
	if err != nil {
		return nil, hideInError(err, e.sources.HideChanged)
	}
	if !snapshot.Failed() {
		return snapshot, nil
	}
	hidden := *snapshot
	hidden.Problems = e.Hide(ctx, snapshot, snapshot.Problems)
	return &hidden, nil
}

// Hide returns some of a snapshot's problems, faults or warnings without the secrets that they may quote.
func (e *Evaluator) Hide(
	ctx context.Context, snapshot *engine.Snapshot, problems []engine.Problem,
) []engine.Problem {
	if len(problems) == 0 {
		return nil
	}
	read := append(e.sources.in(e.tree, e.FilesRead(ctx, snapshot)), snapshot.Secrets...)
	hidden := slices.Clone(problems)
	for i, problem := range problems {
		blamed := []string{problem.File}
		for _, origin := range problem.Origins {
			blamed = append(blamed, origin.File)
		}
		slices.Sort(blamed)
		// A parser quotes pieces of what it stumbles on. What was read without trouble can only be quoted whole.
		message := secrets.HideWhole(problem.Message, read)
		message = secrets.NewPieces(e.sources.in(e.tree, slices.Compact(blamed))).Hide(message)
		hidden[i].Message = e.sources.HideChanged(message)
	}
	return hidden
}

// FilesRead returns the paths that a snapshot's inputs name, and the files that the engine's own kinds find there.
func (e *Evaluator) FilesRead(ctx context.Context, snapshot *engine.Snapshot) (paths []string) {
	for _, in := range snapshot.Inputs {
		switch {
		case in.Path == "" || in.Kind == engine.Listing:
		case in.Kind == engine.File || in.Kind == engine.Folder || in.Kind == engine.Section:
			paths = append(paths, in.Path)
		default:
			parts, _ := e.Read(ctx, in) // the comparison meets the same error, and reports it
			for _, part := range parts {
				paths = append(paths, part.File)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}
