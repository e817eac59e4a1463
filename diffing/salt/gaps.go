package salt

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/git"
)

// The kinds of input that lead into gaps.
const (
	// statesInput is the files of the file root at Path, but for its custom modules and the pillar roots,
	// which the key lists.
	statesInput engine.Kind = "states"
	// sharedInput is the rest of that file root, which may serve the pillar alone.
	sharedInput engine.Kind = "shared with states"
	// sourceInput is the data of a skipped ext_pillar that is given Path.
	sourceInput engine.Kind = "source"
	// savedGrainsInput is the tree's own grains of the minions that the trusted tree has.
	savedGrainsInput engine.Kind = "saved grains"
)

// layout is what the worker made of the master's configuration. Its paths are the repository's.
type layout struct {
	PillarRoots []string `json:"pillar_roots"`
	FileRoots   []string `json:"file_roots"`
	// Skipped maps each ext_pillar that was left out to the paths that it is given.
	Skipped map[string][]string
}

func (l layout) gaps() []engine.Gap {
	gaps := []engine.Gap{{Harmless: true, Through: engine.Input{Kind: savedGrainsInput},
		Message: "Both sides were rendered with the grains that the target branch has."}}
	const states = "Salt states are not rendered, so what that does to the minions is not known."
	pillars := strings.Join(l.PillarRoots, "\n")
	for _, root := range l.FileRoots {
		gaps = append(gaps,
			engine.Gap{Message: states, Through: engine.Input{Kind: statesInput, Path: root, Key: pillars}},
			engine.Gap{Message: states,
				Through: engine.Input{Kind: sharedInput, Path: root, Key: pillars, Maybe: true}})
	}
	for _, name := range slices.Sorted(maps.Keys(l.Skipped)) {
		for _, place := range l.Skipped[name] {
			gaps = append(gaps, engine.Gap{Through: engine.Input{Kind: sourceInput, Path: place, Maybe: true},
				Message: "That may be data of the `ext_pillar` `" + name + "`, which is skipped; " +
					"`salt.ext_pillars` has it run."})
		}
	}
	return gaps
}

func (e *evaluator) readGap(in engine.Input) ([]engine.Part, error) {
	switch in.Kind {
	case savedGrainsInput:
		return e.savedGrains()
	case sourceInput: // a source's file often names others beside it
		if dir := path.Dir(in.Path); len(e.tree.Under(in.Path)) == 0 && dir != "." {
			return engine.FileParts(e.tree.Under(dir), nil), nil
		}
		return engine.FileParts(e.tree.Under("."), func(file git.File) bool {
			return git.Within(in.Path, file.Path)
		}), nil
	}
	return e.stateFiles(in)
}

func (e *evaluator) savedGrains() (parts []engine.Part, _ error) {
	known, err := e.minionsIn(e.trusted)
	own, ownErr := e.minionsIn(e.tree)
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if known[name] != nil {
			parts = append(parts, engine.Part{File: own[name].file, Name: name, ID: own[name].id})
		}
	}
	return parts, cmp.Or(err, ownErr)
}

func (e *evaluator) stateFiles(in engine.Input) ([]engine.Part, error) {
	minions, err := e.minionsIn(e.tree)
	grains := map[string]bool{}
	for _, m := range minions {
		grains[m.file] = true
	}
	pillars := strings.Split(in.Key, "\n")
	inner := slices.DeleteFunc(slices.Clone(pillars), func(root string) bool { return git.Within(root, in.Path) })
	return engine.FileParts(e.tree.Under(in.Path), func(file git.File) bool {
		if grains[file.Path] || within(inner, file.Path) || within(e.settings.MasterConfig, file.Path) {
			return false
		}
		isModule := strings.HasPrefix(strings.TrimPrefix(file.Path, in.Path+"/"), "_")
		return (isModule || within(pillars, file.Path)) == (in.Kind == sharedInput)
	}), err
}
