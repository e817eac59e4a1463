package forge_test

import (
	"slices"
	"strings"
	"testing"

	"fleetdiff/bot/forge"
)

func TestDependsOn(t *testing.T) {
	const page = "https://git.example.org/ops/c/-/merge_requests/3"
	first, second := "I"+strings.Repeat("a", 40), "I"+strings.Repeat("b", 40)
	for text, want := range map[string][]string{
		"It Depends-On: nothing\nDepends-On:\nnext line":     nil,
		"depends-on: ops/a!1, ops/b!2 (the data)\r\n":        {"ops/a!1", "ops/b!2"},
		"Depends-On: ops/a!1+\nDepends-On: ops/a!1, urgent!": {"ops/a!1"},
		"Depends-On: <" + page + ">":                         {page},
		"Depends-On: [the new classes](" + page + ")":        {page},
		"- Depends-On: !1\n* **Depends-On:** `!2`; !3":       {"!1", "!2", "!3"},
		"Depends-On: 12, 13 and 14 (200 hosts)":              {"12", "13", "14"},
		"Depends-On: " + first + ", " + second:               {first, second},
		"Depends-On: I12ab":                                  {"I12ab"},
	} {
		if got := forge.DependsOn(text); !slices.Equal(got, want) {
			t.Errorf("%q names %q", text, got)
		}
	}
}
