package query

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"

	"fleetdiff/diffing/dump"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// maxOfferSize keeps a query for whole catalogs from bringing those of all hosts into memory.
const maxOfferSize = 256 << 10

// A Catalog is a host's resources, in JSON lists as Puppet's terminus submits them to PuppetDB: each with its type,
// title, exported, tags, file, line and parameters.
type Catalog struct {
	// Certname is what queries call the host. Target, if set, is what the fleet does.
	Certname, Target string
	// Exported are the resources that the host exports.
	Exported []byte
	// Resources returns all, the exported ones too. It is called at most once, and not for the topic Exported.
	Resources func() ([]byte, error)
	// Secrets travel with the resources that hold them.
	Secrets []string
}

// Offer returns the Exports of a host's snapshot. Each offer is a JSON map with "resources", and "certname" if that
// is not the target's name. Or it has "environment" for a host that is elsewhere, "unseen" for one whose catalog is
// unknown, or "gap".
func Offer(catalog Catalog) func(topic string) []byte {
	o := &offerer{Catalog: catalog}
	return o.offer
}

// Elsewhere returns the Exports of a host that gets its catalog from another environment.
func Elsewhere(environment string) func(topic string) []byte {
	return remark(fmt.Appendf(nil, `{"environment":%s}`, quoted(environment)))
}

// Unseen returns the Exports of a host that may have any resources.
func Unseen() func(topic string) []byte { return remark([]byte(`{"unseen":true}`)) }

// remark offers something about the host as a whole, under the topic that every query reads.
func remark(offer []byte) func(topic string) []byte {
	return func(topic string) []byte {
		if topic != Exported {
			return nil
		}
		return offer
	}
}

type offerer struct {
	Catalog
	mu    sync.Mutex
	all   *table
	err   error
	known *secrets.Set
}

func (o *offerer) offer(name string) []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	t := topicNamed(name)
	if t.where == nil || t.where.on("certname").holds(&resource{host: o.Certname}) != yes {
		return nil
	}
	held, err := o.table(name)
	if err != nil {
		return offerGap("the catalog of `%s` cannot be read: %v", o.Certname, err)
	}
	var out []byte
	named := t.where.on("type", "title")
	for _, submitted := range held.candidates(named) {
		if named.holds(submitted) != yes {
			continue
		}
		r, err := submitted.stored()
		if err != nil {
			return offerGap("the catalog of `%s` cannot be read: %v", o.Certname, err)
		}
		if t.where.holds(r) == yes {
			out = append(o.encode(r, t.fields).AppendJSON(out), ',')
		}
	}
	start := []byte(`{"resources":[`)
	renamed := o.Target != "" && o.Target != o.Certname
	if renamed {
		start = fmt.Appendf(nil, `{"certname":%s,"resources":[`, quoted(o.Certname))
	}
	switch {
	case out == nil && (!renamed || name != Exported):
		return nil
	case len(out) > maxOfferSize && name != Exported && !t.namesHosts():
		return offerGap("it takes more than the limit of %d KiB from `%s`; name a type, or extract fewer fields",
			maxOfferSize>>10, o.Certname)
	}
	return slices.Concat(start, bytes.TrimSuffix(out, []byte(",")), []byte("]}"))
}

func offerGap(format string, args ...any) []byte {
	return fmt.Appendf(nil, `{"gap":%s}`, quoted(fmt.Sprintf(format, args...)))
}

func (o *offerer) table(topic string) (*table, error) {
	if topic == Exported {
		return o.read(o.Exported, nil)
	}
	if o.all == nil && o.err == nil {
		o.all, o.err = o.read(o.Resources())
	}
	return o.all, o.err
}

// read spells only types and titles alike, since most resources are never looked at again.
func (o *offerer) read(list []byte, err error) (*table, error) {
	if err != nil || len(list) == 0 {
		return &table{}, err
	}
	read := &table{}
	decoder := value.NewJSONDecoder(list)
	err = decoder.Elements(func() error {
		submitted, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		r := readResource(o.Certname, nil, dump.JSON(submitted))
		r.typ, r.title = quoted(r.typ.Text()), quoted(r.title.Text())
		read.rows = append(read.rows, r)
		return nil
	})
	slices.SortFunc(read.rows, (*resource).compare)
	return read, err
}

func (o *offerer) encode(r *resource, fields []string) *value.Value {
	cells := map[string]*value.Value{}
	for _, name := range fields {
		if cell := r.cell(name); cell != nil {
			cells[name] = parsed(cell)
		}
	}
	if held := o.secretsIn(value.NewMap(cells)); len(held) > 0 {
		cells["secrets"] = value.NewStrings(held)
	}
	return value.NewMap(cells)
}

// secretsIn returns the parts of v that are secret. A text that holds one in another spelling is secret as a whole.
func (o *offerer) secretsIn(v *value.Value) []string {
	if len(o.Secrets) == 0 {
		return nil
	}
	if o.known == nil {
		o.known = &secrets.Set{}
		o.known.Add(o.Secrets...)
	}
	var held secrets.Set
	for _, text := range appendTexts(nil, v) {
		hidden := o.known.Hide(text)
		if hidden == text {
			continue
		}
		var literal secrets.Set
		for _, secret := range o.Secrets {
			if strings.Contains(text, secret) {
				literal.Add(secret)
			}
		}
		if held.Add(literal.All()...); literal.Hide(text) != hidden {
			held.Add(text)
		}
	}
	return held.All()
}
