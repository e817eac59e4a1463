package dns

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
)

func (r *Resolver) system() *net.Resolver {
	if r.Grant.Server == "" {
		return net.DefaultResolver
	}
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, network, r.Grant.Server)
	}}
}

func (r *Resolver) lookUp(ctx context.Context, typ, name string) ([]string, error) {
	system, absolute := r.system(), name+"." // no search domain may lead out of the granted names
	switch typ {
	case "A", "AAAA":
		found, err := system.LookupNetIP(ctx, map[string]string{"A": "ip4", "AAAA": "ip6"}[typ], absolute)
		if _, ofOtherFamily := errors.AsType[*net.AddrError](err); ofOtherFamily {
			return nil, nil
		}
		return spell(found, func(address netip.Addr) string { return address.Unmap().String() }), err
	case "PTR":
		address, isReverse := reversed(name)
		if !isReverse {
			return nil, nil
		}
		return system.LookupAddr(ctx, address.String())
	case "CNAME":
		target, err := system.LookupCNAME(ctx, absolute)
		if err != nil || strings.EqualFold(target, absolute) {
			return nil, err
		}
		return []string{target}, nil
	case "TXT":
		return system.LookupTXT(ctx, absolute)
	case "NS":
		found, err := system.LookupNS(ctx, absolute)
		return spell(found, func(ns *net.NS) string { return ns.Host }), err
	case "MX":
		found, err := system.LookupMX(ctx, absolute)
		return spell(found, func(mx *net.MX) string { return fmt.Sprint(mx.Pref, " ", mx.Host) }), err
	case "SRV":
		_, found, err := system.LookupSRV(ctx, "", "", absolute)
		return spell(found, func(s *net.SRV) string {
			return fmt.Sprint(s.Priority, s.Weight, s.Port, " ", s.Target)
		}), err
	}
	return nil, errors.New("fleetdiff cannot look that type up")
}

func spell[T any](records []T, text func(T) string) (texts []string) {
	for _, record := range records {
		texts = append(texts, text(record))
	}
	return texts
}
