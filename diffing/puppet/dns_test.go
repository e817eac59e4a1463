package puppet_test

import (
	"net"
	"sync/atomic"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"fleetdiff/internal/config"
	"fleetdiff/internal/testkit/testenv"
)

// fakeDNS gives every name the address 192.0.2.N, where N is what last holds.
func fakeDNS(t *testing.T, last *atomic.Uint32) string {
	t.Helper()
	server, err := (&net.ListenConfig{}).ListenPacket(t.Context(), "udp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = server.Close() })
	go func() {
		for packet := make([]byte, 1500); ; {
			size, from, err := server.ReadFrom(packet)
			var message dnsmessage.Message
			if err != nil || message.Unpack(packet[:size]) != nil {
				return
			}
			message.Response, message.Authoritative, message.Additionals = true, true, nil
			if question := message.Questions[0]; question.Type == dnsmessage.TypeA {
				message.Answers = []dnsmessage.Resource{{
					Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class},
					Body:   &dnsmessage.AResource{A: [4]byte{192, 0, 2, byte(last.Load() & 0xff)}},
				}}
			}
			answer, _ := message.Pack()
			_, _ = server.WriteTo(answer, from)
		}
	}()
	return server.LocalAddr().String()
}

func TestDNSWithoutANetwork(t *testing.T) {
	var last atomic.Uint32
	last.Store(7)
	const code = `notify { inline_template('<% require "resolv"; dns = Resolv::DNS.new %><%= [
  dns.getaddresses("db.example.org"), dns.getname("2001:db8::1"), IPSocket.getaddress("any.lab.example.org"),
  dns.getresource("example.org", Resolv::DNS::Resource::IN::MX).exchange,
  dns.getaddress("live.example.net"), dns.getaddresses("other.example.com").length].join(" ") %>'): }`
	s := newSite(t, oneClass("", testenv.Files{".fleetdiff.yml": `puppet:
  dns:
    db.example.org: [192.0.2.1, "2001:db8::1"]
    "*.lab.example.org": [192.0.2.2]
    example.org: [MX 10 mail.example.org]
`}))
	s.grants.Puppet.DNS = &config.PuppetDNS{Names: []string{"*.example.net"}, Server: fakeDNS(t, &last)}
	text := everything(t, run(t, s.change(t, testenv.Files{"manifests/site.pp": code}), openSteady))
	wantText(t, text, "192.0.2.1 2001:", "::1 db.example.org 192.0.2.2 mail.example.org 192.0.2.7 0]",
		"asks DNS, and got no answer")

	testenv.Commit(t, s.dir, "Ask DNS", testenv.Files{"manifests/site.pp": code})
	s.warm(t)
	s.wantSelections(t, []expectation{{"the same answer", testenv.Files{"README.md": "1"}, ""}})
	last.Store(8)
	s.wantSelections(t, []expectation{{"another answer", testenv.Files{"README.md": "2"}, "host"}})
}
