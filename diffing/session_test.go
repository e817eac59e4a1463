package diffing_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/cache"
	"fleetdiff/internal/git"
	"fleetdiff/internal/selector"
	"fleetdiff/internal/testkit/enginetest"
	"fleetdiff/internal/testkit/testenv"
)

// fileEngine gives each host the pillar in its own file. watch, if set, sees and may alter each snapshot that is made.
func fileEngine(watch func(tree *git.Tree, host string, snapshot *engine.Snapshot)) engine.Finder {
	info := pillarInfo
	info.Cached = true
	return enginetest.Scripted{Info: info,
		Evaluate: func(tree *git.Tree, request engine.Request) (*engine.Snapshot, error) {
			name := "hosts/" + request.Target
			text, _ := tree.ReadFile(name)
			snapshot, err := pillar(string(text))
			if err != nil {
				return nil, err
			}
			snapshot.Inputs, snapshot.Saved = []engine.Input{{Kind: engine.File, Path: name}}, text
			if watch != nil {
				watch(tree, request.Target, snapshot)
			}
			return snapshot, nil
		}}.Find
}

// changeJob merges edits into files, with a cache that is empty at first.
func changeJob(t *testing.T, settings string, files, edits testenv.Files) *diffing.Job {
	t.Helper()
	repo := testenv.NewRepo(t, files)
	testenv.Branch(t, repo, "change", edits)
	job := jobWith(t, settings)
	job.Base, job.Head = testenv.Trees(t, repo, "main", "change")
	job.Cache, job.Jobs = cache.Dir(t.TempDir()), 1
	return job
}

// states marks the targets that were not evaluated with a question mark.
func states(result *report.Report) string {
	var words []string
	for _, target := range result.Targets {
		words = append(words, fmt.Sprint(target.Name, ":", target.State, map[bool]string{false: "?"}[target.Evaluated]))
	}
	return strings.Join(words, " ")
}

var twoHosts = testenv.Files{"hosts/a": "k: 1", "hosts/b": "k: 1"}

func TestSelectorsCannotHideATouchedHost(t *testing.T) {
	job := changeJob(t, "", twoHosts, testenv.Files{"hosts/a": "k: 1 # edited"})
	enginetest.Warm(t, job, fileEngine(nil))
	for _, c := range []struct {
		selectors string
		only, all bool
		want      string
	}{
		{"", false, false, "a:unchanged b:unchanged?"},
		{"", false, true, "a:unchanged b:unchanged"},
		{"b", false, false, "a:unchanged b:unchanged"},
		{"b", true, false, "a:unchecked? b:unchanged"},
		{"b,auto", true, false, "a:unchanged b:unchanged"},
	} {
		job.Selectors, _ = selector.Parse(selector.Split(c.selectors))
		job.Only, job.All = c.only, c.all
		result := run(t, job, fileEngine(nil))
		if got := states(result); got != c.want || result.Verdict.Pass == strings.Contains(got, "unchecked") {
			t.Errorf("%+v gives %s and %+v", c, got, result.Verdict)
		}
	}
}

func TestTheTimeBudgetTakesOneOfEachKindFirst(t *testing.T) {
	job := changeJob(t, "", testenv.Files{"hosts/db1": "{}", "hosts/db2": "{}", "hosts/web1": "{}", "hosts/web2": "{}"},
		testenv.Files{"a": ""})
	job.Cache = nil
	var order []string
	run(t, job, fileEngine(func(_ *git.Tree, host string, _ *engine.Snapshot) { order = append(order, host) }))
	if !slices.Equal(order, []string{"db1", "web1", "db2", "web2"}) {
		t.Errorf("the order is %v", order)
	}
	job.Settings.TimeBudget, job.Started = time.Minute, time.Now().Add(-time.Hour)
	result := run(t, job, fileEngine(nil))
	if result.Verdict.Pass || len(result.Failures) != 1 || len(result.Failures[0].Targets) != 4 ||
		!strings.Contains(result.Failures[0].Message, "time_budget") {
		t.Errorf("got %s", asJSON(t, result))
	}
}

func TestAPanicCostsOneHost(t *testing.T) {
	result := run(t, changeJob(t, "", twoHosts, testenv.Files{"README": ""}),
		fileEngine(func(_ *git.Tree, host string, _ *engine.Snapshot) {
			if host == "a" {
				panic("odd input")
			}
		}))
	if got := states(result); got != "a:unchecked? b:unchanged" || result.Verdict.Pass {
		t.Errorf("got %s and %+v", got, result.Verdict)
	}
}

func TestAHostThatFailsOnTheBaseIsFailingInEveryRun(t *testing.T) {
	files := testenv.Files{"hosts/a": "k: 1", "hosts/old": "error: retired"}
	for _, c := range []struct {
		name, settings, edited, says string
		pass                         bool
	}{
		{"any file of its engine touches it", "", "hosts/a", "gate.known_failing", false},
		{"unless it is known to fail", "gate: {known_failing: [ol*]}", "hosts/a", "known to fail", true},
		{"a document does not", "", "README.md", "the change has no part", true},
	} {
		job := changeJob(t, c.settings, files, testenv.Files{c.edited: "k: 2"})
		for _, cached := range []string{"empty", "filled"} {
			result := run(t, job, fileEngine(nil))
			if !strings.HasSuffix(states(result), "old:failing") || result.Verdict.Pass != c.pass ||
				!strings.Contains(asJSON(t, result.Verdict), c.says) {
				t.Errorf("%s, with the cache %s: got %s and %+v", c.name, cached, states(result), result.Verdict)
			}
		}
	}
}

