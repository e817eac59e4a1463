package reclass

import (
	"fmt"
	"slices"
)

// collapse merges the layers of a stack, now that references can be resolved.
func (r *resolver) collapse(n *node) (*node, *fault) {
	result := nullNode
	var previous, constant *node
	var forgiven *fault
	for i, layer := range n.items {
		next, f := r.layerShape(layer)
		if f != nil {
			// A missing reference does no harm if a scalar replaces it.
			if f.missing == nil || !r.IgnoreOverwrittenMissing || result.isContainer() || i == len(n.items)-1 {
				return nil, f
			}
			next, forgiven = nullNode, f
		}
		switch {
		case constant != nil && r.StrictConstants:
			return nil, clash(layer, constant, "a constant is set again")
		case constant != nil:
			continue
		case result.isNull() || layer.override:
			result = next
		default:
			if result, f = r.mergeShapes(result, next, previous, layer); f != nil {
				return nil, f
			}
		}
		previous = layer
		if layer.constant {
			constant = layer
		}
	}
	if forgiven != nil && result.isContainer() {
		return nil, forgiven
	}
	return result, nil
}

func (r *resolver) layerShape(layer *node) (shape *node, f *fault) {
	if layer.personal {
		r.depends(true)
	}
	switch layer.kind {
	case template:
		shape, f = r.interpolate(layer)
	case alias:
		shape = r.shape(layer)
	default:
		return layer, nil
	}
	if f == nil && shape.kind == dict {
		r.spent += len(shape.items)
		shape = shape.sealed()
	}
	return shape, f
}

// mergeShapes lays later over earlier, which is not null. The layers are where they came from.
func (r *resolver) mergeShapes(earlier, later, earlierLayer, laterLayer *node) (*node, *fault) {
	r.spent += 8 * (len(earlier.items) + len(later.items))
	if r.overLimit(laterLayer, 0) {
		return failedNode, nil
	}
	overContainer := later.isNull() && r.AllowNoneOverride
	switch [2]kind{earlier.kind, later.kind} {
	case [2]kind{scalar, scalar}:
		return later, nil
	case [2]kind{dict, dict}:
		return mergeDicts(earlier.forMerging(), later.forMerging()), nil
	case [2]kind{list, list}:
		return &node{kind: list, items: slices.Concat(earlier.items, later.items)}, nil
	case [2]kind{dict, scalar}:
		if r.AllowScalarOverDict || overContainer {
			return later, nil
		}
	case [2]kind{list, scalar}:
		if r.AllowScalarOverList || overContainer {
			return later, nil
		}
	case [2]kind{scalar, dict}:
		if r.AllowDictOverScalar {
			return later, nil
		}
	case [2]kind{scalar, list}:
		if r.AllowListOverScalar {
			return &node{kind: list, items: slices.Concat([]*node{earlier}, later.items)}, nil
		}
	}
	return nil, clash(laterLayer, earlierLayer,
		fmt.Sprintf("%s cannot be merged over %s", later.noun(), earlier.noun()))
}

func (n *node) forMerging() *node {
	if n.mergeable != nil {
		return n.mergeable
	}
	return n
}

func (n *node) noun() string {
	if n.isNull() {
		return "null"
	}
	return map[kind]string{scalar: "a scalar", list: "a list", dict: "a map"}[n.kind]
}

func clash(at, earlier *node, what string) *fault {
	if written := earlier.written(); written != nil {
		what += fmt.Sprintf(" (first set at `%s:%d`)", written.file.path, written.keyLine)
	}
	return &fault{at: at, message: what, others: []*node{earlier}}
}
