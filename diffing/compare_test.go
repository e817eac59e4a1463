package diffing_test

import (
	"fmt"
	"strings"
	"testing"

	"fleetdiff/diffing/report"
)

func TestWhatAnEditShows(t *testing.T) {
	filler := strings.Repeat("word ", 100)
	for _, c := range []struct{ name, before, after, want string }{
		{"a nested key", "a: {b: 1, c: 2}", "a: {b: 3, c: 2}", "a:b\n-1\n+3"},
		{"a number and its text", "a: 1", "a: '1'", "a\n-1\n+\"1\""},
		{"a boolean and a number", "a: true", "a: 1", "a\n-true\n+1"},
		{"null and nothing", "{a: null, b: 1}", "b: 1", "a\n-null"},
		{"an empty map and an empty list", "a: {}", "a: []", "a\n-{}\n+[]"},
		{"a space", "a: 'x y'", "a: 'x  y'", "a\n-\"x·y\"\n+\"x··y\""},
		{"a key with the separator in it", "'a:b': 1", "'a:b': 2", "\"a:b\"\n-1\n+2"},
		{"an inserted element", "l: [a, b, c, d, e]", "l: [a, b, x, c, d, e]", "l\n@…\n - \"b\"\n+- \"x\"\n - \"c\""},
		{"an element edited in place", "l: [{name: a, port: 1}, {name: b, port: 2}]",
			"l: [{name: a, port: 1}, {name: b, port: 3}]",
			"l[name=b].port\n-2\n+3"},
		{"a line of a text", `t: "1\n2\n3\n4\n5\n6\n"`, `t: "1\n2\n3\n4\n5\nsix\n"`,
			"t\n@line 3\n 3\n 4\n 5\n-6\n+six"},
		{"a final newline", `t: "a\nb\n"`, `t: "a\nb"`, "t\n a\n-b\n+b\n@no newline at the end"},
		{"a carriage return", `t: "a\nb\n"`, `t: "a\r\nb\n"`, "t\n-a\n+a\\r\n b"},
		{"a long line", "a: " + filler + "old " + filler, "a: " + filler + "new " + filler,
			"a\n-…word word word word word word old word word word word word word…\n" +
				"+…word word word word word word new word word word word word word…"},
	} {
		t.Run(c.name, func(t *testing.T) {
			result := compareOne(t, c.before, c.after)
			if got := editsText(result); got != c.want || result.Targets[0].State != report.Changed {
				t.Errorf("the host is %s, with\n%s\nwant\n%s", result.Targets[0].State, got, c.want)
			}
		})
	}
}

func TestKeyOrderAndSpellingChangeNothing(t *testing.T) {
	result := compareOne(t, "{a: yes, b: 'x', c: 0x10}", "{c: 16, b: x, a: true}")
	if len(result.Edits) > 0 || result.Targets[0].State != report.Unchanged || !result.Verdict.Pass {
		t.Errorf("got %s", asJSON(t, result))
	}
}

func TestShareIsOfTheKeysOnEitherSide(t *testing.T) {
	target := compareOne(t, "{same: [1, 2], edited: 1, gone: {a: 1, b: 2}, empty: {}}",
		"{same: [1, 2], edited: 2, new: 1, empty: {}}").Targets[0]
	if got, want := fmt.Sprint(target.Changed, target.Total, target.Percent, target.Actions),
		"4 6 66.67 map[create:1 delete:2 update:1]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPercentIsZeroOrAllOnlyIfItIs(t *testing.T) {
	for _, c := range []struct {
		part, whole int
		want        float64
	}{{0, 10, 0}, {0, 0, 0}, {1, 1_000_000, 0.01}, {1, 3, 33.33}, {2, 3, 66.67}, {999_999, 1_000_000, 99.99},
		{7, 7, 100}} {
		if got := report.Percent(c.part, c.whole); got != c.want {
			t.Errorf("%d of %d is %v%%, want %v%%", c.part, c.whole, got, c.want)
		}
	}
}

func TestStates(t *testing.T) {
	const good, bad = "a: 1", "error: no such class"
	report := compare(t,
		fleet{"unchanged": good, "changed": good, "broken": good, "fixed": bad, "failing": bad, "removed": good,
			"unchecked": good},
		fleet{"unchanged": good, "changed": "a: 2", "broken": bad, "fixed": good, "failing": bad, "added": good,
			"unchecked": "{"})
	if len(report.Targets) != 8 {
		t.Errorf("there are %d targets", len(report.Targets))
	}
	for _, target := range report.Targets {
		if string(target.State) != target.Name {
			t.Errorf("the host %s is %s", target.Name, target.State)
		}
	}
}

func TestIgnoredDifferencesAreNoted(t *testing.T) {
	report := run(t, jobWith(t, "ignore: [{address: 'build:*'}]"),
		saved(fleet{"host": "{build: {at: 1}, a: 1}"}, fleet{"host": "{build: {at: 2}, a: 2}"}))
	if editsText(report) != "a\n-1\n+2" || len(report.Notes) != 1 ||
		!strings.Contains(report.Notes[0].Text, "`ignore`") {
		t.Errorf("got %s", asJSON(t, report))
	}
}

func TestWhollyDifferentTextsAreCutAndSaySo(t *testing.T) {
	text := func(word string) string {
		var lines strings.Builder
		for i := range 20_000 {
			fmt.Fprintf(&lines, "  %s %d\n", word, i)
		}
		return "t: |\n" + lines.String()
	}
	diff := compareOne(t, text("old"), text("new")).Edits[0].Fields[0].Lines()
	if last := diff[len(diff)-1]; len(diff) != 5001 || last != "@35000 more lines are left out" {
		t.Errorf("the diff has %d lines, and ends with %q", len(diff), last)
	}
}
