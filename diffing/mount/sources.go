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
)

const (
	// sourcesDir is where a repository is mounted that Terraform would download.
	sourcesDir = "vendor/git"
	// computedRef is the pin of a source whose ref the code works out.
	computedRef = "computed"
)

// gitString matches a string that starts with a repository's address, up to its end or its first interpolation.
// The groups are the assignment before it, if any, the name that is assigned, the text, and what ends the text.
var gitString = regexp.MustCompile(
	`((\w+)"?\s*[=:]\s*)?"((?:git::|git@|ssh://|https?://|github\.com/|bitbucket\.org/)[^"$\n]*)(["$])`)

func isTerraform(name string) bool {
	return slices.Contains([]string{".tf", ".tofu"}, path.Ext(strings.TrimSuffix(name, ".json")))
}

func isTerragrunt(name string) bool {
	return path.Ext(strings.TrimSuffix(name, ".json")) == ".hcl" && !strings.HasSuffix(name, ".lock.hcl")
}

// A source is the text of one that comes from git, or the start of that.
type source struct {
	Link
	// dir is the folder that it names in the repository, and query what follows that, with its question mark.
	dir, query string
	hasDir     bool
}

func parseSource(text string) (s source) {
	text, query, hasQuery := strings.Cut(strings.TrimPrefix(text, "git::"), "?")
	scheme, rest, hasScheme := strings.Cut(text, "://")
	if !hasScheme {
		rest = text
	}
	rest, s.dir, s.hasDir = strings.Cut(rest, "//")
	switch {
	case hasScheme:
		rest = scheme + "://" + rest
	case !strings.Contains(rest, ":"): // HOST/OWNER/REPOSITORY, which a folder may follow
		if parts := strings.SplitN(rest, "/", 4); len(parts) == 4 {
			rest, s.dir, s.hasDir = strings.Join(parts[:3], "/"), path.Join(parts[3], s.dir), true
		}
		rest = "https://" + rest
	}
	if hasQuery {
		s.query = "?" + query
	}
	options, _ := url.ParseQuery(query)
	s.Kind, s.Ref = Source, options.Get("ref")
	s.Address, s.Fault = ParseAddress(rest)
	return s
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
	called := parseSource(text)
	taker := slices.IndexFunc(r.linked, func(l *linked) bool { return l.takes(called.Link) })
	whole := name == "source" && end == `"`
	switch {
	case called.Fault != nil || taker < 0 || isTerraform(file) && !whole:
		return found
	case name != "source" && !strings.HasPrefix(text, "git::") && !called.hasDir:
		if r.linked[taker].Role == Library && name != "" {
			r.bare[name] = file
		}
		return found
	case !whole && (called.Ref == "" || end != `"`):
		called.Ref = computedRef
	}
	called.Path = path.Join(sourcesDir, called.Address.Name()+"@"+url.QueryEscape(called.Ref))
	if r.err == nil && !r.isMounted(called.Path) {
		r.err = r.follow(ctx, called.Link, r.rev)
	}
	relative, outside := filepath.Rel(path.Dir(file), path.Join(called.Path, called.dir))
	switch {
	case outside != nil || !r.isMounted(called.Path):
		return found
	case isTerraform(file):
		return assignment + `"./` + relative + `"`
	}
	// A relative path would start from each unit that includes the file. What the code appends must still fit.
	local := "${get_repo_root()}/" + called.Path
	if called.hasDir {
		local += "//" + called.dir
	}
	if !whole {
		local += called.query
	}
	return assignment + `"` + local + end
}
