package puppet

import (
	"path"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
)

// origins returns the edited parts that a value, or with no address a problem, can come from.
func (e *evaluator) origins(sources map[string][]string, read func(file string) bool, address string, keys []string,
	edited []engine.Part) (origins []engine.Origin) {
	for _, part := range edited {
		origin, ok := engine.Origin{File: part.File, Relation: engine.Read}, true
		switch {
		case part.File == "":
			continue
		case strings.HasPrefix(part.Name, nodePrefix):
		case part.Name != "":
			if origin, ok = e.keys.origin(e.tree, part.File, part.Name); setsParameter(part.Name, address, keys) {
				origin.Relation = engine.Sets
			}
		case slices.ContainsFunc(sources[address], holds(part.File)):
			if len(keys) > 1 && keys[0] == "files" {
				serves := func(dir string) bool { return path.Join(dir, keys[1]) == part.File }
				ok = slices.ContainsFunc(sources[address], serves)
			}
			if len(keys) > 0 && (keys[0] == "content" || keys[0] == "files") {
				origin.Relation = engine.Sets
			}
		default: // a file that is only served has no say in other resources
			ok = !isServed(sources, part.File) || read(part.File)
		}
		if ok {
			origins = append(origins, origin)
		}
	}
	return origins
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
