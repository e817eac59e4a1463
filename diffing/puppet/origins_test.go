package puppet_test

import (
	"fmt"
	"strings"
	"testing"

	"fleetdiff/internal/testkit/testenv"
)

func TestAnEditNamesItsOwnHieraKey(t *testing.T) {
	s := newSite(t, oneClass(`class ntp ($enable, $server) {
  if $enable { notify { 'ntp': } }
  file { '/ntp': content => "server ${server}\n" }
}
class ssh { notify { 'ssh': message => if lookup('strict') { 'no' } else { 'yes' } } }
class web {
  file { '/port': content => "listen ${lookup('port')}\n" }
  file { '/motd': content => epp('m/motd.epp', { text => lookup('motd', default_value => 'none') }) }
}
class bystander { notify { 'unknown': message => !$ntp::enable } }
include ntp, ssh, web, bystander`, testenv.Files{
		"hiera.yaml":                   "version: 5\nhierarchy: [{name: all, paths: [a.yaml, b.yaml]}]",
		"data/a.yaml":                  "ntp::enable: true\n#\nport: 80\n",
		"data/b.yaml":                  "strict: true\n#\nntp::server: one.example.org\n",
		"modules/m/templates/motd.epp": "<%= $text %>",
	}))
	for _, c := range []struct {
		change testenv.Files
		causes map[string]string
	}{
		{
			testenv.Files{
				"data/a.yaml": "ntp::enable: false\n#\nport: 80\n",
				"data/b.yaml": "strict: false\n#\nntp::server: one.example.org\n",
			},
			map[string]string{
				"Notify[ntp]": "a.yaml:1", "Notify[ssh]": "b.yaml:1", "Notify[unknown]": "a.yaml:1 b.yaml:1",
			},
		},
		{
			testenv.Files{
				"data/a.yaml": "ntp::enable: true\n#\nport: 81\n",
				"data/b.yaml": "strict: true\n#\nntp::server: two.example.org\n#\nmotd: hello\n",
			},
			map[string]string{"File[/port]": "a.yaml:3", "File[/ntp]": "b.yaml:3", "File[/motd]": "b.yaml:5"},
		},
		{
			testenv.Files{
				"data/a.yaml":                  "ntp::enable: true\n#\nport: 81\n#\nmotd: hello\n",
				"modules/m/templates/motd.epp": "Say <%= $text %>",
			},
			map[string]string{"File[/motd]": "a.yaml:5 modules/m/templates/motd.epp:1"},
		},
	} {
		result := run(t, s.change(t, c.change), openSteady)
		for address, want := range c.causes {
			var got []string
			for _, cause := range edit(t, result, address).Causes {
				got = append(got, fmt.Sprintf("%s:%d", strings.TrimPrefix(cause.File, "data/"), cause.Line))
				if cause.Removed {
					t.Errorf("%s: %+v is rewritten, not removed", address, cause)
				}
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%s: got the causes %v, want %s", address, got, want)
			}
		}
	}
}
