package git

import (
	"context"
	"regexp"
	"strings"
)

var plainRef = regexp.MustCompile(`^\w[\w./+-]*$`)

// Ancestor returns the commit that a tag, branch or id names, or "" unless the tree's own commit contains it.
// A clone may hold other commits, such as a private change's, that the tree's authors have no right to.
func (t *Tree) Ancestor(ctx context.Context, name string) string {
	t = t.Plain()
	if t.repo == nil || !plainRef.MatchString(name) {
		return ""
	}
	for _, rev := range []string{name, "origin/" + name} {
		if commit, err := t.repo.Resolve(ctx, rev); err == nil && t.repo.IsAncestor(ctx, commit, t.rev) {
			return commit
		}
	}
	return ""
}

// Export makes dir a repository of its own, with some of the tree's ancestors and none of their history.
// commits has them by the names that a clone of it should know.
func (t *Tree) Export(ctx context.Context, dir string, commits map[string]string) error {
	create := []string{"init", "--quiet", "--template=", "--initial-branch=fleetdiff"}
	var refspecs []string
	for name, commit := range commits {
		if strings.HasPrefix(commit, name) { // git distrusts a tag that looks like an id
			name = "commit-" + name
		}
		if refspecs = append(refspecs, commit+":refs/tags/"+name); len(commit) > 40 {
			create = append(create, "--object-format=sha256")
		}
	}
	_, err := Run(ctx, dir, nil, create...)
	if err != nil || len(refspecs) == 0 {
		return err
	}
	fetch := []string{"-c", "protocol.version=2", "fetch", "--quiet", "--depth=1", "--no-tags", "--no-auto-gc",
		"--no-recurse-submodules", "--no-write-fetch-head", "--end-of-options", t.Plain().repo.Folder(ctx)}
	_, err = Run(ctx, dir, nil, append(fetch, refspecs...)...)
	return err
}
