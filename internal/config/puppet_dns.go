package config

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"
)

// PuppetDNS lets fleetdiff look names up for the compiler, which itself stays without a network.
type PuppetDNS struct {
	// Names are globs of the names that may be looked up, such as *.example.org and *.in-addr.arpa.
	Names []string `yaml:"names"`
	// Server is the HOST:PORT to ask; the default is this machine's resolver.
	Server string `yaml:"server"`
}

func (d *PuppetDNS) validate() error {
	if d == nil {
		return nil
	}
	if len(d.Names) == 0 {
		return errors.New(`puppet.dns.names must list what may be looked up, such as "*.example.org"`)
	}
	if _, _, err := net.SplitHostPort(d.Server); err != nil && d.Server != "" {
		return errors.New("puppet.dns.server must look like 192.0.2.53:53")
	}
	for _, glob := range d.Names {
		if _, err := path.Match(glob, ""); err != nil {
			return fmt.Errorf("puppet.dns.names: %q is not a valid glob", glob)
		}
	}
	return nil
}

var dnsRecord = regexp.MustCompile(`^((PTR|CNAME|NS) \S+|MX \d+ \S+|SRV \d+ \d+ \d+ \S+|TXT .*)$`)

// SplitDNSRecord reads one of the fixed answers: an address, or a type and its data.
func SplitDNSRecord(record string) (typ, data string, valid bool) {
	address, err := netip.ParseAddr(record)
	switch {
	case err == nil && address.Is4():
		return "A", record, true
	case err == nil:
		return "AAAA", record, true
	}
	typ, data, _ = strings.Cut(record, " ")
	return typ, data, dnsRecord.MatchString(record)
}

func validateDNSRecords(names map[string][]string) error {
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if _, err := path.Match(name, ""); err != nil {
			return fmt.Errorf("puppet.dns: %q is not a name or a valid glob", name)
		}
		for _, record := range names[name] {
			if _, _, valid := SplitDNSRecord(record); !valid {
				return fmt.Errorf("puppet.dns: %q must be an address, or PTR, CNAME, NS, MX, SRV or TXT and its data",
					record)
			}
		}
	}
	return nil
}
