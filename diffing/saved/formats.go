package saved

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"fleetdiff/diffing/dump"
	"fleetdiff/diffing/puppet/catalog"
	"fleetdiff/internal/input"
)

// A format is what a file to compare was recognised as.
type format uint8

const (
	// blank is a file with nothing in it, and failure the log of a compile that failed.
	blank format = iota
	failure
	catalogs
	// nodes maps each host to what reclass or fleetdiff render says of it.
	nodes
	// minions maps each minion to its answer.
	minions
	// minionsOrKeys looks like minions, but nothing in it rules out the keys of one host.
	minionsOrKeys
	// keys is the pillar of one host, or any other map.
	keys
)

// A file is a saved file whose format is known, and whose values are not built yet.
type file struct {
	path   string
	format format
	// hosts has the text of each host. One whose name the file does not give is called "".
	hosts dump.Members
	// top is the file as a map, for the last three formats.
	top *dump.Document
}

func oneHost(text []byte) dump.Members { return dump.Members{{Value: text}} }

func readFile(ctx context.Context, path string) (*file, error) {
	data, err := input.Read(ctx, path)
	if err != nil {
		return nil, err
	}
	read, err := recognise(ctx, data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	read.path = path
	return read, nil
}

// recognise tells a file's format by what the file itself holds.
func recognise(ctx context.Context, data []byte) (*file, error) {
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		return &file{format: blank, hosts: oneHost(data)}, nil
	case catalog.Is(data):
		return &file{format: catalogs, hosts: oneHost(data)}, nil
	case catalog.IsFailure(data):
		return &file{format: failure, hosts: oneHost(data)}, nil
	}
	top, err := dump.Read(ctx, data)
	if err != nil || top.Kind() != '{' && top.Kind() != '[' {
		return nil, explainText(data, err)
	}
	for _, read := range []func(*dump.Document) (*file, error){readCatalogs, refuseOthers, readNodes, readMinions} {
		if found, err := read(top); found != nil || err != nil {
			return found, err
		}
	}
	return &file{format: keys, hosts: oneHost(top.JSON), top: top}, nil
}

var errUnknown = errors.New("it is neither a Puppet catalog nor a map of keys")

// knownTexts are what users save by mistake, by a piece near its start.
var knownTexts = []struct{ piece, cause string }{
	{"    ----------", "it is Salt's output for people; save it again with --out=json"},
	{"No minions matched", "Salt matched no minion when it was saved"},
	{"!ruby/object:Puppet", "it holds Ruby objects; compile with --render-as json"},
	{"\x00", "it is not text; if it is UTF-16, it needs a byte-order mark"},
}

func explainText(data []byte, err error) error {
	for _, known := range knownTexts {
		if bytes.Contains(data[:min(len(data), 1000)], []byte(known.piece)) {
			return errors.New(known.cause)
		}
	}
	if err != nil {
		return err
	}
	return errUnknown
}

// readCatalogs recognises a catalog in YAML, and PuppetDB's list of catalogs.
func readCatalogs(top *dump.Document) (*file, error) {
	if top.Kind() == '{' && catalog.Is(top.JSON) {
		return &file{format: catalogs, hosts: oneHost(top.JSON)}, nil
	}
	var hosts dump.Members
	for _, element := range top.Elements(dump.MaxHosts + 1) {
		if !catalog.Is(element) {
			return nil, errUnknown
		}
		hosts = append(hosts, dump.Member{Key: catalog.HostOf(element), Value: element})
	}
	if hosts == nil {
		return nil, nil
	}
	return &file{format: catalogs, hosts: hosts}, nil
}

// otherFormats mark their secrets, or say that something failed, in ways that a reader of keys would miss.
var otherFormats = []struct {
	keys  []string
	cause string
}{
	{[]string{"format_version", "planned_values"}, "it is a Terraform plan; use `fleetdiff report`"},
	{[]string{"format_version", "resource_changes"}, "it is a Terraform plan; use `fleetdiff report`"},
	{[]string{"format_version", "terraform_version"}, "it is a Terraform state or plan"},
	{[]string{"terraform_version", "lineage"}, "it is a Terraform state"},
	{[]string{"host", "state", "diff"}, "it is a result of PCC; use `fleetdiff report`"},
	{[]string{"verdict", "targets"}, "it is a report; use `fleetdiff report`"},
	{[]string{"certname", "resources"}, "it is from PuppetDB, but lists no resources"},
}

func refuseOthers(top *dump.Document) (*file, error) {
	if top.Kind() != '{' {
		return nil, errUnknown
	}
	if top.Members.IsMessage() {
		return nil, errors.New("it holds a program's message in place of data; did the command that saved it fail?")
	}
	for _, other := range otherFormats {
		if hasKeys(top.Members, other.keys) {
			return nil, errors.New(other.cause)
		}
	}
	return nil, nil
}

func hasKeys(members dump.Members, keys []string) bool {
	for _, key := range keys {
		if members.Get(key) == nil {
			return false
		}
	}
	return true
}
