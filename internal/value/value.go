// Package value is the tree of data that every engine produces and the differ
// compares. Values are never changed once built, so snapshots share subtrees
// freely and equal pointers mean equal content.
package value

import (
	"iter"
	"maps"
	"slices"
	"strconv"
)

// MaxDepth is how deeply input may nest.
const MaxDepth = 200

// Kind says which fields of a Value are in use.
type Kind uint8

// The kinds of value.
const (
	Null      Kind = iota
	Bool           // Text is "true" or "false"
	Number         // Text holds every digit, or "inf", "-inf" or "nan"
	String         // Text is valid UTF-8
	Time           // Text is a date, or a date and a time
	Binary         // Text holds raw bytes
	List           // Items
	Map            // Keys, sorted, with Items in the same order
	Sensitive      // Items[0] is compared but never shown
	Unknown        // not known until the change is applied
)

// A Value is one node of the tree. A nil *Value stands for "absent".
type Value struct {
	Kind   Kind
	leaves int32
	Text   string
	Keys   []string
	Items  []*Value
}

// Values that need no allocation.
var (
	Nil      = &Value{Kind: Null}
	True     = &Value{Kind: Bool, Text: "true"}
	False    = &Value{Kind: Bool, Text: "false"}
	NotKnown = &Value{Kind: Unknown}
)

// NewBool returns True or False.
func NewBool(b bool) *Value {
	if b {
		return True
	}
	return False
}

// NewString returns a string, which must be valid UTF-8.
func NewString(s string) *Value { return &Value{Kind: String, Text: s} }

// NewNumber returns the number that text spells.
func NewNumber(text string) *Value { return &Value{Kind: Number, Text: text} }

// NewInt returns a whole number.
func NewInt(n int) *Value { return NewNumber(strconv.Itoa(n)) }

// NewBinary returns bytes that are not text.
func NewBinary(raw string) *Value { return &Value{Kind: Binary, Text: raw} }

// NewList returns a list that owns items.
func NewList(items ...*Value) *Value { return &Value{Kind: List, Items: items} }

// NewStrings returns a list of strings.
func NewStrings(texts []string) *Value {
	values := make([]Value, len(texts))
	items := make([]*Value, len(texts))
	for i, text := range texts {
		values[i] = Value{Kind: String, Text: text}
		items[i] = &values[i]
	}
	return NewList(items...)
}

// NewSensitive marks v as a secret.
func NewSensitive(v *Value) *Value {
	if v == nil || v.Kind == Sensitive {
		return v
	}
	return &Value{Kind: Sensitive, Items: []*Value{v}}
}

// NewMap returns a map with the given entries.
func NewMap(entries map[string]*Value) *Value {
	keys := slices.Sorted(maps.Keys(entries))
	items := make([]*Value, len(keys))
	for i, key := range keys {
		items[i] = entries[key]
	}
	return NewSortedMap(keys, items)
}

// NewSortedMap returns a map whose keys are already sorted and distinct.
func NewSortedMap(keys []string, items []*Value) *Value {
	leaves := 0
	for _, item := range items {
		leaves += item.Leaves()
	}
	return &Value{Kind: Map, Keys: keys, Items: items, leaves: int32(min(leaves, 1<<30))}
}

// Leaves counts what v holds. A list is one leaf, and so is an empty map.
func (v *Value) Leaves() int {
	if v == nil {
		return 0
	}
	return max(int(v.leaves), 1)
}

// Is reports whether v is present and of the given kind.
func (v *Value) Is(kind Kind) bool { return v != nil && v.Kind == kind }

// Get follows map keys, and returns nil where there is no such path.
func (v *Value) Get(path ...string) *Value {
	for _, key := range path {
		if !v.Is(Map) {
			return nil
		}
		i, found := slices.BinarySearch(v.Keys, key)
		if !found {
			return nil
		}
		v = v.Items[i]
	}
	return v
}

// Str returns the text of a scalar, and "" for anything else.
func (v *Value) Str() string {
	if v == nil {
		return ""
	}
	return v.Text
}

// Elements returns the items of a list, and nil for anything else.
func (v *Value) Elements() []*Value {
	if !v.Is(List) {
		return nil
	}
	return v.Items
}

// Entries yields a map's keys and values in key order, and nothing for anything else.
func (v *Value) Entries() iter.Seq2[string, *Value] {
	return func(yield func(string, *Value) bool) {
		if !v.Is(Map) {
			return
		}
		for i, key := range v.Keys {
			if !yield(key, v.Items[i]) {
				return
			}
		}
	}
}

// Plain returns the value behind a sensitive mark, or v itself.
func (v *Value) Plain() *Value {
	if v.Is(Sensitive) {
		return v.Items[0]
	}
	return v
}

// Equal reports whether a and b hold the same data with the same marks.
func Equal(a, b *Value) bool {
	if a == b {
		return true
	}
	if a == nil || b == nil || a.Kind != b.Kind || a.Text != b.Text {
		return false
	}
	return SameKeys(a, b) && slices.EqualFunc(a.Items, b.Items, Equal)
}

// SameKeys reports whether two values have the same keys. Maps made from one source often share the very slice.
func SameKeys(a, b *Value) bool {
	if len(a.Keys) != len(b.Keys) {
		return false
	}
	return len(a.Keys) == 0 || &a.Keys[0] == &b.Keys[0] || slices.Equal(a.Keys, b.Keys)
}

// A Pair is what two maps hold under one key; a side that lacks the key is nil.
type Pair struct{ Before, After *Value }

// Zip yields the keys of two maps in order, with what each holds there.
func Zip(before, after *Value) iter.Seq2[string, Pair] {
	return func(yield func(string, Pair) bool) {
		i, j := 0, 0
		for i < len(before.Keys) || j < len(after.Keys) {
			var key string
			var pair Pair
			switch {
			case i < len(before.Keys) && j < len(after.Keys) && before.Keys[i] == after.Keys[j]:
				key, pair = before.Keys[i], Pair{before.Items[i], after.Items[j]}
				i, j = i+1, j+1
			case j == len(after.Keys) || i < len(before.Keys) && before.Keys[i] < after.Keys[j]:
				key, pair.Before = before.Keys[i], before.Items[i]
				i++
			default:
				key, pair.After = after.Keys[j], after.Items[j]
				j++
			}
			if !yield(key, pair) {
				return
			}
		}
	}
}
