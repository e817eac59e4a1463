package reclass

import (
	"slices"
)

// merge lays later over earlier. It is associative, so merged runs of classes can be reused.
func merge(earlier, later *node) *node {
	if earlier.kind == dict && later.kind == dict && !earlier.isFlagged() && !later.isFlagged() {
		return mergeDicts(earlier, later)
	}
	return &node{kind: stack, personal: earlier.personal || later.personal,
		items: slices.Concat(earlier.layers(), later.layers())}
}

func (n *node) layers() []*node {
	if n.kind == stack {
		return n.items
	}
	return []*node{n}
}

func mergeDicts(earlier, later *node) *node {
	if len(later.keys) == 0 {
		return earlier
	}
	if len(earlier.keys) == 0 {
		return later
	}
	size := len(earlier.keys) + len(later.keys)
	merged := &node{kind: dict, keys: make([]string, 0, size), items: make([]*node, 0, size),
		ranks: make([]int32, 0, size)}
	merged.personal = earlier.personal || later.personal
	offset := slices.Max(earlier.ranks) + 1
	done := 0
	copyUpTo := func(end int) {
		merged.keys = append(merged.keys, earlier.keys[done:end]...)
		merged.items = append(merged.items, earlier.items[done:end]...)
		merged.ranks = append(merged.ranks, earlier.ranks[done:end]...)
		done = end
	}
	for i, key := range later.keys {
		skipped, found := slices.BinarySearch(earlier.keys[done:], key)
		if found {
			copyUpTo(done + skipped + 1)
			last := &merged.items[len(merged.items)-1]
			*last = merge(*last, later.items[i])
			continue
		}
		copyUpTo(done + skipped)
		merged.keys, merged.items = append(merged.keys, key), append(merged.items, later.items[i])
		merged.ranks = append(merged.ranks, offset+later.ranks[i])
	}
	copyUpTo(len(earlier.keys))
	return merged
}

// mergeAll merges in halves, so that no key is copied once for every class.
func mergeAll(nodes []*node) *node {
	switch len(nodes) {
	case 0:
		return emptyDict
	case 1:
		return nodes[0]
	}
	return merge(mergeAll(nodes[:len(nodes)/2]), mergeAll(nodes[len(nodes)/2:]))
}

// sealed returns a dict whose keys' ~ and = have no effect on what it is merged with.
func (n *node) sealed() *node {
	copied := &node{kind: dict, personal: n.personal, keys: n.keys, ranks: n.ranks, items: slices.Clone(n.items)}
	for i, item := range n.items {
		if item.kind != scalar || item.isFlagged() {
			copied.items[i] = &node{kind: alias, items: n.items[i : i+1]}
		}
	}
	return copied
}
