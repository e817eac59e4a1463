package puppet

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/value"
)

// An originFinder tells which of the edited parts of a host's inputs its values come from.
type originFinder struct {
	*evaluator
	compiled *result
	snapshot *engine.Snapshot
	// tags and values are by address.
	tags   func() map[string][]string
	values func() map[string]*value.Value
}

func (e *evaluator) newOriginFinder(compiled *result, snapshot *engine.Snapshot) *originFinder {
	return &originFinder{
		evaluator: e, compiled: compiled, snapshot: snapshot, tags: sync.OnceValue(compiled.Tags),
		values: sync.OnceValue(func() map[string]*value.Value {
			values := make(map[string]*value.Value, len(snapshot.Items))
			for _, item := range snapshot.Items {
				values[item.Address] = item.Value
			}
			return values
		}),
	}
}

// origins returns the edited parts that a value, or with no address a problem, can come from.
func (o *originFinder) origins(address string, keys []string, edited []engine.Part) (origins []engine.Origin) {
	sources := o.compiled.Sources
	ofKeys, ofOthers := o.weighKeys(address, keys, edited)
	for _, part := range edited {
		origin, ok := engine.Origin{File: part.File, Relation: ofOthers}, true
		switch {
		case part.File == "":
			continue
		case isHieraKey(part):
			origin, ok = o.keys.origin(o.tree, part.File, part.Name)
			origin.Relation = cmp.Or(ofKeys[part], engine.Read)
		case part.Name != "": // a node block
		case slices.ContainsFunc(sources[address], holds(part.File)):
			if len(keys) > 1 && keys[0] == "files" {
				serves := func(dir string) bool { return path.Join(dir, keys[1]) == part.File }
				ok = slices.ContainsFunc(sources[address], serves)
			}
			if len(keys) > 0 && (keys[0] == "content" || keys[0] == "files") {
				origin.Relation = engine.Sets
			}
		default: // a file that is only served has no say in other resources
			ok = !isServed(sources, part.File) ||
				slices.Contains(o.snapshot.Inputs, engine.Input{Kind: engine.File, Path: part.File})
		}
		if ok {
			origins = append(origins, origin)
		}
	}
	return origins
}

func isHieraKey(part engine.Part) bool {
	return part.File != "" && part.Name != "" && !strings.HasPrefix(part.Name, nodePrefix)
}

func isServed(sources map[string][]string, file string) bool {
	for _, paths := range sources {
		if slices.ContainsFunc(paths, holds(file)) {
			return true
		}
	}
	return false
}
