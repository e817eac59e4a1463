package terragrunt

import (
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"fleetdiff/internal/git"
)

// A Ref is what a git source asks of the repository that it is written in, by that one's path.
type Ref struct {
	// Name is empty for HEAD, and if only Terragrunt can tell.
	Name string
	// Moves is set if merging the change may move it.
	Moves bool
}

// Moves reports whether merging into a tree's branch may move a ref. An empty one is the default branch.
func Moves(tree *git.Tree, ref string) bool {
	branch := tree.Origin().Branch
	return ref == "" || ref == "HEAD" || ref == branch || branch == "" && (ref == "main" || ref == "master")
}

var (
	remoteSource = regexp.MustCompile(`^(?:\w+::|[\w+]+://|[\w.-]+@|(?:github\.com|gitlab\.com|bitbucket\.org)/)|` +
		`^[\w.-]+\.(?:amazonaws|googleapis)\.com/`)
	gitPath = regexp.MustCompile(`^git::(?:file://)?([./].*)`)
)

// localSource returns the folder of the repository that a source names, if it names one.
func (f *file) localSource(source cty.Value) string {
	written, known := text(source)
	if !source.IsKnown() && source.Type() == cty.String {
		written = source.Range().StringPrefix()
	}
	if match := gitPath.FindStringSubmatch(written); match != nil {
		return f.gitSource(match[1], known)
	}
	if written = strings.TrimPrefix(written, "file://"); remoteSource.MatchString(written) {
		if known {
			f.URLs = append(f.URLs, written)
		}
		return ""
	}
	if !known {
		f.suspect(f.path)
		return ""
	}
	written, _, _ = strings.Cut(written, "?")
	stored, _ := f.site.stored(resolve(f.dir, written))
	return stored
}

// gitSource is localSource for the path of a git repository, which may be only the start of what is written.
// A folder of this repository counts as local unless the ref pins it.
func (f *file) gitSource(written string, whole bool) string {
	place, query, hasQuery := strings.Cut(written, "?")
	top, dir, _ := strings.Cut(place, "//")
	if !whole && !hasQuery {
		f.suspect(f.path)
		return ""
	}
	if strings.TrimSuffix(resolve(f.dir, top), "/.git") != Top {
		return ""
	}
	ref := Ref{Moves: true}
	if options, _ := url.ParseQuery(query); whole && options.Get("ref") != "HEAD" {
		ref = Ref{Name: options.Get("ref"), Moves: Moves(f.site.Tree, options.Get("ref"))}
	}
	if f.Refs = append(f.Refs, ref); !ref.Moves {
		return ""
	}
	stored, _ := f.site.stored(path.Join(Top, dir))
	return stored
}
