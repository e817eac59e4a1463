package diffing

import (
	"slices"
	"strings"

	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// An attribute is one place where a planned object differs.
type attribute struct {
	delta
	path string
	// takenBack is set if only the target branch edits it; the delta then undoes that edit.
	takenBack bool
}

// attributes returns what a plan changes in an item, but for what the settings ignore.
func (p *planComparison) attributes(item *Item) []attribute {
	planned := item.Planned
	whole := attribute{delta: delta{before: planned.Prior, after: item.Value}}
	if planned.Subject == Output {
		whole.scope = p.redactor.Named(item.Address[strings.IndexByte(item.Address, '.')+1:])
	}
	return slices.DeleteFunc(p.below(whole), func(a attribute) bool {
		ignored := a.path != "" && p.ignores(item.Address, a.path) && len(planned.forcingPaths(a)) == 0
		p.ignored = p.ignored || ignored
		return ignored
	})
}

// below splits an attribute into those within it. A list of one map is a nested block, and is entered like a map.
func (p *planComparison) below(outer attribute) []attribute {
	var found []attribute
	for _, d := range p.deltas(outer.before, outer.after, outer.scope) {
		a := attribute{delta: d, path: joinKeys(d.keys, ".")}
		if outer.path != "" {
			a.path, a.keys = strings.TrimSuffix(outer.path+"."+a.path, "."), slices.Concat(outer.keys, d.keys)
		}
		if isBlock(a.before) && isBlock(a.after) {
			a.path, a.keys, a.before, a.after = a.path+"[0]", append(a.keys, "0"), a.before.Items[0], a.after.Items[0]
			found = append(found, p.below(a)...)
		} else {
			found = append(found, a)
		}
	}
	return found
}

func isBlock(v *value.Value) bool { return len(v.Elements()) == 1 && hasKeys(v.Items[0]) }

// attributeFields describes an attribute, with JSON inside strings compared by key.
func (p *planComparison) attributeFields(a attribute) (fields []Field) {
	a.before, a.after = p.openJSON(a.before, a.after, a.scope)
	for _, inner := range p.below(a) {
		if old := decodeJSON(inner.before); old != nil && value.Equal(old, decodeJSON(inner.after)) {
			fields = append(fields, Field{Path: inner.path, Diff: []string{"@the same JSON, in another layout"}})
			continue
		}
		inner.before, inner.after = p.markShortSecrets(inner.before), p.markShortSecrets(inner.after)
		fields = append(fields, p.fields(inner.path, inner.delta)...)
	}
	return fields
}

// openJSON replaces strings of JSON with what they encode, where both sides have one or one side has nothing.
// Strings that encode the same are left alone, so that they still differ.
func (p *planComparison) openJSON(before, after *value.Value, scope secrets.Scope) (*value.Value, *value.Value) {
	if value.Equal(before, after) {
		return before, after
	}
	if before.Is(value.String) || after.Is(value.String) {
		old, oldOK := p.decodeShown(before, scope)
		current, currentOK := p.decodeShown(after, scope)
		if oldOK && currentOK && !value.Equal(old, current) {
			return old, current
		}
		return before, after
	}
	shape := before
	if shape == nil {
		shape = after
	}
	paired := before == nil || after == nil || before.Kind == after.Kind && len(before.Items) == len(after.Items) && slices.Equal(before.Keys, after.Keys)
	if !paired || shape.Kind != value.Map && shape.Kind != value.List {
		return before, after
	}
	sides := [2]*value.Value{withOwnItems(before), withOwnItems(after)}
	for i := range shape.Items {
		inner := scope
		if shape.Kind == value.Map {
			inner = p.redactor.Enter(scope, shape, shape.Keys[i])
		}
		old, current := p.openJSON(itemAt(before, i), itemAt(after, i), inner)
		for side, item := range [2]*value.Value{old, current} {
			if item != nil {
				sides[side].Items[i] = item
			}
		}
	}
	return sides[0], sides[1]
}

func itemAt(v *value.Value, i int) *value.Value {
	if v == nil {
		return nil
	}
	return v.Items[i]
}

func withOwnItems(v *value.Value) *value.Value {
	if v == nil {
		return nil
	}
	clone := *v
	clone.Items = slices.Clone(v.Items)
	return &clone
}

// decodeShown decodes a string after its secrets are masked, since a secret
// that is itself JSON could not be found once it was taken apart.
func (p *planComparison) decodeShown(v *value.Value, scope secrets.Scope) (*value.Value, bool) {
	if v == nil || v.Is(value.Null) || v.Is(value.Unknown) {
		return v, true
	}
	if decodeJSON(v) == nil {
		return nil, false
	}
	decoded := decodeJSON(p.secrets().Mask(v, scope))
	return decoded, decoded != nil
}

// decodeJSON returns the map or list that a string encodes, or nil.
func decodeJSON(v *value.Value) *value.Value {
	text := strings.TrimSpace(v.Str())
	if !v.Is(value.String) || text == "" || text[0] != '{' && text[0] != '[' {
		return nil
	}
	decoded, _ := value.FromJSON([]byte(text)) // text that is not JSON gives nil
	return decoded
}

func shortSecrets(snapshots ...*Snapshot) map[string]bool {
	short := map[string]bool{}
	for _, snapshot := range snapshots {
		for _, secret := range snapshot.Secrets {
			if len(secret) < secrets.MinCopyLength && secret != "true" && secret != "false" {
				short[secret] = true
			}
		}
	}
	return short
}

func (p *planComparison) markShortSecrets(v *value.Value) *value.Value {
	switch {
	case len(p.shortSecrets) == 0:
	case v.Is(value.String) && p.shortSecrets[v.Text]:
		return value.NewSensitive(v)
	case v.Is(value.Map) || v.Is(value.List):
		return value.MapItems(v, p.markShortSecrets)
	}
	return v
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
	return isBlank(a) && isBlank(b) || value.Equal(a, b) || a.Is(value.List) && b.Is(value.List) && slices.EqualFunc(a.Items, b.Items, alikeButForBlanks)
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
