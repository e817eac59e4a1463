package command

import (
	"fmt"
	"strings"
	"testing"
)

var testAliases = []string{"recheck", "check experimental"}

func TestParse(t *testing.T) {
	for comment, want := range map[string]string{
		"fleetdiff rerun":                           "[{rerun []}]",
		"  /FleetDiff  RERUN \r\n":                  "[{rerun []}]",
		"Fine by me.\r\n@fleetdiff accept.\r\nBye":  "[{accept []}]",
		"fleetdiff\u00a0accept":                     "[{accept []}]",
		"fleetdiff rerun Web1,db{1,2} `cp*` O:Role": "[{rerun [Web1 db{1,2} cp* O:Role]}]",
		"fleetdiff help\n\nfleetdiff rerun":         "[{help []} {rerun []}]",
		"/fleetdiff rerrun":                         "[{help []}]",
		"@fleetdiff":                                "[{help []}]",
		"Check  experimental.":                      "[{rerun []}]",
		"> the bot said no\n\nfleetdiff accept":     "[{accept []}]",
		">>>\nquoted\n>>>\nrecheck":                 "[{rerun []}]",

		"fleetdiff says no":                              "[]",
		"fleetdiff accept is what you need":              "[]",
		"try fleetdiff rerun":                            "[]",
		"please recheck":                                 "[]",
		"@fleetdiff-bot rerun":                           "[]",
		"> fleetdiff accept":                             "[]",
		"> quoted\nfleetdiff accept":                     "[]",
		">>>\n\nfleetdiff accept\n\n>>>":                 "[]",
		"`fleetdiff accept`":                             "[]",
		"`a\nfleetdiff accept\nb`":                       "[]",
		"`a\n  fleetdiff accept\nb`":                     "[]",
		"```\nfleetdiff accept\n```":                     "[]",
		"````\n```\nfleetdiff accept\n````":              "[]",
		"~~~sh\nfleetdiff accept":                        "[]",
		"Run:\n\n    fleetdiff accept":                   "[]",
		"<pre>\n\nfleetdiff accept\n\n</pre>":            "[]",
		"text <!--\nfleetdiff accept\n-->":               "[]",
		"fleetdiff rerun\n" + strings.Repeat("[", 1<<20): "[]",
	} {
		if got := fmt.Sprint(Parse(comment, testAliases)); got != want {
			t.Errorf("%.60q gave %s, want %s", comment, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("fleetdiff rerun a,b\n```\nfleetdiff accept\n```\n>>>\nrecheck")
	f.Fuzz(func(t *testing.T, comment string) {
		for _, found := range Parse(comment, testAliases) {
			if found.Verb == Accept && !strings.Contains(strings.ToLower(comment), "accept") {
				t.Errorf("%q was taken for an acceptance", comment)
			}
		}
		if quoted := "> " + strings.ReplaceAll(comment, "\n", "\n> "); len(Parse(quoted, testAliases)) > 0 {
			t.Errorf("%q has a command when quoted", comment)
		}
	})
}
