package compare

import (
	"math"
	"slices"
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// A Delta is a place where two values differ, and are not both maps with keys.
type Delta struct {
	// Keys lead to the place, and Path is how the report names it.
	Keys []string
	Path string
	// Before and After are nil on a side that lacks the place.
	Before, After *value.Value
	// Scope is what the keys above say of its secrecy.
	Scope secrets.Scope
	Form  Form
	// Forcing holds the paths to, into or above the place that force its item to be replaced.
	Forcing [][]string
	// Remark, if set, is said in place of values.
	Remark string
}

// Form says how a delta's values are best shown.
type Form uint8

// The forms of a delta.
const (
	Plain Form = iota
	// Nested values may hold blocks, which are lists of one map, and JSON in strings. Both are compared by key.
	Nested
	// Addresses are strings that name an item, and need no quotes.
	Addresses
)

// Action says what happens at the place.
func (d Delta) Action() report.Action {
	switch {
	case d.Before == nil:
		return report.Create
	case d.After == nil:
		return report.Delete
	}
	return report.Update
}

func (d Delta) isOneLeaf() bool {
	return d.Action() == report.Update && !HasKeys(d.Before) && !HasKeys(d.After)
}

// Deltas walks two values down through their maps, and returns where they differ.
func Deltas(rules *secrets.Rules, before, after *value.Value, scope secrets.Scope) []Delta {
	room := math.MaxInt
	return deltasWithin(&room, rules, before, after, scope)
}

// deltasWithin takes the bytes of each delta from room, and stops early once that is below zero.
func deltasWithin(room *int, rules *secrets.Rules, before, after *value.Value, scope secrets.Scope) []Delta {
	var found []Delta
	var walk func(keys []string, before, after *value.Value, scope secrets.Scope)
	walk = func(keys []string, before, after *value.Value, scope secrets.Scope) {
		if !before.Is(value.Map) || !after.Is(value.Map) || len(keys) > 0 && (!HasKeys(before) || !HasKeys(after)) {
			path := JoinKeys(keys, ".")
			found = append(found,
				Delta{Keys: slices.Clone(keys), Path: path, Before: before, After: after, Scope: scope})
			*room -= deltaSize + len(path) + textSize(before) + textSize(after)
			return
		}
		for key, pair := range value.Zip(before, after) {
			if *room < 0 {
				return
			}
			if value.Equal(pair.Before, pair.After) {
				continue
			}
			inner := rules.Enter(scope, after, key).Or(rules.Enter(scope, before, key))
			walk(append(keys, key), pair.Before, pair.After, inner)
		}
	}
	if !value.Equal(before, after) {
		walk(nil, before, after, scope)
	}
	return found
}

// Split returns the deltas within a Nested one, entering blocks like maps.
func Split(rules *secrets.Rules, outer Delta) []Delta {
	var found []Delta
	for _, d := range Deltas(rules, outer.Before, outer.After, outer.Scope) {
		d.Form = Nested
		if outer.Path != "" {
			d.Path, d.Keys = strings.TrimSuffix(outer.Path+"."+d.Path, "."), slices.Concat(outer.Keys, d.Keys)
		}
		if isBlock(d.Before) && isBlock(d.After) {
			d.Path, d.Keys, d.Before, d.After = d.Path+"[0]", append(d.Keys, "0"), d.Before.Items[0], d.After.Items[0]
			found = append(found, Split(rules, d)...)
		} else {
			found = append(found, d)
		}
	}
	return found
}

func isBlock(v *value.Value) bool { return len(v.Elements()) == 1 && HasKeys(v.Items[0]) }

// HasKeys reports whether v is a map that is not empty.
func HasKeys(v *value.Value) bool { return v.Is(value.Map) && len(v.Keys) > 0 }

// DecodeJSON returns the map or list that a string encodes, or nil.
func DecodeJSON(v *value.Value) *value.Value {
	text := strings.TrimSpace(v.Str())
	if !v.Is(value.String) || text == "" || text[0] != '{' && text[0] != '[' {
		return nil
	}
	decoded, _ := value.FromJSON([]byte(text)) // text that is not JSON gives nil
	return decoded
}

// Identities spells each of items as value.AppendIdentity does.
func Identities(items []*value.Value) []string {
	ids := make([]string, len(items))
	for i, item := range items {
		ids[i] = string(value.AppendIdentity(nil, item))
	}
	return ids
}

// IsShuffle reports whether two lists have the same elements, in any order.
func IsShuffle(a, b *value.Value) bool {
	return slices.Equal(slices.Sorted(slices.Values(Identities(a.Items))),
		slices.Sorted(slices.Values(Identities(b.Items))))
}
