package saved

import (
	"errors"
	"fmt"
	"sync"

	"fleetdiff/diffing/dump"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/puppet"
	"fleetdiff/diffing/puppet/catalog"
)

// The sides of a comparison, as indexes.
const (
	before = iota
	after
)

// A side is what one file says of one host, or why it could not be read. It is zero if the host is not there.
type side struct {
	file *file
	text dump.JSON
	err  error
}

// A result is what a Loader returns.
type result struct {
	snapshot *engine.Snapshot
	err      error
}

// A reader builds both sides of a host. It takes them together, since what one side lacks cannot be compared.
type reader func(sides [2]side) [2]result

func readCatalogPair(sides [2]side) (results [2]result) {
	var read [2]*catalog.Saved
	_ = both(func(i int) error { // the errors are in the results
		switch s := sides[i]; {
		case s.file == nil:
			results[i].err = s.err
		case s.file.format > catalogs:
			results[i].err = s.named(errNoCatalog)
		default:
			var err error
			read[i], err = catalog.ReadSaved(s.text)
			results[i].err = s.named(err)
		}
		return nil
	})
	for i, saved := range read {
		if saved != nil {
			results[i].snapshot = saved.Snapshot(read[1-i])
		}
	}
	return results
}

var (
	errNoCatalog = errors.New("it holds no Puppet catalog, as other files here do")
	errBlank     = errors.New("it is empty")
	errFailure   = errors.New("it holds an error in place of data; did the command that saved it fail?")
)

func readPillarPair(sides [2]side) (results [2]result) {
	for i, s := range sides {
		if s.file == nil {
			results[i].err = s.err
			continue
		}
		snapshot, err := s.pillar(sides[1-i], i == after)
		results[i] = result{snapshot, s.named(err)}
	}
	return results
}

func (s side) pillar(other side, isAfter bool) (*engine.Snapshot, error) {
	switch s.file.format {
	case blank:
		return nil, errBlank
	case failure, catalogs:
		return nil, errFailure
	case nodes:
		return nodeSnapshot(s.text)
	}
	return minionSnapshot(s.text, other.text, isAfter)
}

func (s side) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s.file.path, err)
}

// A host reads its two sides when one is asked for, and holds the other only until that is asked for too.
type host struct {
	read func() [2]result
	mu   sync.Mutex
	held [2]*result
}

func (h *host) loader(i int) engine.Loader {
	return func() (*engine.Snapshot, error) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.held[i] == nil {
			results := h.read()
			h.held = [2]*result{new(results[before]), new(results[after])}
		}
		taken := h.held[i]
		h.held[i] = nil
		if taken.err != nil { // the host is unchecked, and nobody asks for its other side
			h.held = [2]*result{}
		}
		return taken.snapshot, taken.err
	}
}

// savedEngine returns the engine for the hosts of two sides. find gets a host's entry on each side.
func savedEngine[T any](holdsCatalogs bool, hosts [2]map[string]T, find func(T) side) engine.Finder {
	info, read := pillarInfo, reader(readPillarPair)
	if holdsCatalogs {
		info, read = puppet.Info(), readCatalogPair
	}
	loaders := [2]map[string]engine.Loader{{}, {}}
	pairs := map[string]*host{}
	for i := range hosts {
		for name := range hosts[i] {
			if pairs[name] == nil {
				pairs[name] = &host{read: func() [2]result { return read(findSides(hosts, name, find)) }}
			}
			loaders[i][name] = pairs[name].loader(i)
		}
	}
	return engine.Saved(info, loaders[before], loaders[after])
}

func findSides[T any](hosts [2]map[string]T, name string, find func(T) side) (sides [2]side) {
	for i := range hosts {
		if entry, found := hosts[i][name]; found {
			sides[i] = find(entry)
		}
	}
	return sides
}

var pillarInfo = engine.Info{Name: "pillar", Noun: "host", Unit: "key"}
