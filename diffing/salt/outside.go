package salt

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/inputs"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/sandbox"
)

// The kinds of input that lie outside the repository.
const (
	// grantedInput is all that is in the granted root that the key names.
	grantedInput engine.Kind = "granted root"
	// repositoriesInput is all that is in the operator's repositories.
	repositoriesInput engine.Kind = "repositories"
)

// A repository is one of the operator's, as the worker knows it.
type repository struct {
	// Path is where the master has it, and Folder where the worker does.
	Path   string `json:"path"`
	Folder string `json:"folder"`
	Public bool   `json:"public"`
}

func (e *evaluator) readOutside(ctx context.Context, in engine.Input) ([]engine.Part, error) {
	if in.Kind == grantedInput {
		id := inputs.Outside{Granted: e.setup.Grants.Paths}.Digest(engine.Folder, in.Key)
		return []engine.Part{{Name: "what `" + in.Key + "` holds", ID: id}}, nil
	}
	files, err := e.repositories.Files(ctx, e.tree)
	var ids []string
	for _, own := range e.setup.Grants.Salt.Repositories {
		ids = append(ids, inputs.Outside{Repositories: files}.Digest(engine.Folder, own.Path))
	}
	return []engine.Part{{Name: "what the operator's repositories hold", ID: digest.Of(ids...)}}, err
}

// showOutside makes the operator's repositories and granted paths visible where the master has them, which may be
// inside the checkout. It returns them as the worker's settings have them.
func (e *evaluator) showOutside(
	ctx context.Context, box *sandbox.Box, checkout string,
) (granted []string, repositories []repository, err error) {
	places, err := e.repositories.Checkouts(ctx, e.tree)
	if err != nil {
		return nil, nil, err
	}
	for _, place := range e.setup.Grants.Paths {
		place = path.Clean(place)
		// A grant must not cover the code that is being judged.
		if inside, below := e.belowMount(place); !below {
			granted = append(granted, place)
		} else if len(e.trusted.Under(inside)) == 0 && !e.trusted.Has(inside) {
			granted, places[place] = append(granted, place), place
		}
	}
	folders := map[string]string{}
	for _, place := range slices.Sorted(maps.Keys(places)) {
		box.Mounts = append(box.Mounts, sandbox.Mount{Source: places[place], Target: place})
		folders[place] = box.Path(places[place])
		if place == mount(e.settings) {
			return nil, nil, errors.New("salt.repositories: " + place + " is where this repository itself lies")
		}
		if inside, below := e.belowMount(place); below {
			folders[place] = filepath.Join(box.Path(checkout), inside)
			err = errors.Join(err, makeRoom(checkout, inside, places[place], box.Grants.NoSandbox))
		}
	}
	for _, own := range e.setup.Grants.Salt.Repositories {
		repositories = append(repositories, repository{path.Clean(own.Path), folders[path.Clean(own.Path)], own.Public})
	}
	return granted, repositories, err
}

// linkedGrants returns the tree's symlinks that lead to a granted path, whose files the tree then holds.
func (e *evaluator) linkedGrants() (paths []string) {
	for _, mount := range e.tree.Mounts() {
		if origin, _ := e.tree.Locate(mount.Path); origin.Installed {
			paths = append(paths, mount.Path)
		}
	}
	return paths
}

func (e *evaluator) belowMount(place string) (inside string, below bool) {
	return strings.CutPrefix(place, mount(e.settings)+"/")
}

// makeRoom leaves a mount point for source in the checkout or, without a sandbox, a symlink to it.
func makeRoom(checkout, inside, source string, asLink bool) error {
	root, err := os.OpenRoot(checkout)
	if err != nil {
		return err
	}
	defer root.Close()
	info, err := os.Stat(source)
	if err := errors.Join(err, root.RemoveAll(inside), root.MkdirAll(path.Dir(inside), 0o755)); err != nil {
		return err
	}
	switch {
	case asLink:
		return root.Symlink(source, inside)
	case info.IsDir():
		return root.Mkdir(inside, 0o755)
	}
	return root.WriteFile(inside, nil, 0o644)
}
