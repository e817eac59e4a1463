package query

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/value"
)

// maxRows bounds the rows that pass one condition.
const maxRows = 500_000

// A run answers one query.
type run struct {
	ctx  context.Context
	db   *DB
	side Side
	// topics holds what the fleet offers to each selection of resources.
	topics map[*selection]engine.Topic
	// exported is the table of that topic, which also tells of the hosts themselves.
	exported *table
	// unseen is a host whose resources are unknown, if the query looks at any resources.
	// It may ask only about other hosts, but those may have collected from that one.
	unseen string
	// err is the first failure to read facts, which a row cannot return.
	err error
}

func (db *DB) newRun(ctx context.Context, side Side, s *selection) (*run, error) {
	r := &run{ctx: ctx, db: db, side: side, topics: map[*selection]engine.Topic{}}
	r.askTopics(s)
	exported, err := db.tables.of(Exported, side.Fleet.Topic(Exported), side.Environment)
	if err != nil {
		return nil, err
	}
	r.exported = exported
	if len(r.topics) > 0 {
		r.unseen = exported.unseen
	}
	return r, nil
}

// askTopics asks for all that the query needs before anything can fail, so that one round gathers them.
func (r *run) askTopics(s *selection) {
	if s.entity == resources {
		r.topics[s] = r.side.Fleet.Topic(s.topic().name())
	}
	for _, test := range s.where.tests() {
		if test.subquery != nil {
			r.askTopics(test.subquery)
		}
	}
}

func (r *run) fail(err error) { r.err = cmp.Or(r.err, err) }

// selectRows returns the rows behind each row of the result. Without grouping, each is one.
func (r *run) selectRows(s *selection) ([][]row, error) {
	for _, test := range s.where.tests() {
		if test.prepare == nil {
			continue
		}
		if err := test.prepare(r); err != nil {
			return nil, err
		}
	}
	var rows []row
	dependsOnVersion := s.where.dependsOnVersion()
	for candidate := range r.candidates(s) {
		passes := s.where.holds(candidate) == yes
		if dependsOnVersion && passes != (s.where.holdsIn(7, candidate) == yes) {
			return nil, gap("PuppetDB 7 and 8 disagree on a negated test of a key that `" + candidate.certname() +
				"` lacks; test also that the key `is not null`")
		}
		if passes {
			rows = append(rows, candidate)
		}
		if len(rows) > maxRows {
			return nil, gap(fmt.Sprintf("it has more than the limit of %d rows", maxRows))
		}
	}
	groups := s.group(rows)
	s.sort(groups)
	groups = groups[min(s.offset, len(groups)):]
	if s.limit >= 0 {
		groups = groups[:min(s.limit, len(groups))]
	}
	return groups, cmp.Or(r.err, context.Cause(r.ctx))
}

// candidates yields rows in the order of their hosts, among them all that pass the condition.
func (r *run) candidates(s *selection) iter.Seq[row] {
	if s.entity == resources {
		return r.resourceRows(s)
	}
	return r.factRows(s)
}

func (s *selection) group(rows []row) [][]row {
	var groups [][]row
	switch {
	case !s.isGrouped():
		return slices.Collect(slices.Chunk(rows, 1))
	case len(s.groupBy) == 0:
		return [][]row{rows}
	}
	positions := map[string]int{}
	for _, r := range rows {
		var key strings.Builder
		for _, by := range s.groupBy {
			key.WriteString(identity(parsed(by.of(r))) + "\x00")
		}
		position, known := positions[key.String()]
		if !known {
			position, positions[key.String()], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[position] = append(groups[position], r)
	}
	return groups
}

// sort puts groups in the order asked for, and else in that of their keys, which no one host decides.
func (s *selection) sort(groups [][]row) {
	order := slices.Clone(s.order)
	for _, by := range s.groupBy {
		order = append(order, ordering{field: by})
	}
	if len(order) == 0 {
		return
	}
	type keyed struct {
		group []row
		keys  []*value.Value
	}
	sorted := make([]keyed, len(groups))
	for i, group := range groups {
		sorted[i].group = group
		for _, by := range order {
			sorted[i].keys = append(sorted[i].keys, parsed(by.of(group[0])))
		}
	}
	slices.SortStableFunc(sorted, func(a, b keyed) int {
		for i, by := range order {
			if sign := by.compare(a.keys[i], b.keys[i]); sign != 0 {
				return sign
			}
		}
		return 0
	})
	for i := range sorted {
		groups[i] = sorted[i].group
	}
}

// compare takes NULL for the largest value, as SQL does.
func (o ordering) compare(a, b *value.Value) int {
	if o.descending {
		a, b = b, a
	}
	switch {
	case a == nil && b == nil:
		return 0
	case a == nil:
		return 1
	case b == nil:
		return -1
	case o.kind == pathField:
		return slices.CompareFunc(a.Items, b.Items, func(a, b *value.Value) int { return cmp.Compare(a.Text, b.Text) })
	}
	return compare(a, b)
}
