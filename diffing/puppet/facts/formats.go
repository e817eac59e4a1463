// Package facts reads the facts of a host as people and programs save them.
package facts

import (
	"context"
	"errors"
	"fmt"

	"fleetdiff/diffing/dump"
	"fleetdiff/internal/input"
	"fleetdiff/internal/value"
)

// maxFactsSize is far above any host's facts. Ruby needs many times as much to read them.
const maxFactsSize = 16 << 20

// Read returns a file of facts in one of the two forms that the compiler takes: a map of facts, or Puppet's own
// with a name and values. A map that only holds facts somewhere inside would pass for a host without any.
func Read(host string, data []byte) ([]byte, error) {
	if len(data) > maxFactsSize {
		return nil, fmt.Errorf("they are larger than the limit of %d MiB", maxFactsSize>>20)
	}
	text, err := input.Text(data)
	if err != nil {
		return nil, err
	}
	file, err := dump.Read(context.Background(), text)
	if err != nil {
		return text, nil //nolint:nilerr // YAML with Ruby's tags, or a fault: the compiler reads it, or says why not
	}
	if file.Members.IsMessage() {
		return nil, errors.New("the file holds a program's message in place of facts; " +
			"did the command that saved it fail?")
	}
	if file.Several {
		return nil, errors.New("the file holds several JSON documents")
	}
	rows := file.Elements(value.MaxValues)
	top := file.Members
	if len(rows) == 1 && rows[0].Has("facts") {
		top = rows[0].Members()
	}
	switch facts := top.Get("facts"); {
	case facts.Kind() == '{' && top.Get("certname") != nil: // PuppetDB's factsets and inventory
		if listed := facts.Members().Get("data"); listed.Kind() == '[' {
			return factsOfRows(top.Get("certname").Text(), listed.Elements(value.MaxValues))
		}
		return Named(top.Get("certname").Text(), facts), nil
	case len(rows) > 0:
		return factsOfRows(rows[0].Members().Get("certname").Text(), rows)
	case top.Get("parameters").Kind() == '{' && top.Get("name") != nil && top.Get("environment") != nil:
		return Named(top.Get("name").Text(), top.Get("parameters")), nil // `puppet node find`
	case len(top) == 1 && top[0].Value.Kind() == '{' && (dump.SameHost(top[0].Key, host) || top[0].Key == "values"):
		return Named(host, top[0].Value), nil
	}
	return text, nil
}

// factsOfRows reads PuppetDB's list of names and values.
func factsOfRows(certname string, rows []dump.JSON) ([]byte, error) {
	facts := []byte("{")
	for i, row := range rows {
		members := row.Members()
		name, content, owner := members.Get("name"), members.Get("value"), members.Get("certname")
		if certname == "" || name.Kind() != '"' || content == nil || owner != nil && owner.Text() != certname {
			return nil, errors.New("the file holds a list, but not PuppetDB's of one host's facts")
		}
		if i > 0 {
			facts = append(facts, ',')
		}
		facts = fmt.Appendf(facts, "%s:%s", name, content)
	}
	return Named(certname, append(facts, '}')), nil
}

// Named returns facts in the form that has the name of their host.
func Named(certname string, facts dump.JSON) []byte {
	return fmt.Appendf(nil, `{"name":%s,"values":%s}`, value.NewString(certname).AppendJSON(nil), facts)
}
