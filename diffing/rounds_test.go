package diffing_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/git"
	"fleetdiff/internal/selector"
	"fleetdiff/internal/testkit/enginetest"
	"fleetdiff/internal/testkit/testenv"
)

var (
	exporting = enginetest.Exporting(nil).Find
	pool      = testenv.Files{
		"hosts/app1": "export web one\nhave role app", "hosts/app2": "export web two\nhave role app",
		"hosts/db": "query role", "hosts/lb": "relay web check", "hosts/mon": "collect check",
		"hosts/other": "have disk a",
	}
)

// everyWay runs a job with an empty cache, a filled one, none, in shares and with --all, and expects one answer.
func everyWay(t *testing.T, job *diffing.Job, find engine.Finder) *report.Report {
	t.Helper()
	cold := run(t, job, find)
	uncached, all := *job, *job
	uncached.Cache, all.All = nil, true
	for way, result := range map[string]*report.Report{
		"a filled cache": run(t, job, find), "no cache": run(t, &uncached, find), "--all": run(t, &all, find),
		"shares": enginetest.Shared(t, &uncached, find, 2), "cached shares": enginetest.Shared(t, job, find, 1),
	} {
		if got, want := answer(t, result), answer(t, cold); got != want {
			t.Fatalf("%s gives\n%s\nan empty cache\n%s", way, got, want)
		}
	}
	return cold
}

// affected lists the targets that are not unchanged, with those that they are reached through.
func affected(result *report.Report) string {
	var words []string
	for _, target := range result.Targets {
		if target.State != report.Unchanged {
			words = append(words, strings.Join(
				append([]string{target.Name + ":" + string(target.State)}, target.Through...), "<"))
		}
	}
	return strings.Join(words, " ")
}

func TestAChangeReachesThoseThatReadFromItsHosts(t *testing.T) {
	for name, c := range map[string]struct {
		edits testenv.Files
		want  string
	}{
		"depooled": {testenv.Files{"hosts/app2": "have role app"}, "app2:changed lb:changed<app2 mon:changed<lb"},
		"added":    {testenv.Files{"hosts/app3": "export web three"}, "app3:added lb:changed<app3 mon:changed<lb"},
		"removed": {testenv.Files{"hosts/app1": testenv.Deleted},
			"app1:removed db:changed<app1 lb:changed<app1 mon:changed<lb"},
		"new role":  {testenv.Files{"hosts/app1": "export web one\nhave role db"}, "app1:changed db:changed<app1"},
		"failing":   {testenv.Files{"hosts/app1": "fail"}, "app1:broken"},
		"duplicate": {testenv.Files{"hosts/other": "export web one"}, "lb:broken<other other:changed"},
		"new query": {testenv.Files{"hosts/app1": pool["hosts/app1"] + "\nquery disk"}, "app1:changed"},
		"unrelated": {testenv.Files{"hosts/other": "have disk b"}, "other:changed"},
		"unsettled": {
			testenv.Files{"hosts/x": "unless web x\nunless lead x", "hosts/y": "unless lead y"},
			"x:unchecked y:unchecked",
		},
	} {
		t.Run(name, func(t *testing.T) {
			result := everyWay(t, changeJob(t, "", pool, c.edits), exporting)
			if got := affected(result); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
			if name == "unsettled" && !strings.Contains(result.Failures[0].Message, "after 10 rounds") {
				t.Errorf("it says %q", result.Failures[0].Message)
			}
		})
	}
}

func TestThoseThatReadFromAnUncheckedHostAreUnchecked(t *testing.T) {
	job := changeJob(t, "", pool, testenv.Files{"hosts/app1": "crash"})
	for range 2 { // the second time with a filled cache
		if got := affected(run(t, job, exporting)); got != "app1:unchecked db:unchecked lb:unchecked mon:unchecked" {
			t.Errorf("got %s", got)
		}
	}
}

