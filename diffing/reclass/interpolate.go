package reclass

import (
	"strconv"
	"strings"

	"fleetdiff/internal/value"
)

// interpolate resolves a template. One that is a single reference takes its target's type.
func (r *resolver) interpolate(n *node) (*node, *fault) {
	r.hostBound++
	if len(n.pieces) == 1 {
		return r.follow(n, &n.pieces[0])
	}
	text, f := r.join(n, n.pieces)
	if f != nil {
		return nil, f
	}
	return newScalar(value.NewString(text)), nil
}

func (r *resolver) join(at *node, pieces []piece) (string, *fault) {
	texts := make([]string, 0, 8)
	size := 0
	for i := range pieces {
		text := pieces[i].text
		if !pieces[i].isLiteral() {
			target, f := r.follow(at, &pieces[i])
			if f != nil {
				return "", f
			}
			text = r.text(target)
		}
		texts, size, r.spent = append(texts, text), size+len(text), r.spent+len(text)
		if r.overLimit(at, size) {
			return "", nil
		}
	}
	return strings.Join(texts, ""), nil
}

// follow returns the shape of what a reference or query stands for.
func (r *resolver) follow(at *node, p *piece) (*node, *fault) {
	if p.query != nil {
		if r.ask == nil {
			return nil, &fault{at: at, message: "an export cannot depend on an inventory query"}
		}
		r.depends(true)
		answer, f := r.ask(r, p.query)
		if f != nil {
			return nil, &fault{at: at, message: "the query `" + p.text + "` fails: " + f.message, missing: f.missing}
		}
		return answer, nil
	}
	if target := r.recall(p); target != nil {
		return target, nil
	}
	personal := r.personal
	path, f := r.pathOf(at, p)
	if f != nil {
		return nil, f
	}
	target := r.lookup(path, nil)
	if target == nil {
		written := r.ReferenceSentinels[0] + strings.Join(path, r.Delimiter) + r.ReferenceSentinels[1]
		return nil, &fault{at: at, message: "`" + written + "` is not defined", missing: path}
	}
	target = r.shape(target)
	if target == failedNode {
		return nullNode, nil // the fault is recorded where it is
	}
	if target.personal {
		r.depends(true) // it is one host's node, whatever it holds
	}
	if p.path != nil {
		r.followed[p.name] = resolution[*node]{target, r.personal != personal}
	}
	return target, nil
}

// recall returns where an equal reference has already led on this host, or nil.
func (r *resolver) recall(p *piece) *node {
	known := r.followed[p.name]
	if known.result != nil {
		r.depends(known.personal)
	}
	return known.result
}

func (r *resolver) pathOf(at *node, p *piece) ([]string, *fault) {
	if p.nested == nil {
		return p.path, nil
	}
	text, f := r.join(at, p.nested)
	return r.splitPath(text), f
}

// lookup returns the node at path, or nil. It shows passed, if set, each node on the way.
func (r *resolver) lookup(path []string, passed func(*node)) *node {
	n := r.root
	for i, key := range path {
		if passed != nil {
			passed(n)
		}
		n = r.shape(n)
		if n.kind == dict {
			n = n.child(key)
		} else if index, err := strconv.Atoi(key); err == nil && i < len(path)-1 &&
			index >= -len(n.items) && index < len(n.items) {
			n = n.items[(index+len(n.items))%len(n.items)] // a path may pass through a list, but not end in one
		} else {
			n = nil
		}
		if n == nil {
			return nil
		}
	}
	return n
}

// text spells a shape as Python's str() does, with map keys in the order written.
func (r *resolver) text(shape *node) string {
	// After a fault the shapes may hold a cycle, which the value does not.
	if v := r.value(shape); !shape.isContainer() || len(r.faults) > 0 {
		return v.PythonText()
	}
	return r.literal(shape)
}

func (r *resolver) literal(n *node) string {
	n = r.shape(n)
	if !n.isContainer() {
		return r.value(n).PythonLiteral()
	}
	members := make([]string, len(n.items))
	if n.kind == list {
		for i, item := range n.items {
			members[i] = r.literal(item)
		}
		return "[" + strings.Join(members, ", ") + "]"
	}
	for i, at := range n.inOrder() {
		members[i] = value.PythonQuote(n.keys[at]) + ": " + r.literal(n.items[at])
	}
	return "{" + strings.Join(members, ", ") + "}"
}
