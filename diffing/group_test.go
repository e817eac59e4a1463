package diffing_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing"
	"fleetdiff/diffing/findings"
	"fleetdiff/diffing/report"
)

func TestTheSameEditIsOneEntry(t *testing.T) {
	before, after := fleet{}, fleet{}
	for _, host := range []string{"web1.a", "web2.a", "db1.b"} {
		short, _, _ := strings.Cut(host, ".")
		before[host] = fmt.Sprintf("{port: 80, url: 'http://%s/%s'}", host, short)
		after[host] = fmt.Sprintf("{port: 81, url: 'https://%s/%s'}", host, short)
	}
	after["db1.b"] = strings.Replace(after["db1.b"], "81", "82", 1)
	var got []string
	for _, edit := range compare(t, before, after).Edits {
		got = append(got, fmt.Sprint(edit.Targets, " ", editText(edit)))
	}
	want := []string{
		"[db1.b web1.a web2.a] url\n-\"http://‹host›/‹shortname›\"\n+\"https://‹host›/‹shortname›\"",
		"[web1.a web2.a] port\n-80\n+81",
		"[db1.b] port\n-80\n+82",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestTheSameErrorIsOneEntry(t *testing.T) {
	report := compare(t, fleet{"a1": "a: 1", "a2": "a: 1"},
		fleet{"a1": "error: a1 has no address", "a2": "error: a2 has no address"})
	if f := report.Failures; len(f) != 1 || len(f[0].Targets) != 2 || f[0].Message != "‹host› has no address" {
		t.Errorf("got %+v", f)
	}
}

// randomFleets draws from so few values that hosts often share an edit, or nearly do.
func randomFleets(random *rand.Rand) (before, after fleet) {
	before, after = fleet{}, fleet{}
	for n := range 12 {
		host := fmt.Sprintf("web%d.%c", n/2, 'a'+n%2)
		pick := func(options ...string) string { return options[random.IntN(len(options))] }
		word := func() string { return pick("x", "x", "y", host, host[:4], "web1.a") }
		for _, side := range []fleet{before, after} {
			side[host] = fmt.Sprintf(`{a: %s, l: [k, %s, m%s], t: "1\n%s\n3\n%s", m: {%s: %s}}`,
				pick("1", "'1'", word()), word(), pick("", ", n"), word(), pick("", `4\n`), word(), pick("1", "2"))
		}
	}
	return before, after
}

// ownEdits spells the lines that go and come on one host, with its name in place of the marks.
func ownEdits(result *report.Report, host string) (texts []string) {
	for _, edit := range result.Edits {
		if !slices.Contains(edit.Targets, host) {
			continue
		}
		lines := slices.DeleteFunc(strings.Split(editText(edit), "\n"),
			func(line string) bool { return line[0] == ' ' || line[0] == '@' })
		texts = append(texts, strings.NewReplacer(report.HostMark, host, report.ShortHostMark, host[:4]).
			Replace(strings.Join(lines, "\n")))
	}
	slices.Sort(texts)
	return texts
}

func TestUngroupingGivesEachHostsOwnDiff(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	perHost := 0
	for range 60 {
		before, after := randomFleets(random)
		together := compare(t, before, after)
		for host := range before {
			if got, want := ownEdits(together, host), ownEdits(
				compare(t, fleet{host: before[host]}, fleet{host: after[host]}), host); !slices.Equal(got, want) {
				t.Fatalf("%s among others has\n%q\nand alone\n%q", host, got, want)
			}
		}
		perHost += strings.Count(asJSON(t, together), `"per_host"`)
	}
	if perHost < 30 {
		t.Errorf("only %d entries were joined by host name, too few to show anything", perHost)
	}
}

func TestAnySharingOfTheWorkGivesTheSameBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 60 {
		open := saved(randomFleets(random))
		session, err := diffing.Open(t.Context(), &diffing.Job{Jobs: 3}, open)
		if err != nil {
			t.Fatal(err)
		}
		plan, err := session.Select(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		random.Shuffle(len(plan.Work), func(i, j int) { plan.Work[i], plan.Work[j] = plan.Work[j], plan.Work[i] })
		var parts []*findings.Findings
		for tasks := range slices.Chunk(plan.Work, 1+random.IntN(5)) {
			part, err := session.Evaluate(t.Context(), plan, tasks)
			stored := &findings.Findings{}
			if err != nil || json.Unmarshal([]byte(asJSON(t, part)), stored) != nil {
				t.Fatal(err)
			}
			parts = append(parts, stored)
		}
		join := func(plan diffing.Selection, parts ...*findings.Findings) *report.Report {
			if err := session.Next(t.Context(), &plan, parts...); err != nil {
				t.Fatal(err)
			}
			return session.Join(&plan)
		}
		if shared, whole := asJSON(t, join(*plan, parts...)),
			asJSON(t, run(t, &diffing.Job{Jobs: 1}, open)); shared != whole {
			t.Fatalf("shared:\n%s\nwhole:\n%s", shared, whole)
		}
		if result := join(*plan, parts[1:]...); result.Verdict.Pass || result.Failures[0].State != report.Unchecked {
			t.Fatalf("a lost share gives %s", asJSON(t, result))
		}
	}
}
