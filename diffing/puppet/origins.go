package puppet

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/git"
	"fleetdiff/internal/trace"
)

// explain tells a snapshot which edited files its values and problems can come from.
func (e *Engine) explain(ctx context.Context, side diffing.Side, c *compiled, snapshot *engine.Snapshot) error {
	found := e.hits(ctx, c.record, side)
	if side == diffing.Head {
		if err := e.checkComparable(found); err != nil {
			return err
		}
		snapshot.Notes = append(snapshot.Notes, e.agentNotes()...)
	}
	tree, sources, inputs := e.job.Tree(side), c.result.Sources, c.record.inputs
	snapshot.Origins = func(address string, keys []string) []engine.Origin {
		var origins []engine.Origin
		for _, one := range found {
			origin, ok := engine.Origin{File: one.file, Part: engine.Read}, one.file != ""
			switch {
			case one.key != "":
				if origin, ok = e.archive.reader.origin(tree, one.file, one.key); setsParameter(one.key, address, keys) {
					origin.Part = engine.Sets
				}
			case slices.ContainsFunc(sources[address], holds(one.file)):
				if len(keys) > 1 && keys[0] == "files" {
					ok = slices.ContainsFunc(sources[address], func(dir string) bool { return path.Join(dir, keys[1]) == one.file })
				}
				if len(keys) > 0 && (keys[0] == "content" || keys[0] == "files") {
					origin.Part = engine.Sets
				}
			default: // a file that is only served has no say in other resources
				ok = ok && (!isServed(sources, one.file) || slices.ContainsFunc(inputs, readsFile(one.file)))
			}
			if ok {
				origins = append(origins, origin)
			}
		}
		return origins
	}
	for i := range snapshot.Problems {
		snapshot.Problems[i].Origins = slices.Concat(snapshot.Problems[i].Origins, snapshot.Origins("", nil))
	}
	return nil
}

// setsParameter reports whether a Hiera key is the one that Puppet looks up for a class's parameter.
func setsParameter(key, address string, keys []string) bool {
	class, ok := strings.CutPrefix(address, "Class[")
	return ok && len(keys) > 0 && strings.EqualFold(strings.TrimSuffix(class, "]")+"::"+keys[0], key)
}

func isServed(sources map[string][]string, file string) bool {
	for _, paths := range sources {
		if slices.ContainsFunc(paths, holds(file)) {
			return true
		}
	}
	return false
}

// checkComparable refuses a change to something that no checkout holds, which would read as no change.
func (e *Engine) checkComparable(found []hit) error {
	for _, changed := range e.changes() {
		if !changed.isHollow() || !slices.ContainsFunc(found, func(one hit) bool { return one.file == changed.Path }) {
			continue
		}
		if changed.Before.Mode == git.Submodule || changed.After.Mode == git.Submodule {
			return fmt.Errorf("the change moves the submodule `%s`, and fleetdiff does not check submodules out", changed.Path)
		}
		if wasFile := changed.Before.ID != "" && changed.Before.Readable(); !wasFile && (changed.After.ID == "" || !changed.After.Readable()) {
			return fmt.Errorf("the change edits `%s`, a symlink that leads nowhere in the repository, so its effect cannot be told", changed.Path)
		}
	}
	return nil
}

// agentNotes tells of changes that reach hosts beside their catalogs.
func (e *Engine) agentNotes() []string {
	for _, changed := range e.changes() {
		_, rest, _ := e.sides[diffing.Head].layout().module(changed.Path)
		if slices.ContainsFunc([]string{"facts.d", "lib/facter", "lib/puppet/provider", "lib/puppet/type", "lib/augeas"}, holds(rest)) {
			return []string{fmt.Sprintf("The change edits code that runs on the agents, such as `%s`; catalogs do not show what that does.", changed.Path)}
		}
	}
	return nil
}

func readsFile(name string) func(trace.Input) bool {
	return func(input trace.Input) bool { return input.Kind == trace.File && input.Path == name }
}
