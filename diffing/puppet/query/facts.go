package query

import (
	"bytes"
	"compress/flate"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"

	"fleetdiff/diffing/dump"
	"fleetdiff/internal/memo"
	"fleetdiff/internal/value"
)

// A factCache keeps all facts compressed, and in the clear only those that queries name.
type factCache struct {
	packed memo.Map[[2]string, packedFacts]
	named  memo.Map[[3]string, dump.JSON]
}

type packedFacts struct {
	data []byte
	err  error
}

func pack(text []byte, err error) packedFacts {
	if err != nil {
		return packedFacts{err: err}
	}
	all, err := value.FromJSON(text)
	if err != nil {
		return packedFacts{err: err}
	}
	var packed bytes.Buffer
	writer, _ := flate.NewWriter(&packed, flate.BestSpeed) // the level is valid, and a buffer takes any write
	_, _ = writer.Write(all.AppendJSON(nil))
	_ = writer.Close()
	return packedFacts{data: bytes.Clone(packed.Bytes())}
}

func (p packedFacts) unpack() []byte {
	text, _ := io.ReadAll(flate.NewReader(bytes.NewReader(p.data))) // it fails only if there is no data
	return text
}

// A node is a host as a row of the nodes or of the inventory. It reads its facts when they are looked at.
type node struct {
	Host
	environment string
	run         *run
}

func (n *node) certname() string { return n.Name }

func (n *node) cell(field string) dump.JSON {
	switch field {
	case "certname":
		return quoted(n.Name)
	case "environment", "facts_environment", "catalog_environment":
		return quoted(n.environment)
	case "facts":
		return n.all()
	case "trusted":
		return n.fact(field)
	}
	return nil
}

func (n *node) member(field, key string) dump.JSON {
	if field == "trusted" {
		return n.fact(field).Members().Get(key)
	}
	return n.fact(key)
}

func (n *node) packed() packedFacts {
	packed := n.run.db.facts.packed.Get([2]string{n.Name, n.Digest}, func() packedFacts {
		return pack(n.Facts(n.run.ctx))
	})
	if packed.err != nil {
		n.run.fail(fmt.Errorf("the facts of %s cannot be read: %w", n.Name, packed.err))
	}
	return packed
}

func (n *node) all() dump.JSON { return n.packed().unpack() }

func (n *node) fact(name string) dump.JSON {
	if n.packed().err != nil {
		return nil
	}
	return n.run.db.facts.named.Get([3]string{n.Name, n.Digest, name}, func() dump.JSON {
		return bytes.Clone(n.all().Members().Get(name))
	})
}

// facts returns those of some names, or all if names is nil, in order.
func (n *node) facts(names []string) (found dump.Members) {
	if names == nil {
		return n.all().Members()
	}
	for _, name := range names {
		if held := n.fact(name); held != nil {
			found = append(found, dump.Member{Key: name, Value: held})
		}
	}
	return found
}

// A fact is a row of the facts, or with a path one of their contents.
type fact struct {
	*node
	name        string
	value, path dump.JSON
}

func (f *fact) cell(field string) dump.JSON {
	switch field {
	case "name":
		return quoted(f.name)
	case "value":
		return f.value
	case "path":
		return f.path
	}
	return f.node.cell(field)
}

// leaves visits the scalars in v, with their paths, until visit returns false.
func leaves(v *value.Value, path []*value.Value, visit func(path []*value.Value, leaf *value.Value) bool) bool {
	if v.Kind != value.List && v.Kind != value.Map {
		return visit(path, v)
	}
	for i, item := range v.Items {
		part := value.NewInt(i)
		if v.Kind == value.Map {
			part = value.NewString(v.Keys[i])
		}
		if !leaves(item, append(path, part), visit) {
			return false
		}
	}
	return true
}

// nodes returns the hosts of this side and those outside it, in order.
func (r *run) nodes() []*node {
	all := map[string]*node{}
	for _, outside := range r.outsideNodes() {
		all[outside.Name] = outside
	}
	for _, host := range r.side.Hosts {
		environment, isElsewhere := r.exported.elsewhere[host.Name]
		if !isElsewhere {
			environment = r.side.Environment
		}
		if !host.Retired {
			host.Name = r.exported.certname(host.Name)
			all[host.Name] = &node{host, environment, r}
		}
	}
	var sorted []*node
	for _, name := range slices.Sorted(maps.Keys(all)) {
		sorted = append(sorted, all[name])
	}
	return sorted
}

func (r *run) factRows(s *selection) iter.Seq[row] {
	// What fails on its name alone need not be read.
	ofNode, ofFact := s.where.on("certname", "environment"), s.where.on("certname", "environment", "name")
	names := slices.Compact(slices.Sorted(slices.Values(s.where.factNames())))
	return func(yield func(row) bool) {
		for _, n := range r.nodes() {
			switch {
			case r.err != nil || r.ctx.Err() != nil:
				return
			case ofNode.holds(n) != yes:
			case s.entity == nodes || s.entity == inventory:
				if !yield(n) {
					return
				}
			case !n.yieldFacts(s.entity, names, ofFact, yield):
				return
			}
		}
	}
}

// yieldFacts yields the node's rows of the facts or their contents, until yield returns false.
func (n *node) yieldFacts(e *entity, names []string, mayPass *condition, yield func(row) bool) bool {
	for _, member := range n.facts(names) {
		whole := &fact{node: n, name: member.Key}
		if mayPass.holds(whole) != yes {
			continue
		}
		yieldLeaf := func(path []*value.Value, leaf *value.Value) bool {
			return yield(&fact{n, member.Key, leaf.AppendJSON(nil), value.NewList(path...).AppendJSON(nil)})
		}
		whole.value = bytes.Clone(member.Value) // a row must not keep all of the host's facts alive
		if e == facts && !yield(whole) ||
			e == factContents && !leaves(parsed(whole.value), []*value.Value{value.NewString(whole.name)}, yieldLeaf) {
			return false
		}
	}
	return true
}