func TestNotesAndGapsComeFromTheCacheToo(t *testing.T) {
	withGaps := fileEngine(func(_ *git.Tree, _ string, snapshot *engine.Snapshot) {
		snapshot.Notes = []string{"A source was skipped."}
		snapshot.Gaps = []engine.Gap{
			{Message: "States are not rendered.", Through: engine.Input{Kind: engine.Folder, Path: "states"}},
			{Message: "It may be data.", Through: engine.Input{Kind: engine.Folder, Path: "hosts", Maybe: true}},
		}
	})
	for edited, want := range map[string]report.State{"states/ssh": report.Unchecked,
		"states/README.md": report.Unchanged, "hosts/a": report.Unchanged} {
		job := changeJob(t, "", twoHosts, testenv.Files{edited: "k: 2"})
		for _, evaluated := range []bool{true, false} {
			result := run(t, job, withGaps)
			if b := result.Targets[1]; b.State != want || b.Evaluated != evaluated || len(result.Notes) != 1 ||
				len(result.Notes[0].Targets) != 2 {
				t.Errorf("%s gives %+v with %+v", edited, b, result.Notes)
			}
		}
	}
}

func TestAnUntracedHostIsNeverLeftOut(t *testing.T) {
	job := changeJob(t, "", twoHosts, testenv.Files{"README.md": ""})
	untraced := fileEngine(func(_ *git.Tree, host string, snapshot *engine.Snapshot) {
		if host == "a" {
			snapshot.Untraced = "it uses the network"
		}
	})
	run(t, job, untraced)
	if result := run(t, job, untraced); states(result) != "a:unchanged b:unchanged?" ||
		result.Targets[0].Reason != "it uses the network" {
		t.Errorf("got %+v", result.Targets)
	}
}

func TestBranchesDoNotEvictEachOthersRecords(t *testing.T) {
	one := changeJob(t, "", twoHosts, testenv.Files{"README.md": ""})
	other := changeJob(t, "", testenv.Files{"hosts/a": "k: 2", "hosts/b": "k: 2"}, testenv.Files{"README.md": ""})
	other.Cache = one.Cache
	run(t, one, fileEngine(nil))
	if got := states(run(t, other, fileEngine(nil))); got != "a:unchanged b:unchanged" {
		t.Errorf("the other branch's records were trusted: %s", got)
	}
	if got := states(run(t, one, fileEngine(nil))); got != "a:unchanged? b:unchanged?" {
		t.Errorf("got %s", got)
	}
}

func TestAnUncheckedHostMayReadAnUnreadFile(t *testing.T) {
	job := changeJob(t, "", twoHosts, testenv.Files{"hosts/a": "{", "data": ""})
	said := asJSON(t, run(t, job, fileEngine(nil)).Verdict)
	if !strings.Contains(said, "Read by no host that was checked") {
		t.Errorf("got %s", said)
	}
}

func TestEveryChangedFileIsAccountedFor(t *testing.T) {
	edits := testenv.Files{"hosts/a": "k: 2", "README.md": "", "spec/a_spec.rb": "", ".gitlab-ci.yml": "",
		"scripts/lint":         "",
		"site/files/README.md": "", "envs/test/values.yml": "", ".fleetdiff.yml": "inert: ['*']"}
	want := ".fleetdiff.yml:read .gitlab-ci.yml:inert README.md:inert envs/test/values.yml:unread hosts/a:read " +
		"scripts/lint:inert site/files/README.md:unread spec/a_spec.rb:inert "
	for settings, pass := range map[string]bool{"inert: [scripts/*]": true,
		"inert: [scripts/*]\ngate: {block: [unread]}": false} {
		result := run(t, changeJob(t, settings, twoHosts, edits), fileEngine(nil))
		got := ""
		for _, file := range result.Files {
			got += fmt.Sprint(file.Path, ":", file.State, " ")
		}
		said := asJSON(t, result.Verdict)
		if got != want || result.Verdict.Pass != pass ||
			!strings.Contains(said, "`envs/test/values.yml`, `site/files/README.md`") ||
			!strings.Contains(said, "edits `.fleetdiff.yml`") {
			t.Errorf("%s gives %s and %s", settings, got, said)
		}
	}
}

func TestOneEngineThatCannotStartBlocksAndTheOthersReport(t *testing.T) {
	job := changeJob(t, "gate: {allow: [unchecked]}", twoHosts, testenv.Files{"hosts/a": "k: 2"})
	absent := func(*engine.Setup, ...*git.Tree) ([]engine.Engine, error) { return nil, errors.New("no such tool") }
	result, err := diffing.Run(t.Context(), job, absent, fileEngine(nil))
	if err != nil || states(result) != "a:changed b:unchanged" || result.Verdict.Pass ||
		!strings.Contains(result.Errors[0], "no such tool") {
		t.Errorf("got %s, %v", asJSON(t, result), err)
	}
	if _, err := diffing.Run(t.Context(), job, absent); err == nil {
		t.Error("a run with no engine that starts gave a report")
	}
}

func TestSharesOfARunGiveTheSameBytes(t *testing.T) {
	files := testenv.Files{"hosts/a": "{k: 1, n: null, db_password: first-Kq81xTzw}", "hosts/b": "k: 1",
		"hosts/c": "k: 1"}
	job := changeJob(t, "gate: {protected_resources: [k]}", files, testenv.Files{
		"hosts/a": "{k: !!binary /w==, n: 1, db_password: first-Kq81xTzw}", "hosts/b": "{k: use first-Kq81xTzw}",
		"hosts/c": "error: no", "hosts/d": "k: 2"})
	job.Cache = nil
	shared := enginetest.Shared(t, job, fileEngine(nil), 1)
	if got, want := asJSON(t, shared), asJSON(t, run(t, job, fileEngine(nil))); got != want ||
		strings.Contains(got, "Kq81") {
		t.Errorf("shares give\n%s\none machine\n%s", got, want)
	}
}
