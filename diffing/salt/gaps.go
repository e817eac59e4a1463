package salt

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/git"
)

// The kinds of input that lead into gaps.
const (
	// statesInput is the files of the file root at Path, but for the pillar roots in it, which the key lists.
	statesInput engine.Kind = "states"
	// unseenInput is the files, and the folders with a slash at their end, that the key lists.
	unseenInput engine.Kind = "unseen"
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

// An unseen is something that the worker could not work out, with what may lead into it.
type unseen struct {
	Message string
	// Partial is set if a part of the minion is missing for it. Detail tells parts with one message apart.
	Partial bool
	Detail  string
	// Paths lead into it: files, and folders with a slash at their end.
	Paths []string
	// Unread are folders whose files lead into it if no minion reads them.
	Unread []string
	// States is set if any state may, and UnreadStates if any that no minion reads.
	States       bool
	UnreadStates bool `json:"unread_states"`
}

func (u unseen) through() engine.Input {
	return engine.Input{Kind: unseenInput, Key: strings.Join(u.Paths, "\n")}
}

// inputs adds the files that the gaps were guessed from, so that no record outlives the guess.
// An edit to a file that is Wanting counts as read only if it has an effect. Otherwise it leads into a gap.
func (a *answer) inputs(tree *git.Tree) []engine.Input {
	inputs := a.reads.inputs(tree)
	for i, in := range inputs {
		if _, isWanting := slices.BinarySearch(a.Wanting, in.Path); isWanting && in.Kind == engine.File {
			inputs[i].Maybe, inputs[i].Why = true, "its states read that"
		}
	}
	for _, u := range a.Gaps {
		if len(u.Paths) > 0 {
			in := u.through()
			in.Maybe, in.Why = true, "something that does not render in full may use it"
			inputs = append(inputs, in)
		}
	}
	return inputs
}

func (a *answer) gaps() []engine.Gap {
	gaps := a.layout.gaps()
	if len(a.Wanting) > 0 {
		gaps = append(gaps, engine.Gap{
			Through: engine.Input{Kind: unseenInput, Key: strings.Join(a.Wanting, "\n"), Maybe: true},
			Message: "That changes no minion here, but it looks for pillar keys that are not known here. " +
				a.pillarAdvice()})
	}
	for _, u := range a.Gaps {
		ways := []engine.Input{u.through()}
		for _, folder := range u.Unread {
			ways = append(ways, engine.Input{Kind: engine.Folder, Path: folder, Maybe: true})
		}
		for _, root := range a.FileRoots {
			if u.States || u.UnreadStates {
				ways = append(ways, engine.Input{
					Kind: statesInput, Path: root, Key: strings.Join(a.PillarRoots, "\n"), Maybe: !u.States})
			}
		}
		for _, way := range ways {
			gap := engine.Gap{Message: u.Message, Through: way}
			if u.Partial {
				gap.Part = digest.Of(u.Message, u.Detail)[:16]
			}
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

func (l layout) pillarAdvice() string {
	if len(l.Skipped) == 0 {
		return "Say where the pillar is in `salt.pillar_roots`, or add an empty `pillar/top.sls` if there is none."
	}
	return "A skipped `ext_pillar` may give them: `salt.ext_pillars` has a source run, " +
		"and `exclude_ext_pillar` in `salt.options` ignores it."
}

func (l layout) gaps() []engine.Gap {
	gaps := []engine.Gap{{Harmless: true, Through: engine.Input{Kind: savedGrainsInput},
		Message: "Both sides were rendered with the grains that the target branch has."}}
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
	case unseenInput:
		var files []git.File
		for name := range strings.SplitSeq(in.Key, "\n") {
			if dir, isFolder := strings.CutSuffix(name, "/"); isFolder {
				files = append(files, e.tree.Under(dir)...)
			} else if file, found := e.tree.Lookup(name); found {
				files = append(files, file)
			}
		}
		return engine.FileParts(files, nil), nil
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
			parts = append(parts, engine.Part{File: own[name].File, Name: name, ID: own[name].Digest})
		}
	}
	return parts, cmp.Or(err, ownErr)
}

func (e *evaluator) stateFiles(in engine.Input) ([]engine.Part, error) {
	minions, err := e.minionsIn(e.tree)
	holdsGrains := map[string]bool{}
	for _, m := range minions {
		holdsGrains[m.File] = true
	}
	pillars := strings.Split(in.Key, "\n")
	inner := slices.DeleteFunc(slices.Clone(pillars), func(root string) bool { return git.Within(root, in.Path) })
	return engine.FileParts(e.tree.Under(in.Path), func(file git.File) bool {
		return !holdsGrains[file.Path] && !within(inner, file.Path) && !within(e.settings.MasterConfig, file.Path)
	}), err
}
