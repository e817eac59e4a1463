package reclass

import (
	"cmp"
	"slices"

	"fleetdiff/internal/value"
)

// PillarTopic is what a node's snapshot exports for Salt: the JSON of what reclass's ext_pillar gives the minion.
// Unlike a value's, its maps are in reclass's order, which is the order in which a template loops over them.
const PillarTopic = "ext_pillar"

// NodeKey is where that pillar describes the node itself.
const NodeKey = "__reclass__"

// inOrder returns the indexes of a dict's keys, in the order in which they were first set.
func (n *node) inOrder() []int {
	order := make([]int, len(n.items))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(n.ranks[a], n.ranks[b]) })
	return order
}

// ordered returns v, which is the value of n, as plain nodes that keep the order of n's keys.
func (r *resolver) ordered(n *node, v *value.Value) *node {
	if v.Kind != value.List && v.Kind != value.Map {
		return newScalar(v)
	}
	shape := r.shape(n)
	plain := &node{kind: shape.kind, keys: shape.keys, ranks: shape.ranks, items: make([]*node, len(v.Items))}
	for i, item := range v.Items {
		plain.items[i] = r.ordered(shape.items[i], item)
	}
	return plain
}

// plainValue returns the value of nodes that hold no reference.
func (n *node) plainValue() *value.Value {
	if n == nil {
		return nil
	}
	if n.kind == scalar {
		return n.fixed.Load()
	}
	items := make([]*value.Value, len(n.items))
	for i, item := range n.items {
		items[i] = item.plainValue()
	}
	if n.kind == list {
		return value.NewList(items...)
	}
	return value.NewSortedMap(n.keys, items)
}

// appendJSON writes nodes that hold no reference, with each dict in its order.
func (n *node) appendJSON(out []byte) []byte {
	switch n.kind {
	case list:
		out = append(out, '[')
		for i, item := range n.items {
			if i > 0 {
				out = append(out, ',')
			}
			out = item.appendJSON(out)
		}
		return append(out, ']')
	case dict:
		out = append(out, '{')
		for i, at := range n.inOrder() {
			if i > 0 {
				out = append(out, ',')
			}
			out = append(value.NewString(n.keys[at]).AppendJSON(out), ':')
			out = n.items[at].appendJSON(out)
		}
		return append(out, '}')
	}
	return n.fixed.Load().AppendJSON(out)
}

// pillar is for a host that renders. It resolves the host again, since few runs want the order.
func (h *host) pillar() []byte {
	r, _ := h.newResolver(nil)
	defer r.release()
	parameters := r.ordered(r.root, r.value(r.root).Value)
	about := mergeAll([]*node{
		dictOf("nodename", fromValue(value.NewString(h.name))),
		dictOf("applications", fromValue(value.NewStrings(h.applications()))),
		dictOf("classes", fromValue(h.lineage.classesList())),
		dictOf("environment", fromValue(h.environment)),
	})
	return merge(parameters.without(NodeKey), dictOf(NodeKey, about)).appendJSON(nil)
}

func (n *node) without(key string) *node {
	return n.keeping(func(i int) *node {
		if n.keys[i] == key {
			return nil
		}
		return n.items[i]
	})
}

// keeping returns a list or dict with the items that pick gives. It leaves out those for which that gives nil.
func (n *node) keeping(pick func(i int) *node) *node {
	kept := &node{kind: n.kind}
	for i := range n.items {
		item := pick(i)
		if item == nil {
			continue
		}
		kept.items = append(kept.items, item)
		if n.kind == dict {
			kept.keys, kept.ranks = append(kept.keys, n.keys[i]), append(kept.ranks, n.ranks[i])
		}
	}
	return kept
}
