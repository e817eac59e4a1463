package reclass

import (
	"slices"
	"sync/atomic"

	"fleetdiff/internal/value"
)

type kind uint8

const (
	scalar   kind = iota
	template      // a string with references or queries
	list
	dict
	// A stack is the values that several files give one key, which can be merged
	// only once references are known.
	stack
	// An alias is a part of a referenced map. It hides that part's ~ and =, which do not travel.
	alias
)

// A node is a value before references are resolved. Nodes never change, so
// hosts, and both sides of a change, share them.
type node struct {
	kind               kind
	override, constant bool
	// personal is set for a node that belongs to one host, or was merged with one that does.
	personal bool
	// fixed and size are the node's value, once it is known not to depend on the host.
	size  atomic.Int32
	fixed atomic.Pointer[value.Value]

	pieces []piece
	items  []*node  // of a list, dict or stack; the target of an alias
	keys   []string // of a dict, sorted
	ranks  []int32  // of a dict: lower for keys that were written earlier
	// mergeable is a ~ or = dict with the prefixes of its own keys understood.
	// Reclass understands them only if something is merged with it.
	mergeable *node

	file                   *source // nil for a node that merging made
	keyLine, line, endLine int32
}

func newScalar(v *value.Value) *node {
	n := &node{kind: scalar}
	n.fix(v, len(v.Text)+1)
	return n
}

func (n *node) fix(v *value.Value, size int) {
	n.size.Store(int32(size))
	n.fixed.Store(v)
}

var (
	nullNode  = newScalar(value.Nil)
	emptyDict = &node{kind: dict}
)

func (n *node) isNull() bool      { return n.kind == scalar && n.fixed.Load().Kind == value.Null }
func (n *node) isContainer() bool { return n.kind == list || n.kind == dict }
func (n *node) isFlagged() bool   { return n.override || n.constant }

func (n *node) child(key string) *node {
	if i, found := slices.BinarySearch(n.keys, key); found {
		return n.items[i]
	}
	return nil
}

func dictOf(key string, content *node) *node {
	return &node{kind: dict, keys: []string{key}, items: []*node{content}, ranks: []int32{0}}
}

// fromValue returns plain data as nodes, so that it can be merged and looked into.
func fromValue(v *value.Value) *node {
	if v.Kind != value.List && v.Kind != value.Map {
		return newScalar(v)
	}
	n := &node{kind: list, items: make([]*node, len(v.Items))}
	for i, item := range v.Items {
		n.items[i] = fromValue(item)
	}
	if v.Kind == value.Map {
		n.kind, n.keys, n.ranks = dict, v.Keys, make([]int32, len(v.Keys))
	}
	return n
}

// written returns the node itself, or else a part of it, that stands in a file.
func (n *node) written() *node {
	if n.file != nil {
		return n
	}
	for _, item := range slices.Backward(n.items) {
		if found := item.written(); found != nil {
			return found
		}
	}
	return nil
}

// keyPath returns the keys under which a node stands in its file.
func (n *node) keyPath() []string {
	var find func(in *node) ([]string, bool)
	find = func(in *node) ([]string, bool) {
		if in == n {
			return nil, true
		}
		if in.mergeable != nil {
			if path, found := find(in.mergeable); found {
				return path, true
			}
		}
		for i, item := range in.items {
			if path, found := find(item); found && in.kind == dict {
				return append([]string{in.keys[i]}, path...), true
			} else if found {
				return path, true
			}
		}
		return nil, false
	}
	if path, found := find(n.file.parameters); found {
		return path
	}
	path, _ := find(n.file.exports)
	return append([]string{"exports"}, path...)
}
