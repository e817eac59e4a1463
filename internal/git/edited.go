package git

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"fleetdiff/internal/digest"
)

// Edited returns a plain tree with other content in some of its files, which are named by their own paths.
func (t *Tree) Edited(contents map[string]string) (*Tree, error) {
	if len(contents) == 0 {
		return t, nil
	}
	files, byID := slices.Clone(t.stored), map[string]string{}
	for i, file := range files {
		if content, edited := contents[file.Path]; edited {
			files[i].ID = digest.Of(content)
			byID[files[i].ID] = content
		}
	}
	tree, err := newTree(files, func(files []File, visit visitor) error {
		var others []File
		var indexes []int
		var err error
		for i, file := range files {
			if content, edited := byID[file.ID]; edited {
				err = cmp.Or(err, visit(i, int64(len(content)), strings.NewReader(content)))
			} else {
				others, indexes = append(others, file), append(indexes, i)
			}
		}
		return cmp.Or(err, t.each(others, func(i int, size int64, content io.Reader) error {
			return visit(indexes[i], size, content)
		}))
	})
	tree.origin, tree.unmerged, tree.repo, tree.rev = t.origin, t.unmerged, t.repo, t.rev
	return tree, err
}