func TestAnEffectOnAnotherHostHasTheChangedLine(t *testing.T) {
	result := run(t, changeJob(t, "", pool, testenv.Files{"hosts/app2": "export web new\nhave role app"}), exporting)
	var got []string
	for _, edit := range result.Edits {
		if edit.Action == report.Create {
			got = append(got, fmt.Sprint(edit.Address, edit.Targets, edit.Through, edit.Causes[0].File, ":",
				edit.Causes[0].Line))
		}
	}
	slices.Sort(got)
	want := []string{
		"@@check[new][lb] [app2]hosts/app2:1", "@@web[new][app2] []hosts/app2:1",
		"check[new][mon] [lb]hosts/app2:1", "web[new][lb] [app2]hosts/app2:1",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAFilledCacheEvaluatesOnlyWhatAChangeReaches(t *testing.T) {
	for edit, want := range map[string]string{
		"export web new\nhave role app":              "app2 lb mon",
		"export web two\nhave role app\nhave disk a": "app2",
		"export web two\nhave role db":               "app2 db",
	} {
		job := changeJob(t, "", pool, testenv.Files{"hosts/app2": edit})
		enginetest.Warm(t, job, exporting)
		var evaluated []string
		run(t, job, enginetest.Exporting(func(_ *git.Tree, host string) { evaluated = append(evaluated, host) }).Find)
		if slices.Sort(evaluated); strings.Join(evaluated, " ") != want {
			t.Errorf("%q evaluates %s, want %s", edit, evaluated, want)
		}
	}
}

func TestRecordsOfAnOlderBaseDoNotKeepOldAnswers(t *testing.T) {
	older := changeJob(t, "", pool, testenv.Files{"hosts/other": ""})
	enginetest.Warm(t, older, exporting)
	job := changeJob(t, "", edited(pool, testenv.Files{"hosts/app3": "export web three"}),
		testenv.Files{"hosts/other": "export web three"})
	job.Cache = older.Cache
	if got := affected(everyWay(t, job, exporting)); got != "lb:broken<other other:changed" {
		t.Errorf("got %s", got)
	}
}

func TestSelectorsCannotHideAHostThatReadsFromATouchedOne(t *testing.T) {
	for only, want := range map[string]string{
		"app2": "app2:changed db:unchecked lb:unchecked mon:unchecked",
		"mon":  "app2:unchecked lb:unchecked mon:changed<lb",
	} {
		job := changeJob(t, "", pool, testenv.Files{"hosts/app2": "have role app"})
		enginetest.Warm(t, job, exporting)
		job.Selectors, _ = selector.Parse([]string{only})
		job.Only = true
		if got := affected(run(t, job, exporting)); got != want {
			t.Errorf("only %s gives %s, want %s", only, got, want)
		}
	}
}

func TestRenderAndExplainShowTheSettledFleet(t *testing.T) {
	job := changeJob(t, "", pool, testenv.Files{"hosts/app2": "export web new"})
	session, err := diffing.Open(t.Context(), job, exporting)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	targets, err := session.ExplainTarget(t.Context(), "mon")
	if err != nil || targets[0].State != report.Changed || targets[0].Reason != "what it reads from `lb` changed" {
		t.Errorf("explain gives %+v, %v", targets, err)
	}
	job.Base = job.Head
	if session, err = diffing.Open(t.Context(), job, exporting); err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	names, _ := selector.Parse([]string{"mon"})
	var got string
	err = session.Render(t.Context(), names, true, func(host diffing.Rendering) error {
		got += string(host.JSON)
		return nil
	})
	if err != nil || got != `{"check[new]":{"value":""},"check[one]":{"value":""}}` {
		t.Errorf("render gives %s, %v", got, err)
	}
}

// converge runs the hosts one after another until none moves, as agents do. One that fails keeps what it stored.
func converge(files testenv.Files, start map[string]*enginetest.Host) map[string]*enginetest.Host {
	names := slices.Sorted(maps.Keys(files))
	hosts := map[string]*enginetest.Host{}
	for moved := true; moved; {
		moved = false
		for _, name := range names {
			host := &enginetest.Host{}
			_ = host.Run(files[name], func(topic, tag string) (lines []string) {
				for _, other := range names {
					stored := hosts[other]
					if stored == nil || stored.Problem != "" {
						stored = start[other]
					}
					if other == name || stored == nil || stored.Problem != "" {
						continue
					}
					for _, line := range stored.Offers[topic] {
						if rest, tagged := strings.CutPrefix(line, tag+" "); tagged {
							lines = append(lines, other[len("hosts/"):]+" "+rest)
						}
					}
				}
				return lines
			})
			moved, hosts[name] = moved || !reflect.DeepEqual(hosts[name], host), host
		}
	}
	return hosts
}

func TestRandomFleetsSettleAsAgentsWould(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 1))
	// A host reads only from lower tiers, so there is one way to settle.
	host := func(n int) string {
		tier, text := n%4, fmt.Sprintln("#", random.Int())
		for _, line := range []string{
			fmt.Sprint("export t", tier, " n", random.IntN(12)), fmt.Sprint("have h", tier, " n", random.IntN(3)),
			fmt.Sprint("relay t", tier-1, " t", tier), fmt.Sprint("collect t", tier-2), fmt.Sprint("query h", tier-1),
		} {
			if random.IntN(5) < 2 {
				text += line + "\n"
			}
		}
		return text
	}
	for range 25 {
		files, edits := testenv.Files{}, testenv.Files{}
		for n := range 10 {
			files[fmt.Sprint("hosts/h", n)] = host(n)
		}
		for range 1 + random.IntN(3) {
			n := random.IntN(11)
			edits[fmt.Sprint("hosts/h", n)] = []string{host(n), host(n), host(n), "fail",
				testenv.Deleted}[random.IntN(5-n/10)]
		}
		before := converge(files, nil)
		after := converge(edited(files, edits), before)
		for _, target := range everyWay(t, changeJob(t, "", files, edits), exporting).Targets {
			if want := stateOf(before["hosts/"+target.Name], after["hosts/"+target.Name]); target.State != want {
				t.Fatalf("%s is %s, want %s, with %q and the edits %q", target.Name, target.State, want, files, edits)
			}
		}
	}
}

