package mount

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"fleetdiff/internal/git"
	"fleetdiff/internal/gitsource"
)

const (
	// sourcesDir is where a repository is mounted that Terraform would download.
	sourcesDir = "vendor/git"
	// computedRef is the pin of a source whose ref the code works out.
	computedRef = "computed"
)

// gitString matches a string that starts with a repository's address, up to its end or its first interpolation.
// The groups are the assignment before it, if any, the name that is assigned, the text, and what ends the text.
var gitString = regexp.MustCompile(`((\w+)"?\s*[=:]\s*)?"(` + gitsource.Start + `[^"$\n]*)(["$])`)

func isTerraform(name string) bool {
	return slices.Contains([]string{".tf", ".tofu"}, path.Ext(strings.TrimSuffix(name, ".json")))
}

func isTerragrunt(name string) bool {
	return path.Ext(strings.TrimSuffix(name, ".json")) == ".hcl" && !strings.HasSuffix(name, ".lock.hcl")
}

// redirectSources mounts the linked repositories that a tree's Terraform and Terragrunt code calls by URL.
// It returns the tree with those calls leading to the mounts, each on the line that it was on.
func (s *side) redirectSources(ctx context.Context, at string, rev *revision) (*git.Tree, error) {
	if len(s.linked) == 0 {
		return rev.tree, nil
	}
	files := slices.DeleteFunc(slices.Clone(rev.tree.Under(".")), func(file git.File) bool {
		return !file.Readable() || file.Real != "" || !isTerraform(file.Path) && !isTerragrunt(file.Path)
	})
	texts, err := rev.tree.ReadFiles(files)
	if err != nil {
		return nil, err
	}
	r := &redirection{side: s, rev: rev, bare: map[string]string{}}
	edited := map[string]string{}
	for i, file := range files {
		text := gitString.ReplaceAllStringFunc(string(texts[i]), func(found string) string {
			return r.redirect(ctx, path.Join(at, file.Path), found)
		})
		if text != string(texts[i]) {
			edited[file.Path] = text
		}
	}
	if err := cmp.Or(r.err, r.checkBare(texts)); err != nil {
		return nil, err
	}
	return rev.tree.Edited(edited)
}

// A redirection is the work on one repository's files.
type redirection struct {
	*side
	rev *revision
	// bare holds the variables that are set to the library's URL and no more, each with its file.
	bare map[string]string
	err  error
}

// checkBare refuses a source that is built from such a variable, since its units would pass for unchanged.
func (r *redirection) checkBare(texts [][]byte) error {
	for _, name := range slices.Sorted(maps.Keys(r.bare)) {
		builds := regexp.MustCompile(`(?:\bsource\b|git::).*\.` + name + `\b|\.` + name + `\}(?:\.git)?//`)
		if slices.ContainsFunc(texts, builds.Match) {
			return fmt.Errorf("a source is built from `%s` in %s, and cannot be pointed at the library's change; "+
				"put the source's git:: into that variable", name, r.bare[name])
		}
	}
	return nil
}

// redirect returns what a match of gitString becomes in a file.
func (r *redirection) redirect(ctx context.Context, file, found string) string {
	match := gitString.FindStringSubmatch(found)
	assignment, name, text, end := match[1], match[2], match[3], match[4]
	called, _ := gitsource.Parse(text) // gitString has matched its start
	link := Link{Kind: Source, Ref: called.Ref}
	link.Address, link.Fault = ParseAddress(called.URL)
	taker := slices.IndexFunc(r.linked, func(l *linked) bool { return l.takes(link) })
	whole := name == "source" && end == `"`
	switch {
	case link.Fault != nil || taker < 0 || isTerraform(file) && !whole:
		return found
	case name != "source" && !strings.HasPrefix(text, "git::") && !called.HasDir:
		if r.linked[taker].Role == Library && name != "" {
			r.bare[name] = file
		}
		return found
	case !whole && (link.Ref == "" || end != `"`):
		link.Ref = computedRef
	}
	link.Path = path.Join(sourcesDir, link.Address.Name()+"@"+url.QueryEscape(link.Ref))
	if r.err == nil && !r.isMounted(link.Path) {
		r.err = r.follow(ctx, link, r.rev)
	}
	relative, outside := filepath.Rel(path.Dir(file), path.Join(link.Path, called.Dir))
	switch {
	case outside != nil || !r.isMounted(link.Path):
		return found
	case isTerraform(file):
		return assignment + `"./` + relative + `"`
	}
	// A relative path would start from each unit that includes the file. What the code appends must still fit.
	local := "${get_repo_root()}/" + link.Path
	if called.HasDir {
		local += "//" + called.Dir
	}
	if !whole {
		local += called.Query
	}
	return assignment + `"` + local + end
}
