package salt

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/git"
)

// The kinds of input that a minion has beside files and listings.
const (
	toolsInput engine.Kind = "tools"
	// grainsInput is those of the minion that the key names.
	grainsInput engine.Kind = "grains"
	// folderInput only has to exist.
	folderInput engine.Kind = "exists"
	// patternInput is the SLS names below a root that the key, a name or glob, matches.
	patternInput engine.Kind = "pattern"
)

// reads is what the worker saw a render do.
type reads struct {
	// Paths were opened or looked for, and Folders listed.
	Paths, Folders []string
	// Patterns are pairs of a root and a name or glob that was matched against its SLS files.
	Patterns [][2]string
	// GrantedRoots lie outside the repository, and count as a whole.
	GrantedRoots []string `json:"granted_roots"`
}

func (r reads) inputs(tree *git.Tree) (inputs []engine.Input) {
	for _, name := range r.Paths {
		names := []string{name}
		if resolved, ok := tree.RealPath(name); ok && resolved != name && resolved != "" {
			names = append(names, resolved)
		}
		for _, name := range names {
			kind := engine.Listing // which notices a new folder as well as a new file
			if tree.Has(name) {
				kind = engine.File
			} else if len(tree.Under(name)) > 0 {
				kind = folderInput
			}
			inputs = append(inputs, engine.Input{Kind: kind, Path: name})
		}
	}
	for _, name := range r.Folders {
		inputs = append(inputs, engine.Input{Kind: engine.Listing, Path: name})
	}
	for _, pair := range r.Patterns {
		inputs = append(inputs, engine.Input{Kind: patternInput, Path: pair[0], Key: pair[1]})
	}
	for _, root := range r.GrantedRoots {
		inputs = append(inputs, engine.Input{Kind: grantedInput, Key: root})
	}
	return inputs
}

func (e *evaluator) Read(ctx context.Context, in engine.Input) ([]engine.Part, error) {
	switch in.Kind {
	case toolsInput:
		fingerprint, err := e.fingerprint()
		return []engine.Part{{Name: "Salt or its settings", ID: fingerprint}}, err
	case grainsInput:
		minions, err := e.minions()
		if m := minions[in.Key]; m != nil {
			return []engine.Part{{File: m.File, ID: m.Digest}}, nil
		}
		if engine.IsProblem(err) { // of the inventory's own files
			return nil, nil
		}
		return nil, err
	case folderInput:
		exists := len(e.tree.Under(in.Path)) > 0
		return []engine.Part{{Name: "the folder `" + in.Path + "`", ID: strconv.FormatBool(exists)}}, nil
	case patternInput:
		names := slsNames(e.tree, in.Path, in.Key)
		return []engine.Part{{Name: "what `" + in.Key + "` matches", ID: digest.Of(names...)}}, nil
	case grantedInput, repositoriesInput:
		return e.readOutside(ctx, in)
	case statesInput, unseenInput, sourceInput, savedGrainsInput:
		return e.readGap(in)
	}
	var parts []engine.Part
	if in.Kind == engine.Everything {
		parts = e.everything()
	}
	if e.nodes == nil {
		return parts, nil
	}
	own, err := e.nodes.Read(ctx, in)
	return append(parts, own...), err
}

// everything goes by where top files lie and by extension, since only a render tells the roots.
func (e *evaluator) everything() []engine.Part {
	roots := slices.Concat([]string{"pillar", "salt"}, e.settings.MasterConfig)
	for _, environment := range slices.Concat(e.settings.PillarRoots, e.settings.FileRoots) {
		roots = append(roots, environment.Folders...)
	}
	for i, root := range roots {
		roots[i] = path.Clean(strings.TrimPrefix(root, mount(e.settings)+"/"))
	}
	for _, file := range e.tree.Under(".") {
		if path.Base(file.Path) == "top.sls" {
			roots = append(roots, path.Dir(file.Path))
		}
	}
	return engine.FileParts(e.tree.Under("."), func(file git.File) bool {
		return within(roots, file.Path) || slices.Contains([]string{".sls", ".jinja"}, path.Ext(file.Path))
	})
}

func within(dirs []string, name string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return git.Within(dir, name) })
}

// slsNames returns the SLS names below root that Python's fnmatch would accept.
func slsNames(tree *git.Tree, root, glob string) []string {
	// Every name starts with the glob's first word, which spares most of a large tree.
	first := glob[:strings.IndexAny(glob+".", `.*?[\`)]
	prefix := strings.TrimPrefix(root+"/", "./")
	files := tree.Under(root)
	start, _ := slices.BinarySearchFunc(files, prefix+first, func(file git.File, name string) int {
		return strings.Compare(file.Path, name)
	})
	var names []string
	for _, file := range files[start:] {
		if !strings.HasPrefix(file.Path, prefix+first) {
			break
		}
		name, isSLS := strings.CutSuffix(file.Path[len(prefix):], ".sls")
		name = strings.ReplaceAll(strings.TrimSuffix(name, "/init"), "/", ".")
		// Go and Python differ over brackets and backslashes, so those match everything.
		if matches, _ := path.Match(glob, name); isSLS && (matches || strings.ContainsAny(glob, `[\`)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
