package selector_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"fleetdiff/internal/selector"
)

func TestNames(t *testing.T) {
	hosts := []string{"db1.a", "web1.a", "web2.b", "envs/prod"}
	for text, want := range map[string]string{
		"web1.a": "web1.a", "web1": "", "web*": "web1.a web2.b", "{db,web}1.a": "db1.a web1.a",
		"db1.a, web2.b":     "db1.a web2.b",
		`re:^web\d{1,2}\.b`: "web2.b", "envs/*": "envs/prod", "*": strings.Join(hosts, " "), "auto": "", "O:web": "",
	} {
		set, err := selector.Parse(selector.Split(text))
		got := slices.DeleteFunc(slices.Clone(hosts), func(host string) bool {
			return !slices.ContainsFunc(set, func(s selector.Selector) bool { return s.MatchName(host) })
		})
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s picks %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestContent(t *testing.T) {
	classes, types := []string{"Role::Web", "profile::base", "service.nginx"}, []string{"Apache::Vhost"}
	for word, want := range map[string]bool{
		"O:web": true, "O:role::web": true, "O:db": false, "P:base": true, "C:::profile::base": true,
		"C:service.nginx": true,
		"R:apache::vhost": true, "R:role::web": false, "web*": false,
	} {
		if set, err := selector.Parse([]string{word}); err != nil || set.MatchContent(classes, types) != want {
			t.Errorf("%s: want %t, %v", word, want, err)
		}
	}
}

func TestHostsLines(t *testing.T) {
	got := selector.HostsLines("Tune the hosts: all\r\n\r\nHosts: a, b # and not c\r\nhosts:O:web\r\n")
	if !slices.Equal(got, []string{"a", "b", "O:web"}) {
		t.Errorf("got %q", got)
	}
}

func TestABadWordIsNamedAndTheOthersKept(t *testing.T) {
	for word, want := range map[string]string{
		"re:(": "re:(", "web[": "valid glob", "cumin:A": "not supported", strings.Repeat("x", 1001): "at most",
	} {
		if set, err := selector.Parse([]string{word, "db1"}); err == nil || !strings.Contains(err.Error(), want) ||
			len(set) != 1 {
			t.Errorf("%.20s gave %v, %v", word, set, err)
		}
	}
	var many []string
	for i := range 1001 {
		many = append(many, fmt.Sprint("h", i))
	}
	if _, err := selector.Parse(many); err == nil {
		t.Error("1,001 selectors were taken")
	}
}

func FuzzSelectors(f *testing.F) {
	f.Add("Hosts: web*, {a,b}[0-9] re:^x O:web auto # c", "web1")
	f.Fuzz(func(t *testing.T, text, host string) {
		words := selector.HostsLines(text)
		set, err := selector.Parse(words)
		for _, one := range set {
			if !slices.Contains(words, one.String()) || one.String() == "" || one.MatchName(host) && !one.ByName() {
				t.Errorf("%q gave the selector %q", text, one)
			}
		}
		if err == nil && len(set) == 0 && len(words) > 0 {
			t.Errorf("%q was dropped in silence", words)
		}
	})
}
