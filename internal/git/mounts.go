package git

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
)

// maxMountedFiles keeps a few commits that name each other many times from filling the memory.
const maxMountedFiles = 2_000_000

// An Origin says where a tree comes from.
type Origin struct {
	// Repository is what people call it. It is empty for the one that the change is in.
	Repository string
	// Project is what people call the repository of a change's two sides, even where Repository is empty.
	Project string
	// Branch is the one that the tree is, or will be once the change has merged.
	Branch string
	// FileURL links to a line, with {commit}, {path} and {line} to fill in.
	FileURL, Commit string
	// Installed is set if Repository is a path of this machine.
	Installed bool
}

// A Mount puts another tree in place of whatever a tree has at a path.
type Mount struct {
	// Path is absolute for a repository that the code finds beside its own.
	Path string
	// Tree has no mounts itself. It is nil for a submodule that could not be had, and Missing says why.
	Tree    *Tree
	Missing string
}

// From returns the same files with an origin.
func (t *Tree) From(origin Origin) *Tree {
	named := *t
	named.origin = origin
	return &named
}

// Origin returns where the tree comes from, apart from its mounts.
func (t *Tree) Origin() Origin { return t.origin }

// Plain returns the tree without its mounts.
func (t *Tree) Plain() *Tree { return cmp.Or(t.plain, t) }

// With returns the plain tree with others mounted in it, or in each other. Symlinks lead into and out of them.
func (t *Tree) With(mounts []Mount) (*Tree, error) {
	if t = t.Plain(); len(mounts) == 0 {
		return t, nil
	}
	whole := &Tree{origin: t.origin, plain: t, mounts: map[string]Mount{}}
	whole.each = whole.eachMounted
	for _, mount := range mounts {
		whole.mounts[mount.Path] = mount
	}
	whole.add(Mount{Tree: t})
	for _, mount := range whole.mounts {
		if mount.Tree != nil && !path.IsAbs(mount.Path) {
			whole.add(mount)
		}
		if len(whole.files) > maxMountedFiles {
			return nil, fmt.Errorf("with its submodules, the repository has more than %d files", maxMountedFiles)
		}
	}
	whole.sort()
	return whole, whole.followLinks()
}

// add lists those files of a mount that no other hides.
func (t *Tree) add(mount Mount) {
	for _, file := range mount.Tree.stored {
		if mount.Path != "" {
			file.Path = path.Join(mount.Path, file.Path)
		}
		if t.mountPoint(file.Path) == mount.Path {
			t.files = append(t.files, file)
		}
	}
}

// mountPoint returns the path of the innermost mounted tree that holds name, or "".
func (t *Tree) mountPoint(name string) string {
	for name != "" && t.mounts[name].Tree == nil {
		name = name[:max(strings.LastIndexByte(name, '/'), 0)]
	}
	return name
}

// mountOf returns the mount that holds name, if one does, and the path in there.
func (t *Tree) mountOf(name string) (*Mount, string) {
	point := t.mountPoint(name)
	if point == "" {
		return nil, name
	}
	return new(t.mounts[point]), strings.TrimPrefix(name[len(point):], "/")
}

// Locate returns where a path comes from, and what it is called there. It follows no symlink.
func (t *Tree) Locate(name string) (Origin, string) {
	if mount, inner := t.mountOf(name); mount != nil {
		return mount.Tree.origin, inner
	}
	return t.origin, name
}

// IsMounted reports whether a path lies in another tree than the plain one.
func (t *Tree) IsMounted(name string) bool { return t.mountPoint(name) != "" }

// Mounts lists all of them, by path.
func (t *Tree) Mounts() []Mount {
	return slices.SortedFunc(maps.Values(t.mounts), func(a, b Mount) int { return strings.Compare(a.Path, b.Path) })
}

// MountedAt returns the tree that is mounted at exactly this path, or nil.
func (t *Tree) MountedAt(name string) *Tree { return t.mounts[name].Tree }

// WhyMissing says why the submodule at a path is not mounted, if that was tried.
func (t *Tree) WhyMissing(name string) string { return t.mounts[name].Missing }

// DifferBeside reports whether two trees may have different repositories beside them.
func DifferBeside(before, after *Tree) bool {
	return slices.ContainsFunc(slices.Concat(before.Mounts(), after.Mounts()), func(mount Mount) bool {
		return path.IsAbs(mount.Path) && before.MountedAt(mount.Path) != after.MountedAt(mount.Path)
	})
}

// eachMounted asks each tree once, for its share of the files.
func (t *Tree) eachMounted(files []File, visit visitor) error {
	type share struct {
		files   []File
		indexes []int
	}
	shares := map[*Tree]share{}
	for i, file := range files {
		owner := t.plain
		mount, inner := t.mountOf(cmp.Or(file.Real, file.Path))
		if mount != nil {
			owner, file.Path, file.Real = mount.Tree, inner, ""
		}
		shares[owner] = share{append(shares[owner].files, file), append(shares[owner].indexes, i)}
	}
	for owner, own := range shares {
		err := owner.each(own.files, func(i int, size int64, content io.Reader) error {
			return visit(own.indexes[i], size, content)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
