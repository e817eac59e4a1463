package puppet

import (
	"context"
	"path"
	"slices"
	"strings"

	"fleetdiff/diffing/dump"
	"fleetdiff/internal/git"
)

// A host is retired if the change deletes its file of facts, and PuppetDB has none to take its place. That alone
// must not hide what the change does to the host, so it is still compiled, unless the change also takes away
// something that is the host's own. Either way, other hosts no longer see it.

const retiredNote = "The change deletes the facts of these hosts, but neither their node block nor a file " +
	"named after them. So they were still compiled, and count as removed only if the change does not break them."

// dismantled returns a test of whether the change deletes a host's node block, or another file named after it.
func (e *evaluator) dismantled(ctx context.Context) func(host string) bool {
	var deleted []string
	for _, change := range git.Changes(e.trusted, e.tree) {
		if change.After.ID == "" && !git.Within(e.settings.Facts, change.Path) {
			name := path.Base(change.Path)
			deleted = append(deleted, name, strings.TrimSuffix(name, path.Ext(name)))
		}
	}
	before := e.outline(ctx, e.trusted, e.layoutOf(e.trusted).manifest, "")
	after := e.outline(ctx, e.tree, e.layout().manifest, "")
	return func(host string) bool {
		if slices.ContainsFunc(deleted, func(name string) bool { return dump.SameHost(name, host) }) {
			return true
		}
		if before == nil || after == nil {
			return false
		}
		match, found := before.Matches[host]
		return found && !slices.ContainsFunc(after.Blocks, func(block nodeBlock) bool {
			return slices.Contains(block.Names, match.Name) || slices.Contains(block.Patterns, match.Name)
		})
	}
}
