// Package dns answers the questions that a site's Ruby code asks, without giving that code the network.
package dns

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"fleetdiff/internal/config"
	"fleetdiff/internal/memo"
)

const timeout = 20 * time.Second

// An Answer holds the data of a name's records of one type, as a zone file spells them.
type Answer struct {
	Records []string `json:"records,omitempty"`
	// Known is false if neither the settings nor the grant cover the name.
	Known bool `json:"known"`
	// Live is set if a real resolver answered, which may say otherwise next time.
	Live  bool   `json:"live"`
	Error string `json:"error,omitempty"`
}

// A Resolver gives one answer to each question, so that both sides of a change get the same.
// It is safe for concurrent use.
type Resolver struct {
	// Fixed holds the settings' records by name, and Grant the names that may really be looked up.
	Fixed   map[string][]string
	Grant   *config.PuppetDNS
	answers memo.Map[string, Answer]
}

// Ask answers a question such as "A db.example.org".
func (r *Resolver) Ask(ctx context.Context, question string) Answer {
	return r.answers.Get(question, func() Answer {
		typ, name, _ := strings.Cut(question, " ")
		if records, known := r.fixed(typ, name); known {
			return Answer{Records: records, Known: true}
		}
		covers := func(glob string) bool { return matches(glob, name) }
		if r.Grant == nil || !slices.ContainsFunc(r.Grant.Names, covers) {
			return Answer{}
		}
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		records, err := r.lookUp(ctx, typ, name)
		if dnsErr, is := errors.AsType[*net.DNSError](err); err != nil && (!is || !dnsErr.IsNotFound) {
			return Answer{Error: fmt.Sprintf("asking DNS for the %s records of %s: %v", typ, name, err)}
		}
		slices.Sort(records) // servers rotate them
		return Answer{Records: records, Known: true, Live: true}
	})
}

func matches(glob, name string) bool {
	matched, _ := path.Match(strings.ToLower(strings.TrimSuffix(glob, ".")), name)
	return matched
}

// fixed prefers the name itself, then an address that a name has, then the longest pattern.
func (r *Resolver) fixed(typ, name string) (records []string, known bool) {
	best, owners := "", []string(nil)
	address, isReverse := reversed(name)
	for _, key := range slices.Sorted(maps.Keys(r.Fixed)) {
		isPattern := strings.ContainsAny(key, "*?[")
		switch {
		case !isPattern && matches(key, name):
			return ofType(r.Fixed[key], typ), true
		case matches(key, name) && len(key) > len(best):
			best = key
		case !isPattern && isReverse && slices.ContainsFunc(r.Fixed[key], func(record string) bool {
			own, err := netip.ParseAddr(record)
			return err == nil && own == address
		}):
			owners = append(owners, key)
		}
	}
	if typ == "PTR" && len(owners) > 0 {
		return owners, true
	}
	return ofType(r.Fixed[best], typ), best != ""
}

func ofType(records []string, wanted string) (found []string) {
	for _, record := range records {
		if typ, data, _ := config.SplitDNSRecord(record); typ == wanted {
			found = append(found, data)
		}
	}
	return found
}

// reversed returns the address that a name below in-addr.arpa or ip6.arpa stands for.
func reversed(name string) (netip.Addr, bool) {
	labels := strings.Split(name, ".")
	slices.Reverse(labels)
	var text string
	switch {
	case len(labels) == 6 && strings.HasSuffix(name, ".in-addr.arpa"):
		text = strings.Join(labels[2:], ".")
	case len(labels) == 34 && strings.HasSuffix(name, ".ip6.arpa"):
		for group := range slices.Chunk(labels[2:], 4) {
			text += ":" + strings.Join(group, "")
		}
		text = text[1:]
	}
	address, err := netip.ParseAddr(text)
	return address, err == nil
}
