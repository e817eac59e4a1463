package query

import (
	"cmp"

	"fleetdiff/diffing/dump"
	"fleetdiff/internal/memo"
	"fleetdiff/internal/value"
)

// A table is resources in the order of their hosts, types and titles. It makes an index when a query could use one,
// since thousands of hosts may each ask for a few rows.
type table struct {
	rows []*resource
	// elsewhere maps the hosts that get no catalog from this tree to their environments.
	elsewhere map[string]string
	// certnames maps the targets whose certnames are not their names to those.
	certnames map[string]string
	// unseen is the first host whose resources are unknown, if any.
	unseen  string
	err     error
	indexes memo.Map[indexName, map[string][]*resource]
}

func (t *table) certname(target string) string { return cmp.Or(t.certnames[target], target) }

// An indexName says by what an index finds rows, and among those of which type, if of one.
type indexName struct{ typ, by string }

// A probe looks up the rows that have a key.
type probe struct {
	// by names what keys returns.
	by   string
	keys func(row) []dump.JSON
	key  dump.JSON
}

// probe returns what finds the resources that pass a valid test of f, if anything does.
func (f field) probe(operator string, literal *value.Value) *probe {
	if operator != "=" || !literal.Is(value.String) || f.hasIndex() {
		return nil
	}
	keys := func(r row) []dump.JSON { return []dump.JSON{f.follow(r, true)} }
	if f.kind == tagsField {
		keys = func(r row) []dump.JSON { return f.of(r).Elements(value.MaxValues) }
	}
	return &probe{f.text, keys, quoted(literal.Text)}
}

func parameterProbe(name string, wanted dump.JSON) *probe {
	keys := func(r row) []dump.JSON { return []dump.JSON{r.member("parameters", name)} }
	return &probe{"parameter " + name, keys, wanted}
}

// candidates returns some rows, among which are all that pass.
func (t *table) candidates(where *condition) []*resource {
	var probes []*probe
	rows, typ := t.rows, ""
	for _, conjunct := range where.conjuncts() {
		if p := conjunct.probe; p != nil && p.by == "type" && typ == "" {
			rows, typ = t.find(rows, "", p), string(p.key)
		} else if p != nil {
			probes = append(probes, p)
		}
	}
	fewest := rows
	for _, p := range probes {
		if found := t.find(rows, typ, p); len(found) < len(fewest) {
			fewest = found
		}
	}
	return fewest
}

// find looks among rows, which are those of one type, or all if typ is empty.
func (t *table) find(rows []*resource, typ string, p *probe) []*resource {
	return t.indexes.Get(indexName{typ, p.by}, func() map[string][]*resource {
		index := map[string][]*resource{}
		for _, r := range rows {
			for _, key := range p.keys(r) {
				index[string(key)] = append(index[string(key)], r)
			}
		}
		return index
	})[string(p.key)]
}
