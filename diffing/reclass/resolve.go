package reclass

import (
	"fmt"
	"math"
	"unique"

	"fleetdiff/internal/value"
)

const (
	// maxExpansion bounds a host's pillar, in values plus bytes of text, once references are followed.
	maxExpansion = 32 << 20
	maxDepth     = 2000
)

// failed is the value of a node whose own reference could not be resolved.
var (
	failed     = &value.Value{Kind: value.Null}
	failedNode = newScalar(failed)
)

// A resolver works out the values of one host. Each node is resolved once, on demand.
type resolver struct {
	*options
	root *node
	// ask answers an inventory query; it is nil while exports are worked out for one.
	ask func(*resolver, *query) (*node, *fault)

	// common is what the host's family has resolved already; it is only read.
	own, common resolutions
	// followed holds where references lead, since a host has many times more references than paths.
	followed map[unique.Handle[string]]resolution[*node]
	faults   []*fault
	// hostBound counts the steps whose outcome depends on the host, and
	// personal those whose outcome differs even within its family.
	hostBound, personal int
	depth               int
	spent               int
}

func newResolver() *resolver {
	return &resolver{own: newResolutions(), followed: map[unique.Handle[string]]resolution[*node]{}}
}

type resolved struct {
	*value.Value
	size int
}

// A fault is why a node has no value.
type fault struct {
	at      *node
	message string
	// missing is the path of a reference that leads nowhere.
	missing []string
	// others had a part in it too.
	others []*node
}

// depends notes that what is being resolved depends on the host.
func (r *resolver) depends(personal bool) {
	r.hostBound++
	if personal {
		r.personal++
	}
}

func (r *resolver) record(f *fault) *node {
	r.depends(true)
	r.faults = append(r.faults, f)
	return failedNode
}

// overLimit reports whether the host has passed a limit; all further work then stops.
func (r *resolver) overLimit(at *node, size int) bool {
	if r.spent < 0 {
		r.depends(true)
		return true
	}
	switch {
	case r.depth > maxDepth:
		r.record(&fault{at: at, message: fmt.Sprintf("references lead more than %d steps deep", maxDepth)})
	case size > maxExpansion || r.spent > 4*maxExpansion:
		message := fmt.Sprintf("references expand to more than the limit of %d MiB", maxExpansion>>20)
		r.record(&fault{at: at, message: message})
	default:
		return false
	}
	r.spent = math.MinInt / 2
	return true
}

// value returns what a node comes to. On a fault it records it and carries on with null.
func (r *resolver) value(n *node) resolved {
	if n.personal {
		r.depends(true)
	}
	if v := n.fixed.Load(); v != nil {
		return resolved{v, int(n.size.Load())}
	}
	hostBound, personal := r.hostBound, r.personal
	var result resolved
	if n.isContainer() {
		known, seen := either(r.common.values, r.own.values, n)
		if seen && known.result.Value == nil {
			return r.value(r.record(&fault{at: n, message: "a reference leads to a map or list that it is itself in"}))
		} else if seen {
			r.depends(known.personal)
			return known.result
		}
		r.own.values[n] = resolution[resolved]{}
		result = r.container(n)
		r.own.values[n] = resolution[resolved]{result, r.personal != personal}
	} else {
		result = r.value(r.shape(n))
	}
	if r.hostBound == hostBound {
		n.fix(result.Value, result.size)
	}
	return result
}

func (r *resolver) container(n *node) resolved {
	r.depth++
	defer func() { r.depth-- }()
	items, size := make([]*value.Value, len(n.items)), 1
	for i, item := range n.items {
		r.spent++
		if r.overLimit(n, size) {
			return resolved{failed, 1}
		}
		inner := r.value(item)
		items[i], size = inner.Value, size+inner.size
	}
	if r.overLimit(n, size) {
		return resolved{failed, 1}
	}
	if n.kind == list {
		return resolved{value.NewList(items...), size}
	}
	return resolved{value.NewSortedMap(n.keys, items), size}
}

// shape resolves a node just far enough to be a scalar, list or dict.
func (r *resolver) shape(n *node) *node {
	// A plain dict is the same for a family but for its values, which tell for themselves.
	if n.personal && (n.kind != dict || n.isFlagged()) {
		r.depends(true)
	}
	switch n.kind {
	case scalar, list, dict:
		return n
	case alias:
		return r.shape(n.items[0])
	}
	if len(n.pieces) == 1 {
		if target := r.recall(&n.pieces[0]); target != nil {
			return target
		}
	}
	known, seen := either(r.common.shapes, r.own.shapes, n)
	if known.result != nil {
		r.depends(known.personal)
		return known.result
	} else if seen {
		return r.record(&fault{at: n, message: "references form a cycle"})
	}
	if r.overLimit(n, 0) {
		return failedNode
	}
	r.own.shapes[n] = resolution[*node]{}
	personal := r.personal
	r.depth++
	var result *node
	var f *fault
	if n.kind == template {
		result, f = r.interpolate(n)
	} else {
		result, f = r.collapse(n)
	}
	if f != nil {
		result = r.record(f)
	}
	r.depth--
	r.own.shapes[n] = resolution[*node]{result, r.personal != personal}
	return result
}
