package value

import "slices"

// MapItems returns v with each of its items passed through convert. It copies v only if one changes.
func MapItems(v *Value, convert func(*Value) *Value) *Value {
	if v == nil {
		return nil
	}
	var items []*Value
	for i, item := range v.Items {
		if converted := convert(item); converted != item {
			if items == nil {
				items = slices.Clone(v.Items)
			}
			items[i] = converted
		}
	}
	switch {
	case items == nil:
		return v
	case v.Kind == Map:
		return NewSortedMap(v.Keys, items)
	}
	return &Value{Kind: v.Kind, Items: items}
}

// Rewrite returns v with each part replaced by what change makes of it, from the leaves up.
func Rewrite(v *Value, change func(*Value) *Value) *Value {
	if v == nil {
		return nil
	}
	return change(MapItems(v, func(item *Value) *Value { return Rewrite(item, change) }))
}

// EqualUnmarked is Equal but for sensitive marks, at any depth.
func EqualUnmarked(a, b *Value) bool {
	return Equal(Rewrite(a, (*Value).Plain), Rewrite(b, (*Value).Plain))
}
