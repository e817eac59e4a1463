package puppet

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"fleetdiff/diffing"
	"fleetdiff/internal/git"
	"fleetdiff/internal/trace"
)

// A change is one path that differs between the sides.
type change struct {
	git.Change
	class class
}

// isHollow reports whether a side has a submodule there, or a symlink that leads to no file of the repository.
func (c change) isHollow() bool {
	return c.Before.ID != "" && !c.Before.Readable() || c.After.ID != "" && !c.After.Readable()
}

func classifyChanges(base, head *layout) []change {
	var changes []change
	for _, changed := range git.Changes(base.tree, head.tree) {
		one := change{Change: changed}
		if changed.Before.ID != "" {
			one.class = base.classify(changed.Before)
		}
		if changed.After.ID != "" {
			one.class = max(one.class, head.classify(changed.After))
		}
		changes = append(changes, one)
	}
	return changes
}

// A hit is a part of the change that a host uses, or may use.
type hit struct {
	file string
	// key is set if only that Hiera key of the file counts.
	key    string
	reason string
}

// hits returns what the change does to the inputs of a record, which holds for the given side.
func (e *Engine) hits(ctx context.Context, r *record, side diffing.Side) []hit {
	own, other := e.sides[side].layout(), e.sides[diffing.Head-side].layout()
	var found []hit
	for i, p := range r.Probes {
		before, _ := own.tree.Lookup(p.File)
		if after, _ := other.tree.Lookup(p.File); before.ID == after.ID {
			continue
		}
		first, second := e.archive.reader.table(ctx, own.tree, p.File, p.JSON), e.archive.reader.table(ctx, other.tree, p.File, p.JSON)
		if first == nil || second == nil {
			found = append(found, hit{file: p.File, reason: fmt.Sprintf("`%s` changed", p.File)})
			continue
		}
		for _, key := range r.keys[i] {
			if first[key] != second[key] {
				found = append(found, hit{p.File, key, fmt.Sprintf("`%s` changed in `%s`", key, p.File)})
			}
		}
	}
	stale := e.archive.staleInputs(r, other.tree)
	for _, changed := range e.changes() {
		inputs := stale
		if changed.isHollow() { // which looks the same as no file to an input
			inputs = r.inputs
		}
		if slices.ContainsFunc(inputs, func(input trace.Input) bool { return input.Covers(changed.Change) }) {
			found = append(found, hit{file: changed.Path, reason: fmt.Sprintf("`%s` changed", changed.Path)})
		}
	}
	if r.Digest != other.digests[r.Class] {
		found = append(found, e.wideHits(r)...)
	}
	return found
}

// wideHits returns the changes that a record cannot rule out.
func (e *Engine) wideHits(r *record) []hit {
	var found []hit
	for _, changed := range e.changes() {
		if changed.class < r.Class {
			continue
		}
		var why string
		switch {
		case changed.class == unaccounted:
			why = "traces cannot tell which hosts use it"
		case r.Class == data:
			why = fmt.Sprintf("the Hiera backend `%s` may read it", r.Backend)
		default:
			why = cmp.Or(untraceable[r.Backend], untraceable["program"])
		}
		found = append(found, hit{file: changed.Path, reason: fmt.Sprintf("`%s` changed, and %s", changed.Path, why)})
	}
	if len(found) == 0 {
		return []hit{{reason: "a module was added or removed"}}
	}
	return found
}

var untraceable = map[string]string{
	"plain":   "the plain compiler records no traces",
	"hook":    "this version of Puppet cannot be traced",
	"program": "the compile starts a program that may read it",
}
