package inputs

import (
	"os"
	"path"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/git"
	"fleetdiff/internal/sandbox"
)

// Outside is what an evaluation can read beside the repository. Its methods take
// absolute paths, and find nothing at any other place, since the code chooses them.
type Outside struct {
	// Repositories holds the files of the operator's repositories, by absolute path and in order.
	Repositories []git.File
	// Granted are the paths of this machine that the operator grants.
	Granted []string
}

// Exists is the kind of input that only tells a file from a folder and from nothing.
const Exists engine.Kind = "exists"

// Digest stands for what is at a path, as an input of the kind File, Folder, Listing or Exists sees it.
func (o Outside) Digest(kind engine.Kind, name string) string {
	name = path.Clean(name)
	return digest.Of(append(o.inRepositories(kind, name), o.onThisMachine(kind, name))...)
}

// Entries returns the names in a folder, in order.
func (o Outside) Entries(dir string) (names []string) {
	dir = path.Clean(dir)
	for _, file := range o.below(dir) {
		name, _, _ := strings.Cut(file.Path[len(dir)+1:], "/")
		names = append(names, name)
	}
	if o.isGranted(dir) {
		entries, _ := os.ReadDir(dir) // what fleetdiff cannot read, the tool cannot either
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (o Outside) inRepositories(kind engine.Kind, name string) (state []string) {
	if at, isFile := o.search(name); isFile && kind == Exists {
		return []string{"file"}
	} else if isFile {
		return []string{engine.FilePart(o.Repositories[at]).ID}
	}
	for _, file := range o.below(name) {
		switch kind {
		case engine.Folder:
			state = append(state, file.Path, engine.FilePart(file).ID)
		case engine.Listing:
			state = append(state, file.Path)
		default:
			return []string{"folder"}
		}
	}
	return state
}

func (o Outside) onThisMachine(kind engine.Kind, name string) string {
	if !o.isGranted(name) {
		return ""
	}
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return ""
	case kind == Exists:
		return info.Mode().Type().String()
	}
	return digest.Installed(name)
}

// isGranted also holds for a symlink in a granted folder, which the sandbox may let the code follow.
func (o Outside) isGranted(name string) bool {
	holds := func(dir string) bool { return git.Within(path.Clean(dir), name) }
	return slices.ContainsFunc(o.Granted, holds) || sandbox.Granted(o.Granted, name)
}

func (o Outside) search(name string) (int, bool) {
	return slices.BinarySearchFunc(o.Repositories, name, func(file git.File, name string) int {
		return strings.Compare(file.Path, name)
	})
}

func (o Outside) below(dir string) []git.File {
	from, _ := o.search(dir + "/")
	to, _ := o.search(dir + "0") // the byte after '/'
	return o.Repositories[from:to]
}
