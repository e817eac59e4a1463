package git

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

const (
	maxLinkHops    = 40
	maxLinkedFiles = 1_000_000
)

// A link is a symlink's text and, if it stays inside the tree, the path it ends at.
type link struct {
	text   string
	real   string
	inside bool
}

// followLinks lists each file again under every symlink that reaches it.
func (t *Tree) followLinks() error {
	var symlinks []File
	for _, file := range t.files {
		if file.Mode == Symlink {
			symlinks = append(symlinks, file)
		}
	}
	if len(symlinks) == 0 {
		return nil
	}
	texts, err := t.ReadFiles(symlinks)
	if err != nil {
		return err
	}
	t.links = make(map[string]link, len(symlinks))
	for i, file := range symlinks {
		t.links[file.Path] = link{text: string(texts[i])}
	}
	for name, l := range t.links {
		l.real, l.inside = t.RealPath(name)
		t.links[name] = l
	}
	walk := linkWalk{tree: t}
	for _, file := range symlinks {
		walk.visit(file.Path, file, nil)
	}
	if walk.steps > maxLinkedFiles {
		return fmt.Errorf("the repository's symlinks reach more than %d files", maxLinkedFiles)
	}
	isLink := func(file File) bool { return file.Mode == Symlink }
	t.files = append(slices.DeleteFunc(slices.Clone(t.files), isLink), walk.found...)
	t.sort()
	return nil
}

// RealPath resolves the symlinks in name as the operating system would. It
// fails if they loop or leave the tree. The root is "".
func (t *Tree) RealPath(name string) (string, bool) {
	var done []string
	rest := strings.Split(name, "/")
	for hops := 0; len(rest) > 0; {
		part := rest[0]
		rest = rest[1:]
		switch part {
		case "", ".":
		case "..":
			if len(done) == 0 {
				return "", false
			}
			done = done[:len(done)-1]
		default:
			done = append(done, part)
			if l, isLink := t.links[strings.Join(done, "/")]; isLink {
				if hops++; hops > maxLinkHops || path.IsAbs(l.text) {
					return "", false
				}
				done, rest = done[:len(done)-1], append(strings.Split(l.text, "/"), rest...)
			}
		}
	}
	return strings.Join(done, "/"), true
}

type linkWalk struct {
	tree  *Tree
	found []File
	steps int
}

// visit records file under the name seen. via holds the folders already entered through links.
func (w *linkWalk) visit(seen string, file File, via []string) {
	if w.steps++; w.steps > maxLinkedFiles {
		return
	}
	l := w.tree.links[file.Path]
	if l.inside {
		if i, isFile := w.tree.search(l.real); isFile {
			w.visit(seen, w.tree.files[i], via)
			return
		}
		loops := l.real == "" || strings.HasPrefix(file.Path, l.real+"/") || slices.Contains(via, l.real)
		if below := w.tree.Under(l.real); len(below) > 0 && !loops {
			for _, inner := range below {
				w.visit(seen+inner.Path[len(l.real):], inner, append(via, l.real))
			}
			return
		}
	}
	if file.Path != seen {
		file.Path, file.Real = seen, file.Path
	}
	w.found = append(w.found, file)
}