func stateOf(before, after *enginetest.Host) report.State {
	same := func(a, b enginetest.Item) bool { return a.Address == b.Address && a.Value == b.Value }
	switch {
	case after == nil:
		return report.Removed
	case after.Problem != "" && before != nil && before.Problem != "":
		return report.Failing
	case after.Problem != "":
		return report.Broken
	case before == nil:
		return report.Added
	case before.Problem != "":
		return report.Fixed
	case slices.EqualFunc(before.Items, after.Items, same):
		return report.Unchanged
	}
	return report.Changed
}

// Planned targets read live state, so only exports that the change alters reach their readers.
func TestPlansAreMadeAgainAlongAChain(t *testing.T) {
	planning := enginetest.Exporting(nil)
	planning.Plans, planning.Cached, planning.BothAtOnce = true, false, true
	planning.Source = func(tree *git.Tree, host string) (source engine.Source) {
		text, _ := tree.ReadFile("hosts/" + host)
		if words := strings.Fields(string(text)); words[0] != "export" {
			source.Questions = []string{"export " + words[1] + " " + host}
		}
		source.Inputs = []engine.Input{{Kind: engine.File, Path: "hosts/" + host}}
		return source
	}
	evaluate := planning.Evaluate
	planning.Evaluate = func(tree *git.Tree, request engine.Request) (*engine.Snapshot, error) {
		snapshot, err := evaluate(tree, request)
		for i := range snapshot.Items {
			snapshot.Items[i].Planned = &engine.Planned{Action: report.Create}
		}
		return snapshot, err
	}
	job := changeJob(t, "", testenv.Files{
		"hosts/net": "export id one", "hosts/cluster": "relay id url", "hosts/app": "collect url",
		"hosts/dns": "export zone a", "hosts/mail": "collect zone",
	}, testenv.Files{"hosts/net": "export id two"})
	for _, result := range []*report.Report{run(t, job, planning.Find), enginetest.Shared(t, job, planning.Find, 1)} {
		if got := states(result); got != "app:changed cluster:changed dns:unchanged? mail:unchanged? net:changed" {
			t.Errorf("got %s", got)
		}
		if !slices.Equal(result.Order, []string{"net", "cluster", "app"}) {
			t.Errorf("the order is %s", result.Order)
		}
	}
}
