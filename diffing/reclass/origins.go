package reclass

import (
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
)

// A tracer finds the lines that made a host's values, through references.
type tracer struct {
	host          *host
	root, exports *node

	// These are set on first use: most snapshots are never asked.
	resolver *resolver
	steps    map[*source]step

	found           []engine.Origin
	visited, passed map[*node]bool
	files           []*source
}

func (t *tracer) start() {
	if t.resolver == nil {
		t.resolver = newResolver()
		t.resolver.options, t.resolver.root, t.resolver.ask = t.host.inventory.options, t.root, t.host.answer
		t.steps = make(map[*source]step, len(t.host.lineage.steps))
		t.visited, t.passed = map[*node]bool{}, map[*node]bool{}
		for _, s := range t.host.lineage.steps {
			t.steps[s.file] = s
		}
	}
	t.found, t.files = nil, t.files[:0]
	clear(t.visited)
	clear(t.passed)
}

func (t *tracer) origins(address string, path []string, _ []engine.Part) []engine.Origin {
	t.start()
	n := t.root
	switch address {
	case "parameters":
	case "exports":
		n = t.exports
	default:
		return t.listOrigins(address)
	}
	key := strings.Join(path, t.resolver.Delimiter)
	for i := 0; n != nil && i < len(path); i++ {
		t.pass(n)
		if address == "parameters" {
			t.throughQueries(n, path[i:])
		}
		n = t.resolver.shape(n).child(path[i])
	}
	if n != nil {
		t.trace(n, engine.Sets, key)
	}
	return t.withIncludes()
}

// throughQueries follows a path that starts with a peer's name into that peer's exports.
func (t *tracer) throughQueries(n *node, path []string) {
	inv := t.host.inventory
	for _, layer := range n.layers() {
		if _, isPeer := inv.nodes[path[0]]; !isPeer || len(layer.pieces) != 1 || layer.pieces[0].query == nil {
			continue
		}
		q, peer := layer.pieces[0].query, inv.host(path[0])
		if peer.problem != nil {
			continue
		}
		r, exports := peer.newResolver(nil)
		theirs := &tracer{host: peer, root: r.root, exports: exports}
		r.release()
		t.found = append(t.found, theirs.origins("exports", slices.Concat(q.selects, path[1:]), nil)...)
		for _, one := range q.tests {
			t.found = append(t.found, theirs.origins("exports", one.export, nil)...)
		}
	}
}

func (t *tracer) faultOrigins(f *fault) []engine.Origin {
	t.start()
	for _, n := range append([]*node{f.at}, f.others...) {
		if n = n.written(); n != nil {
			t.note(n, engine.Sets, "")
		}
	}
	if f.missing != nil {
		t.resolver.lookup(f.missing, t.pass)
	}
	return t.withIncludes()
}

// listOrigins serves the items that are not parameters, which are traced by file.
func (t *tracer) listOrigins(address string) []engine.Origin {
	for _, s := range append(slices.Clone(t.host.lineage.steps), step{file: t.host.file}) {
		if lines, sets := s.file.sectionLines[address]; sets && (address != "environment" || s.file == t.host.file) {
			t.found = append(t.found,
				engine.Origin{File: s.file.path, Line: lines[0], EndLine: lines[1],
					Relation: engine.Sets, Key: address})
			t.files = append(t.files, s.file)
		}
	}
	return t.withIncludes()
}

func (t *tracer) note(n *node, part engine.Relation, key string) {
	if n.file == nil {
		return
	}
	origin := engine.Origin{File: n.file.path, Line: int(n.line), EndLine: int(n.endLine), Relation: part, Key: key}
	if n.isContainer() || n.keyLine != n.line {
		t.found = append(t.found, engine.Origin{File: n.file.path, Line: int(n.keyLine), Relation: part, Key: key})
	}
	if !n.isContainer() {
		t.found = append(t.found, origin)
	}
	if part != engine.Overridden && !slices.Contains(t.files, n.file) {
		t.files = append(t.files, n.file)
	}
}

// pass notes what decided the way through a node: references, and ~ or =.
func (t *tracer) pass(n *node) {
	switch {
	case n.kind == stack || n.kind == alias:
		for _, layer := range n.items {
			t.pass(layer)
		}
	case n.kind == template && !t.passed[n]:
		t.passed[n] = true
		t.note(n, engine.Referenced, "")
		t.references(n, n.pieces, func(target *node, _ string) { t.pass(target) })
	case n.isFlagged() || n.kind == scalar:
		t.note(n, engine.Referenced, "")
	}
}

// trace notes everything that has a part in a node's value.
func (t *tracer) trace(n *node, part engine.Relation, key string) {
	if t.visited[n] {
		return
	}
	t.visited[n] = true
	t.note(n, part, key)
	first := 0
	if n.kind == stack {
		first = t.firstLiveLayer(n)
		for _, layer := range n.items[:first] {
			if layer = layer.written(); layer != nil {
				t.note(layer, engine.Overridden, key)
			}
		}
	}
	for i, item := range n.items[first:] {
		if n.kind == dict {
			t.trace(item, part, key+t.resolver.Delimiter+n.keys[i])
		} else {
			t.trace(item, part, key)
		}
		if item.constant && n.kind == stack {
			break
		}
	}
	t.references(n, n.pieces, func(target *node, name string) { t.trace(target, engine.Referenced, name) })
}

// firstLiveLayer returns the layer of a stack that discards those before it.
func (t *tracer) firstLiveLayer(n *node) int {
	first := 0
	for i, layer := range n.items {
		if layer.override || !t.resolver.shape(layer).isContainer() {
			first = i
		}
		if layer.constant {
			break
		}
	}
	return first
}

// references hands visit the target of each reference among pieces.
func (t *tracer) references(at *node, pieces []piece, visit func(target *node, name string)) {
	for i, p := range pieces {
		if p.isLiteral() || p.query != nil {
			continue
		}
		t.references(at, p.nested, func(target *node, name string) { t.trace(target, engine.Referenced, name) })
		if path, f := t.resolver.pathOf(at, &pieces[i]); f == nil {
			if target := t.resolver.lookup(path, t.pass); target != nil {
				visit(target, strings.Join(path, t.resolver.Delimiter))
			}
		}
	}
}

// withIncludes adds the lines by which the host came to have the files that were noted.
func (t *tracer) withIncludes() []engine.Origin {
	seen := map[*source]bool{}
	for _, file := range t.files {
		for s, found := t.steps[file]; found && !seen[s.file]; s, found = t.steps[s.by] {
			seen[s.file] = true
			if s.by != nil {
				t.found = append(t.found,
					engine.Origin{File: s.by.path, Line: s.line, Relation: engine.Includes, Key: s.file.path})
			} else if s.line >= 0 {
				line := t.host.file.classes[s.line].line
				t.found = append(t.found,
					engine.Origin{File: t.host.file.path, Line: line, Relation: engine.Includes, Key: s.file.path})
			}
		}
	}
	return t.found
}
