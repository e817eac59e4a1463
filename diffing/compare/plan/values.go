package plan

import (
	"slices"

	"fleetdiff/diffing/compare"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// An attribute is one place where a planned object differs.
type attribute struct {
	compare.Delta
	// takenBack is set if only the target branch edits it; the delta then undoes that edit.
	takenBack bool
}

// attributes returns what a plan changes in an item, but for what the settings ignore.
func (p *comparison) attributes(item *engine.Item) []attribute {
	planned := item.Planned
	whole := attribute{Delta: compare.Delta{Before: planned.Prior, After: item.Value}}
	whole.Scope = compare.ScopeOf(p.Secrets, item)
	return slices.DeleteFunc(p.below(whole), func(a attribute) bool {
		ignored := a.Path != "" && p.Ignores(item.Address, a.Path) && len(forcingPaths(planned, a)) == 0
		p.ignored = p.ignored || ignored
		return ignored
	})
}

// below splits an attribute into those within it.
func (p *comparison) below(outer attribute) []attribute {
	var found []attribute
	for _, d := range compare.Split(p.Secrets, outer.Delta) {
		found = append(found, attribute{Delta: d})
	}
	return found
}

func shortSecrets(snapshots ...*engine.Snapshot) (short []string) {
	for _, snapshot := range snapshots {
		for _, secret := range snapshot.Secrets {
			if len(secret) < secrets.MinCopyLength && secret != "true" && secret != "false" {
				short = append(short, secret)
			}
		}
	}
	slices.Sort(short)
	return slices.Compact(short)
}

// isBlank reports whether v is one of the many ways to leave an attribute unset.
func isBlank(v *value.Value) bool {
	return v == nil || v.Kind != value.Unknown && v.Text == "" && len(v.Items) == 0
}

func alikeButForBlanks(a, b *value.Value) bool {
	if a.Is(value.Map) && b.Is(value.Map) {
		for _, pair := range value.Zip(a, b) {
			if !alikeButForBlanks(pair.Before, pair.After) {
				return false
			}
		}
		return true
	}
	return isBlank(a) && isBlank(b) || value.Equal(a, b) ||
		a.Is(value.List) && b.Is(value.List) && slices.EqualFunc(a.Items, b.Items, alikeButForBlanks)
}

// withoutBlanks drops the null members of maps, and at the top also the empty and unknown ones.
// Further down an empty value may be the point, as in a block that only switches something on.
func withoutBlanks(v *value.Value, top bool) *value.Value {
	if v.Is(value.List) {
		return value.MapItems(v, func(item *value.Value) *value.Value { return withoutBlanks(item, false) })
	}
	if !v.Is(value.Map) {
		return v
	}
	var keys []string
	var items []*value.Value
	for key, item := range v.Entries() {
		if !item.Is(value.Null) && (!top || !isBlank(item) && !item.Is(value.Unknown)) {
			keys, items = append(keys, key), append(items, withoutBlanks(item, false))
		}
	}
	return value.NewSortedMap(keys, items)
}
