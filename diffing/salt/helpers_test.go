package salt

import (
	"maps"
	"slices"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/cache"
	"fleetdiff/internal/config"
	"fleetdiff/internal/testkit/enginetest"
	"fleetdiff/internal/testkit/testenv"
)

// ownFiles returns a repository in which each minion gets the SLS of its own name.
func ownFiles(t *testing.T, sls map[string]string, others testenv.Files) string {
	t.Helper()
	files := testenv.Files{"pillar/top.sls": "base:\n  '*':\n    - {{ grains['id'] }}\n"}
	for minion, text := range sls {
		files["grains/"+minion+".yml"], files["pillar/"+minion+".sls"] = "os: Debian\n", text
	}
	maps.Copy(files, others)
	return testenv.NewRepo(t, files)
}

// newJob compares a branch with main. Each repository has a cache of its own.
func newJob(t *testing.T, repo, branch string) *diffing.Job {
	t.Helper()
	base, head := testenv.Trees(t, repo, "main", branch)
	settings, err := config.Load(base)
	if err != nil {
		t.Fatal(err)
	}
	return &diffing.Job{Base: base, Head: head, Settings: *settings, Jobs: 1,
		Cache: cache.Dir(repo + "/.git/fleetdiff")}
}

func needSalt(t *testing.T) {
	t.Helper()
	testenv.Program(t, "salt-call")
	testenv.Sandbox(t)
}

// open returns the engine at the job's head.
func open(t *testing.T, job *diffing.Job) engine.Evaluator {
	t.Helper()
	return enginetest.Open(t, job, Find, job.Head)
}

func evaluate(t *testing.T, e engine.Evaluator, minion string) *engine.Snapshot {
	t.Helper()
	snapshot, err := e.Evaluate(t.Context(), engine.Request{Target: minion})
	if err != nil {
		t.Fatalf("%s: %v", minion, err)
	}
	return snapshot
}

// outcome is a snapshot's problems and faults, and its items as JSON.
func outcome(snapshot *engine.Snapshot) string {
	text := ""
	for _, problem := range slices.Concat(snapshot.Problems, snapshot.Faults) {
		text += problem.String() + "\n"
	}
	for _, item := range snapshot.Items {
		text += string(item.Value.AppendJSON(nil))
	}
	return text
}

func run(t *testing.T, job *diffing.Job) *report.Report {
	t.Helper()
	report, err := diffing.Run(t.Context(), job, Find)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func selected(t *testing.T, job *diffing.Job) []string {
	t.Helper()
	names, _ := enginetest.Selected(t, job, Find)
	return names
}

func settingsOf(t *testing.T, text string) config.Repo {
	t.Helper()
	settings, err := config.Parse(config.FileName, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return *settings
}
