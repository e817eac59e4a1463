package gitsource

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"git::https://example.org/ops/mods.git//a/b?ref=v1": "https://example.org/ops/mods.git mods a/b v1",
		"git::ssh://git@example.org:22/mods?depth=1&ref=x":  "ssh://git@example.org:22/mods mods  x",
		"git@example.org:mods.git//a":                       "git@example.org:mods.git mods a ",
		"github.com/ops/mods/a/b?ref=main":                  "https://github.com/ops/mods mods a/b main",
		"gitlab.com/ops/team/mods//a":                       "https://gitlab.com/ops/team/mods mods a ",
		"../mods":                                           "",
		"hashicorp/consul/aws":                              "",
	} {
		got := ""
		if s, isGit := Parse(text); isGit {
			got = strings.Join([]string{s.URL, s.Name(), s.Dir, s.Ref}, " ")
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
