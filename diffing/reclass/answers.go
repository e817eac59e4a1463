package reclass

import (
	"fmt"
	"strings"

	"fleetdiff/internal/value"
)

// A peer is what queries see of a node.
type peer struct {
	name        string
	environment *value.Value
	// exports hold no references. A part whose reference failed has the value failed.
	exports *node
	// problem is set if not even its classes can be worked out; unreadable, if its own file is at fault.
	problem    string
	unreadable bool
}

func (inv *inventory) loadPeers() []peer {
	peers := make([]peer, 0, len(inv.nodes))
	for _, name := range inv.nodeNames {
		if inv.session.Err() != nil {
			break // every caller then fails, by inv.err
		}
		h := inv.host(name)
		p := peer{name: name, environment: h.environment, unreadable: h.file.problem != nil}
		if h.problem != nil {
			p.problem = h.problem.String()
		} else if h.hasExports() {
			r, exports := h.newResolver(nil)
			r.ask = nil
			p.exports = r.ordered(exports, r.value(exports).Value)
			r.release()
		}
		peers = append(peers, p)
	}
	return peers
}

// answer runs a query for a host. Hosts that ask the same share the answer.
func (h *host) answer(r *resolver, q *query) (*node, *fault) {
	wanted := make([]*value.Value, len(q.tests))
	for i, t := range q.tests {
		wanted[i] = t.constant
		if t.self == nil {
			continue
		}
		name := strings.Join(t.self, r.Delimiter)
		own := r.lookup(t.self, nil)
		if own == nil {
			return nil, &fault{message: "`" + name + "` is not defined", missing: t.self}
		}
		wanted[i] = r.value(own).Value
		if wanted[i].Kind == value.Null {
			return nil, &fault{message: "`" + name + "` is null"}
		}
	}
	key := q.text + string(value.NewList(append(wanted, h.environment)...).AppendJSON(nil))
	result := h.inventory.answers.Get(key, func() answer { return h.inventory.run(q, h.environment, wanted) })
	return result.node, result.fault
}

func (inv *inventory) run(q *query, environment *value.Value, wanted []*value.Value) answer {
	var names []string
	var values []*node
	for _, p := range inv.peers() {
		if p.unreadable && inv.IgnoreFailedNode ||
			!p.unreadable && !q.allEnvs && !value.Equal(p.environment, environment) {
			continue
		}
		if p.problem != "" {
			return answer{fault: &fault{message: fmt.Sprintf("`%s` does not render: %s", p.name, p.problem)}}
		}
		var broken []string
		export := func(path []string) *node {
			v, whole := exportAt(p.exports, path)
			if !whole {
				broken = path
			}
			return v
		}
		matches := true
		for i, t := range q.tests { // left to right, with no precedence
			v := export(t.export).plainValue()
			if holds := v != nil && value.PythonEqual(v, wanted[i]) != t.negated; t.or {
				matches = matches || holds
			} else {
				matches = matches && holds
			}
		}
		selected := newScalar(value.NewString(p.name))
		if q.selects != nil {
			selected = export(q.selects)
		}
		if broken != nil && !q.ignoreErrors {
			return answer{fault: &fault{message: fmt.Sprintf(
				"the export `%s` of `%s` has a reference that is not defined",
				strings.Join(broken, inv.Delimiter), p.name)}}
		}
		if matches && selected != nil {
			names, values = append(names, p.name), append(values, selected)
		}
	}
	if q.selects == nil {
		return answer{node: &node{kind: list, items: values}}
	}
	// reclass has the peers in the order in which the master's disk lists their files, which nothing here tells.
	return answer{node: &node{kind: dict, keys: names, items: values, ranks: make([]int32, len(names))}}
}

// exportAt returns an export without the parts that failed, and whether none did.
func exportAt(n *node, path []string) (export *node, whole bool) {
	for ; n != nil && !n.hasFailed() && len(path) > 0; path = path[1:] {
		n = n.child(path[0])
	}
	switch {
	case n == nil || n.hasFailed():
		return nil, n == nil
	case n.kind == scalar:
		return n, true
	}
	whole = true
	export = n.keeping(func(i int) *node {
		kept, itemWhole := exportAt(n.items[i], nil)
		whole = whole && itemWhole
		return kept
	})
	return export, whole
}

func (n *node) hasFailed() bool { return n.fixed.Load() == failed }

type answer struct {
	node  *node
	fault *fault
}
