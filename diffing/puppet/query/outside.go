package query

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"fleetdiff/internal/memo"
	"fleetdiff/internal/value"
)

// Outside is a real PuppetDB.
type Outside interface {
	// Query sends a query in the array form to the root endpoint, and returns the rows.
	Query(ctx context.Context, query *value.Value) ([]*value.Value, error)
}

// hostsPerRequest keeps the real PuppetDB's answers small.
const hostsPerRequest = 100

// outside keeps what the real PuppetDB said. It is asked once for each topic and host, so both sides get the same,
// and only for topics: a change's queries reach it as conditions on resources that have passed our own parser.
type outside struct {
	// environments maps its active nodes to their environments.
	environments memo.Once[map[string]string]

	mu sync.Mutex
	// resources holds those of each topic and host, and facts those of each host.
	resources map[[2]string][]*resource
	facts     map[string]packedFacts
}

// outsiders returns the hosts that the real PuppetDB knows and that get no catalog from this side, in order.
func (r *run) outsiders() (names []string, environments map[string]string) {
	if r.side.Outside == nil {
		return nil, nil
	}
	environments, err := r.db.outside.environments.Get(func() (map[string]string, error) {
		rows, err := r.askOutside("nodes", []string{"certname", "facts_environment"})
		environments := map[string]string{}
		for _, row := range rows {
			environments[row.Get("certname").Str()] = row.Get("facts_environment").Str()
		}
		return environments, err
	})
	r.fail(err)
	outside := maps.Clone(environments)
	for _, host := range r.side.Hosts {
		if _, isElsewhere := r.exported.elsewhere[host.Name]; !isElsewhere || host.Retired {
			delete(outside, r.exported.certname(host.Name))
		}
	}
	return slices.Sorted(maps.Keys(outside)), environments
}

func (r *run) askOutside(entity string, fields []string, conditions ...*value.Value) ([]*value.Value, error) {
	extract := clause("extract", value.NewStrings(fields))
	if len(conditions) > 0 {
		extract.Items = append(extract.Items, clause("and", conditions...))
	}
	rows, err := r.side.Outside.Query(r.ctx, clause("from", value.NewString(entity), extract))
	if err != nil {
		return nil, fmt.Errorf("asking PuppetDB about hosts outside this repository: %w", err)
	}
	return rows, nil
}

func amongHosts(names []string) *value.Value {
	return clause("in", value.NewString("certname"), clause("array", value.NewStrings(names)))
}

func (r *run) outsideNodes() []*node {
	names, environments := r.outsiders()
	var nodes []*node
	for batch := range slices.Chunk(names, hostsPerRequest) {
		for _, name := range batch {
			facts := func(context.Context) ([]byte, error) { return r.outsideFacts(name, batch) }
			nodes = append(nodes, &node{Host{Name: name, Facts: facts}, environments[name], r})
		}
	}
	return nodes
}

// outsideFacts returns a host's facts, and fetches those of its batch along with them.
func (r *run) outsideFacts(name string, batch []string) ([]byte, error) {
	o := &r.db.outside
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, known := o.facts[name]; !known {
		rows, err := r.askOutside("inventory", []string{"certname", "facts"}, amongHosts(batch))
		if err != nil {
			return nil, err
		}
		if o.facts == nil {
			o.facts = map[string]packedFacts{}
		}
		o.facts[name] = pack([]byte("{}"), nil) // a node may have a catalog and no facts
		for _, row := range rows {
			o.facts[row.Get("certname").Str()] = pack(row.Get("facts").AppendJSON(nil), nil)
		}
	}
	return o.facts[name].unpack(), nil
}

// outsideResources returns what the hosts outside this side have under the selection's topic.
func (r *run) outsideResources(s *selection) (found []*resource) {
	names, _ := r.outsiders()
	if len(names) == 0 {
		return nil
	}
	o, t := &r.db.outside, s.topic()
	o.mu.Lock()
	defer o.mu.Unlock()
	topic := t.name()
	missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, known := o.resources[[2]string{topic, name}]
		return known || t.where.on("certname").holds(&resource{host: name}) != yes
	})
	for batch := range slices.Chunk(missing, hostsPerRequest) {
		if err := r.fetchResources(t, batch); err != nil {
			r.fail(err)
			return nil
		}
	}
	for _, name := range names {
		found = append(found, o.resources[[2]string{topic, name}]...)
	}
	return found
}

func (r *run) fetchResources(t topic, hosts []string) error {
	conditions := []*value.Value{amongHosts(hosts)}
	if len(t.where.tests()) > 0 {
		conditions = append(conditions, t.where.spelled())
	}
	rows, err := r.askOutside("resources", append([]string{"certname", "environment"}, t.fields...), conditions...)
	if err != nil {
		return err
	}
	topic, size := t.name(), 0
	fetched := map[[2]string][]*resource{}
	for _, host := range hosts {
		fetched[[2]string{topic, host}] = nil
	}
	for _, row := range rows {
		stored, err := readResource(row.Get("certname").Str(), nil, row.AppendJSON(nil)).stored()
		if err != nil {
			return err
		}
		stored.secrets = outsideSecrets(nil, row.Get("parameters"), stored.host)
		key := [2]string{topic, stored.host}
		fetched[key], size = append(fetched[key], stored), size+len(stored.parameters)+len(stored.tags)
	}
	if size > len(hosts)*maxOfferSize && topic != Exported && !t.namesHosts() {
		return gap(fmt.Sprintf("it takes more than the limit of %d KiB from each host outside this repository",
			maxOfferSize>>10))
	}
	if r.db.outside.resources == nil {
		r.db.outside.resources = map[[2]string][]*resource{}
	}
	maps.Copy(r.db.outside.resources, fetched)
	return nil
}

// outsideSecrets appends every value among a resource's parameters but its host's name. Nothing tells which of them
// came from private data, and the repository's readers were never shown any.
func outsideSecrets(secrets []string, v *value.Value, host string) []string {
	if v == nil {
		return secrets
	}
	if v.Text != "" && v.Text != host {
		return append(secrets, v.Text)
	}
	for _, item := range v.Items {
		secrets = outsideSecrets(secrets, item, host)
	}
	return secrets
}
