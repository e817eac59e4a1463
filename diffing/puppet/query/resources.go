package query

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"fleetdiff/diffing/dump"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/memo"
	"fleetdiff/internal/value"
)

// A resource is a row whose cells are parts of the offer that it came in, so that a table costs little beside those.
type resource struct {
	host                                                            string
	environment, typ, title, exported, tags, file, line, parameters dump.JSON
	secrets                                                         []string
}

func (r *resource) slot(field string) *dump.JSON {
	switch field {
	case "environment":
		return &r.environment
	case "type":
		return &r.typ
	case "title":
		return &r.title
	case "exported":
		return &r.exported
	case "tags":
		return &r.tags
	case "file":
		return &r.file
	case "line":
		return &r.line
	case "parameters":
		return &r.parameters
	}
	return nil
}

func (r *resource) certname() string { return r.host }

func (r *resource) cell(field string) dump.JSON {
	if slot := r.slot(field); slot != nil {
		return *slot
	}
	if field == "certname" {
		return quoted(r.host)
	}
	return nil
}

func (r *resource) member(_, key string) dump.JSON { return r.parameters.Members().Get(key) }

func (r *resource) compare(other *resource) int {
	return cmp.Or(strings.Compare(r.host, other.host), slices.Compare(r.typ, other.typ),
		slices.Compare(r.title, other.title))
}

// stored returns the resource spelled so that equal values are equal text, as the tests expect.
func (r resource) stored() (*resource, error) {
	if r.parameters.Kind() != '{' {
		r.parameters = dump.JSON("{}")
	}
	for _, cell := range []*dump.JSON{&r.tags, &r.file, &r.line, &r.parameters} {
		if kind := cell.Kind(); kind == 0 || kind == 'n' {
			*cell = nil
			continue
		}
		v, err := value.FromJSON(*cell)
		if err != nil {
			return nil, err
		}
		if cell == &r.tags {
			slices.SortFunc(v.Items, compare)
			v.Items = slices.CompactFunc(v.Items, value.Equal)
		}
		*cell = v.AppendJSON(nil)
	}
	return &r, nil
}

// tables holds the latest states of the topics. That of Exported changes in each round, and is the largest.
type tables struct {
	once             sync.Once
	exported, others memo.Map[[2]string, *table]
}

func (t *tables) of(name string, topic engine.Topic, environment string) (*table, error) {
	t.once.Do(func() { t.exported.Limit, t.others.Limit = 2, 256 })
	kept := &t.others
	if name == Exported {
		kept = &t.exported
	}
	read := kept.Get([2]string{name, topic.ID}, func() *table { return readTopic(topic, quoted(environment)) })
	return read, read.err
}

func readTopic(topic engine.Topic, environment dump.JSON) *table {
	t := &table{elsewhere: map[string]string{}, certnames: map[string]string{}}
	for _, export := range topic.Exports {
		offer := dump.JSON(export.Data).Members()
		switch {
		case offer.Get("gap") != nil:
			return &table{err: gap(offer.Get("gap").Text())}
		case offer.Get("environment") != nil:
			t.elsewhere[export.Target] = offer.Get("environment").Text()
		case offer.Get("unseen") != nil:
			t.unseen = cmp.Or(t.unseen, export.Target)
		case offer.Get("resources") == nil:
			return &table{err: fmt.Errorf("what %s offers other hosts cannot be read", export.Target)}
		}
		if certname := offer.Get("certname"); certname != nil {
			t.certnames[export.Target] = certname.Text()
		}
		for _, offered := range offer.Get("resources").Elements(value.MaxValues) {
			t.rows = append(t.rows, readResource(t.certname(export.Target), environment, offered))
		}
	}
	if len(t.certnames) > 0 {
		slices.SortStableFunc(t.rows, (*resource).compare)
	}
	return t
}

func readResource(host string, environment, offered dump.JSON) *resource {
	r := &resource{host: host, environment: environment}
	for _, member := range offered.Members() {
		if slot := r.slot(member.Key); slot != nil {
			*slot = member.Value
		} else if member.Key == "secrets" {
			r.secrets = appendTexts(nil, parsed(member.Value))
		}
	}
	return r
}

func (r *run) resourceRows(s *selection) iter.Seq[row] {
	return func(yield func(row) bool) {
		offered, err := r.db.tables.of(s.topic().name(), r.topics[s], r.side.Environment)
		if err != nil {
			r.fail(err)
			return
		}
		rows := offered.candidates(s.where)
		if stored := r.outsideResources(s); len(stored) > 0 {
			rows = slices.Concat(rows, stored)
			slices.SortStableFunc(rows, (*resource).compare)
		}
		for _, candidate := range rows {
			if !yield(candidate) {
				return
			}
		}
	}
}
