package diffing

import (
	"slices"

	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// A delta is a place where two trees differ, and are not both maps with keys.
type delta struct {
	keys          []string
	before, after *value.Value // nil on a side that lacks the place
	scope         secrets.Scope
}

func (d delta) action() Action {
	switch {
	case d.before == nil:
		return Create
	case d.after == nil:
		return Delete
	}
	return Update
}

// deltas walks two values down through their maps, and returns where they differ.
func (c *comparison) deltas(before, after *value.Value, scope secrets.Scope) []delta {
	var found []delta
	var walk func(keys []string, before, after *value.Value, scope secrets.Scope)
	walk = func(keys []string, before, after *value.Value, scope secrets.Scope) {
		if !before.Is(value.Map) || !after.Is(value.Map) || len(keys) > 0 && (len(before.Keys) == 0 || len(after.Keys) == 0) {
			found = append(found, delta{slices.Clone(keys), before, after, scope})
			return
		}
		for key, pair := range value.Zip(before, after) {
			if value.Equal(pair.Before, pair.After) {
				continue
			}
			inner := c.redactor.Enter(scope, after, key)
			if old := c.redactor.Enter(scope, before, key); old.Hides(pair.Before) {
				inner = old
			}
			walk(append(keys, key), pair.Before, pair.After, inner)
		}
	}
	if !value.Equal(before, after) {
		walk(nil, before, after, scope)
	}
	return found
}

func hasKeys(v *value.Value) bool { return v.Is(value.Map) && len(v.Keys) > 0 }
