package syntax

import (
	"path"
	"runtime"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"fleetdiff/internal/git"
	"fleetdiff/internal/parallel"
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
	parallel.Times(runtime.GOMAXPROCS(0), len(fresh), func(i int) {
		*p.sources[sourceKey(fresh[i])] = *ParseText(fresh[i].Path, contents[i])
	})
	parsed := make([]File, len(files))
	for i, file := range files {
		parsed[i] = File{file.Path, p.sources[sourceKey(file)]}
	}
	return parsed, nil
}
