package git

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
)

// Mode says what a path in a tree is.
type Mode uint8

// The modes that git knows.
const (
	Regular Mode = iota
	Executable
	Symlink
	Submodule
)

// A File is one path of a tree. In two trees of one repository, equal ids mean equal content.
type File struct {
	Path string
	ID   string
	Mode Mode
	// Real is where the content lies, if Path reaches it through a symlink.
	Real string
}

// A Tree is the files of one revision. Symlinks that stay inside it are
// followed, so a file is listed under every path that reaches it. The others
// keep the mode Symlink and cannot be read. A Tree is safe for concurrent use.
type Tree struct {
	files []File // sorted by path
	links map[string]link
	each  func(files []File, visit visitor) error
	// unmerged is the commit whose merge made this tree, if one did.
	unmerged string
	// repo and rev are where the tree was listed from, unless that was a folder.
	repo *Repo
	rev  string

	// stored are the files before symlinks are followed, and without those of mounts.
	stored []File
	origin Origin
	// mounts are by path. A tree that has any was made from plain.
	mounts map[string]Mount
	plain  *Tree
}

// Tree lists the commit or tree that rev names.
func (r *Repo) Tree(ctx context.Context, rev string) (*Tree, error) {
	listing, err := r.run(ctx, "ls-tree", "-r", "-z", "--full-tree", "--end-of-options", rev)
	if err != nil {
		return nil, err
	}
	files := make([]File, 0, strings.Count(listing, "\x00"))
	for record := range strings.SplitSeq(listing, "\x00") {
		info, path, found := strings.Cut(record, "\t")
		if !found {
			continue
		}
		if !fs.ValidPath(strings.ToValidUTF8(path, "?")) {
			return nil, fmt.Errorf("%s holds the path %q, which leads out of the repository", rev, path)
		}
		files = append(files, File{Path: path, ID: info[strings.LastIndexByte(info, ' ')+1:], Mode: modes[info[:6]]})
	}
	tree, err := newTree(files, r.blobs.each)
	tree.repo, tree.rev = r, rev
	return tree, err
}

var modes = map[string]Mode{"100755": Executable, "120000": Symlink, "160000": Submodule}

func newTree(files []File, each func([]File, visitor) error) (*Tree, error) {
	tree := &Tree{files: files, each: each}
	tree.sort()
	tree.stored = tree.files
	return tree, tree.followLinks()
}

func (t *Tree) sort() {
	slices.SortFunc(t.files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
}

func (t *Tree) search(path string) (int, bool) {
	return slices.BinarySearchFunc(t.files, path, func(file File, path string) int {
		return strings.Compare(file.Path, path)
	})
}

// Readable reports whether the file has content, unlike a missing submodule or a symlink that leads nowhere.
func (f File) Readable() bool { return f.Mode == Regular || f.Mode == Executable }

// Lookup returns the readable file at path.
func (t *Tree) Lookup(path string) (File, bool) {
	if file, found := t.Entry(path); found && file.Readable() {
		return file, true
	}
	return File{}, false
}

// Has reports whether path is a readable file.
func (t *Tree) Has(path string) bool {
	_, found := t.Lookup(path)
	return found
}

// Under returns everything below dir, at any depth, in path order; "" and "."
// are the root. The caller must not change the result.
func (t *Tree) Under(dir string) []File {
	if dir == "" || dir == "." {
		return t.files
	}
	from, _ := t.search(dir + "/")
	to, _ := t.search(dir + "0") // the byte after '/'
	return t.files[from:to:to]
}

// ReadFile returns a file's bytes. The error wraps fs.ErrNotExist if there is no such file.
func (t *Tree) ReadFile(path string) ([]byte, error) {
	file, found := t.Lookup(path)
	if !found {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	}
	contents, err := t.ReadFiles([]File{file})
	if err != nil {
		return nil, err
	}
	return contents[0], nil
}

// ReadFiles returns the bytes of many files, far faster than ReadFile would.
func (t *Tree) ReadFiles(files []File) ([][]byte, error) {
	contents := make([][]byte, len(files))
	return contents, t.each(files, func(i int, size int64, content io.Reader) error {
		if size > MaxFileSize {
			return fmt.Errorf("%s: %w", files[i].Path, ErrTooLarge)
		}
		contents[i] = make([]byte, size)
		_, err := io.ReadFull(content, contents[i])
		return err
	})
}

// Within reports whether path is dir or lies below it; "." holds everything.
func Within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return dir == "." || ok && (rest == "" || rest[0] == '/')
}

// Entry returns whatever the tree has at path, be it a submodule or a symlink that leads nowhere.
func (t *Tree) Entry(path string) (File, bool) {
	if i, found := t.search(path); found {
		return t.files[i], true
	}
	return File{}, false
}
