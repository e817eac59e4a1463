package salt

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"fleetdiff/internal/git"
	"fleetdiff/internal/trace"
)

// reads is what the worker saw a render do.
type reads struct {
	// Paths were opened or looked for, and Folders listed.
	Paths, Folders []string
	// Patterns are pairs of a pillar root and a name or glob that was matched against its SLS files.
	Patterns [][2]string
	Skipped  []string
}

// inputs is reads together with what the tree held.
type inputs struct {
	Paths []trace.Input
	// Folders only have to exist.
	Folders  []string
	Patterns []pattern
	// Skipped names the ext_pillars that were left out.
	Skipped []string
}

type pattern struct{ Root, Glob, Matches string }

func record(s *side, seen reads) *inputs {
	in := &inputs{Skipped: seen.Skipped}
	for _, name := range seen.Paths {
		names := []string{name}
		if resolved, ok := s.tree.RealPath(name); ok && resolved != name && resolved != "" {
			names = append(names, resolved)
		}
		for _, name := range names {
			switch {
			case s.tree.Has(name):
				in.Paths = append(in.Paths, trace.Record(s.tree, trace.File, name))
			case len(s.tree.Under(name)) > 0:
				in.Folders = append(in.Folders, name)
			default: // a listing notices a new folder as well as a new file
				in.Paths = append(in.Paths, trace.Record(s.tree, trace.Listing, name))
			}
		}
	}
	for _, name := range seen.Folders {
		in.Paths = append(in.Paths, trace.Record(s.tree, trace.Listing, name))
	}
	for _, pair := range seen.Patterns {
		in.Patterns = append(in.Patterns, pattern{pair[0], pair[1], s.matching(pair[0], pair[1])})
	}
	return in
}

// difference names the first input that a side does not have as recorded.
func (in *inputs) difference(s *side) string {
	for _, input := range in.Paths {
		switch {
		case input.Holds(s.tree):
		case input.ID == "":
			return fmt.Sprintf("its pillar looks for `%s`, which is new", input.Path)
		case input.Kind == trace.Listing:
			return fmt.Sprintf("its pillar lists `%s`, whose files changed", input.Path)
		default:
			return fmt.Sprintf("its pillar reads `%s`", input.Path)
		}
	}
	for _, name := range in.Folders {
		if len(s.tree.Under(name)) == 0 {
			return fmt.Sprintf("its pillar looks for `%s`, which is gone", name)
		}
	}
	for _, p := range in.Patterns {
		if s.matching(p.Root, p.Glob) != p.Matches {
			return fmt.Sprintf("`%s` matches other SLS files than before", p.Glob)
		}
	}
	return ""
}

func (in *inputs) digest() string {
	encoded, _ := json.Marshal(in) // holds only strings
	return trace.Digest(string(encoded))
}

// matching stands for the SLS names below root that Python's fnmatch would accept.
func (s *side) matching(root, glob string) string {
	return s.matches.Get([2]string{root, glob}, func() string { return trace.Digest(slsNames(s.tree, root, glob)...)[:32] })
}

func slsNames(tree *git.Tree, root, glob string) []string {
	// Every name starts with the glob's first word, which spares most of a large tree.
	first := glob[:strings.IndexAny(glob+".", `.*?[\`)]
	prefix := strings.TrimPrefix(root+"/", "./")
	files := tree.Under(root)
	start, _ := slices.BinarySearchFunc(files, prefix+first, func(file git.File, name string) int { return strings.Compare(file.Path, name) })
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
