package plan

import (
	"cmp"
	"slices"
	"strings"

	"fleetdiff/diffing/compare"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/value"
	"fleetdiff/internal/words"
)

// replacementDeltas only names what the provider will compute anew, since that follows from the replacement.
func replacementDeltas(planned *engine.Planned, attributes []attribute) []compare.Delta {
	var deltas []compare.Delta
	var computed []string
	for _, a := range attributes {
		switch forces := len(forcingPaths(planned, a)) > 0; {
		case !forces && a.After.Is(value.Unknown):
			computed = append(computed, a.Path)
		case forces || !alikeButForBlanks(a.Before, a.After):
			deltas = append(deltas, markForcing(planned, a))
		}
	}
	return append(deltas, unknownDelta(computed)...)
}

// forcingPaths returns the replace paths that lead to an attribute, into it, or stop above it.
func forcingPaths(p *engine.Planned, a attribute) (paths [][]string) {
	for _, path := range p.ReplacePaths {
		if n := min(len(path), len(a.Keys)); slices.Equal(path[:n], a.Keys[:n]) {
			paths = append(paths, path)
		}
	}
	return paths
}

func forcing(planned *engine.Planned, attributes []attribute) []attribute {
	return slices.DeleteFunc(slices.Clone(attributes), func(a attribute) bool {
		return len(forcingPaths(planned, a)) == 0
	})
}

func markForcing(planned *engine.Planned, a attribute) compare.Delta {
	if !a.takenBack {
		a.Forcing = forcingPaths(planned, a)
	}
	return a.Delta
}

func replacementHints(planned *engine.Planned, deltas []compare.Delta) (hints []string) {
	forces := func(d compare.Delta) bool { return len(d.Forcing) > 0 }
	if len(planned.Remarks) == 0 && !slices.ContainsFunc(deltas, forces) {
		var names []string
		for _, path := range planned.ReplacePaths {
			names = append(names, compare.JoinKeys(path, "."))
		}
		hints = append(hints, "The plan does not say what forces this.")
		if len(names) > 0 {
			hints[0] = "Forced by " + words.Names(names, 5) + "."
		}
	}
	if planned.Order != engine.DestroyFirst {
		hints = append(hints, orderHints[planned.Order])
	}
	return hints
}

var orderHints = map[engine.ReplaceOrder]string{
	engine.DestroyFirst: "The old object is destroyed before the new one is created.",
	engine.CreateFirst:  "The new object is created before the old one is destroyed.",
	engine.KeepOld:      "A new object takes its place. The old one keeps running, with nothing to manage it.",
}

// wholeDeltas shows an object that comes or goes, without the attributes that are not set.
func wholeDeltas(before, after *value.Value) []compare.Delta {
	object := cmp.Or(after, before)
	var unknown []string
	for key, member := range object.Entries() {
		if member.Is(value.Unknown) {
			unknown = append(unknown, key)
		}
	}
	var deltas []compare.Delta
	if shown := withoutBlanks(object, true); !isBlank(shown) {
		whole := compare.Delta{Before: shown, Form: compare.Nested}
		if after != nil {
			whole.Before, whole.After = nil, shown
		}
		deltas = append(deltas, whole)
	}
	return append(deltas, unknownDelta(unknown)...)
}

func unknownDelta(paths []string) []compare.Delta {
	if len(paths) == 0 {
		return nil
	}
	return []compare.Delta{{Remark: "unknown until applied: " + strings.Join(paths, ", ")}}
}
