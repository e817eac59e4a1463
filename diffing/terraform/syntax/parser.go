package syntax

import (
	"path"
	"runtime"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"golang.org/x/sync/errgroup"

	"fleetdiff/internal/git"
)

// A Parser parses each distinct file once, for both trees. The zero value is ready to use.
type Parser struct {
	mu      sync.Mutex
	sources map[string]*Source
}

// sourceKey holds what of a file's name decides how it is parsed.
func sourceKey(file git.File) string {
	return file.ID + path.Ext(strings.TrimSuffix(file.Path, ".json")) + path.Ext(file.Path)
}

// Parse returns the syntax of some of a tree's files, in their order.
func (p *Parser) Parse(tree *git.Tree, files []git.File) ([]File, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sources == nil {
		p.sources = map[string]*Source{}
	}
	var fresh []git.File
	for _, file := range files {
		if key := sourceKey(file); p.sources[key] == nil {
			p.sources[key], fresh = &Source{Body: &hclsyntax.Body{}, Partial: true}, append(fresh, file)
		}
	}
	contents, err := tree.ReadFiles(fresh)
	if err != nil {
		return nil, err
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range fresh {
		parsed := p.sources[sourceKey(file)]
		group.Go(func() error {
			*parsed = *ParseText(file.Path, contents[i])
			return nil
		})
	}
	_ = group.Wait() // parsing cannot fail
	parsed := make([]File, len(files))
	for i, file := range files {
		parsed[i] = File{file.Path, p.sources[sourceKey(file)]}
	}
	return parsed, nil
}
