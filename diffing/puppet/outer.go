package puppet

import (
	"context"
	"path"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/inputs"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/git"
)

// A compile may also read the extra repositories and the granted paths. A record
// holds only while the files that its compile used of them do.

// outerRoots returns the absolute folders whose use is traced, by the names that the grants give them.
func (w *workspace) outerRoots() []string {
	var roots []string
	for _, repository := range w.grants.Puppet.Repositories {
		roots = append(roots, path.Clean(repository.Path))
	}
	for _, granted := range w.grants.Paths {
		roots = append(roots, path.Clean(granted))
	}
	return roots
}

// An outerUse is one of a tree, since each may have its own commit of an extra repository beside it.
type outerUse struct {
	tree *git.Tree
	use  string
}

func (e *evaluator) outside(ctx context.Context) (inputs.Outside, error) {
	files, err := e.workspace.repositories.Files(ctx, e.tree)
	return inputs.Outside{Repositories: files, Granted: e.setup.Grants.Paths}, err
}

// readOuter digests the uses of an outerInput, each a kind of path, a space and the path.
func (e *evaluator) readOuter(ctx context.Context, in engine.Input) ([]engine.Part, error) {
	outside, err := e.outside(ctx)
	if err != nil {
		return nil, err
	}
	var states []string
	for _, use := range splitKey(in.Key) {
		states = append(states, e.outerStates.Get(outerUse{e.tree, use}, func() string {
			kind, name, _ := strings.Cut(use, " ")
			if kind == "modules" {
				return digestModules(outside, name)
			}
			return outside.Digest(engine.Kind(kind), name)
		}))
	}
	return []engine.Part{{Name: "what it reads outside the repository", ID: digest.Of(states...)}}, nil
}

// digestModules stands for what Puppet reads of every module in a folder, used or not.
func digestModules(outside inputs.Outside, dir string) string {
	var state []string
	for _, module := range outside.Entries(dir) {
		state = append(state, module)
		for _, part := range []string{"lib", "metadata.json", "hiera.yaml"} {
			state = append(state, outside.Digest(engine.Folder, path.Join(dir, module, part)))
		}
	}
	return digest.Of(state...)
}
