package diffing_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/git"
	"fleetdiff/internal/testkit/enginetest"
	"fleetdiff/internal/testkit/testenv"
)

// changeHostFiles runs a change on hosts whose pillar, or error, is their own file and then the file common.
func changeHostFiles(t *testing.T, before, after testenv.Files) *report.Report {
	repo := testenv.NewRepo(t, before)
	testenv.Branch(t, repo, "change", after)
	job := &diffing.Job{}
	job.Base, job.Head = testenv.Trees(t, repo, "main", "change")
	evaluate := func(tree *git.Tree, request engine.Request) (*engine.Snapshot, error) {
		file := "hosts/" + request.Target
		text, _ := tree.ReadFile(file)
		common, _ := tree.ReadFile("common")
		snapshot, err := pillar(string(text) + string(common))
		snapshot.Inputs = []engine.Input{{Kind: engine.File, Path: file}, {Kind: engine.File, Path: "common"}}
		snapshot.Origins = func(_ string, _ []string, edited []engine.Part) []engine.Origin {
			return engine.ReadOrigins(edited)
		}
		snapshot.Notes = []string{"always"}
		if strings.Contains(string(text), "noted") {
			snapshot.Notes = append(snapshot.Notes, "new")
		}
		return snapshot, err
	}
	return run(t, job, enginetest.Scripted{Info: pillarInfo, Evaluate: evaluate}.Find)
}

func TestACauseBelongsToTheHostsThatItReached(t *testing.T) {
	const old = "{port: 80, url: a}"
	result := changeHostFiles(t,
		testenv.Files{"hosts/web1": old, "hosts/web2": old, "hosts/web3": old, "hosts/web4": old},
		testenv.Files{"hosts/web1": "{port: 81, url: web1}", "hosts/web2": "{port: 81, url: web2}",
			"hosts/web3": "error: no", "hosts/web4": "error: no"})
	if len(result.Edits) != 2 || len(result.Failures) != 1 {
		t.Fatalf("got %+v and %+v", result.Edits, result.Failures)
	}
	for _, blame := range []report.Blame{result.Edits[0].Blame(), result.Edits[1].Blame(), result.Failures[0].Blame()} {
		for _, host := range blame.Targets {
			if got := blame.On(host); len(blame.Causes) != 2 || len(got) != 1 || got[0].File != "hosts/"+host {
				t.Errorf("%s has the causes %v of %v", host, got, blame.Causes)
			}
		}
	}
}

func TestAFileIsNoCauseOfWhatHostsGetWithoutIt(t *testing.T) {
	result := changeHostFiles(t,
		testenv.Files{"hosts/a": "own: 1\n", "hosts/b": "own: 1\n", "common": "port: 80"},
		testenv.Files{"hosts/b": "own: 2\n", "common": "port: 81"})
	if port := result.Edits[0]; port.Address != "port" || len(port.Causes) != 1 || port.Causes[0].File != "common" {
		t.Errorf("got %+v", port)
	}
}

func TestAnOldFailureThatOnlyMovesHasNoCause(t *testing.T) {
	result := changeHostFiles(t,
		testenv.Files{"hosts/a": "error: bad value on main.tf line 4", "hosts/b": "error: one thing"},
		testenv.Files{"hosts/a": "error: bad value on main.tf line 12", "hosts/b": "error: another"})
	if f := result.Failures; len(f) != 2 || len(f[0].Causes) != 0 || len(f[1].Causes) != 1 {
		t.Errorf("got %+v", f)
	}
}

func TestANoteThatTheBaseHasTooIsRoutine(t *testing.T) {
	result := changeHostFiles(t,
		testenv.Files{"hosts/a": "k: 1"}, testenv.Files{"hosts/a": "k: noted", "hosts/b": "k: 1"})
	if got := fmt.Sprint(result.Notes); got != "[{always [a b] true} {new [a] false}]" {
		t.Errorf("got %s", got)
	}
}

func TestAHostsKindEndsAtItsNumber(t *testing.T) {
	kinds := map[string]string{
		"dse-k8s-worker1001.eqiad": "dse-k8s-worker", "k8s-master.lan": "k8s-master", "web01a.dc2": "web",
		"s3-gw1": "s3-gw", "db1a": "db", "web1-dc2": "web", "node-7.lan": "node", "a1": "a", "mail.example": "mail",
		"10.0.0.1": "10.0.0.1",
	}
	hosts := fleet{}
	for name := range kinds {
		hosts[name] = "a: 1"
	}
	for _, target := range compare(t, hosts, hosts).Targets {
		if target.Kind != kinds[target.Name] {
			t.Errorf("%s is of the kind %q", target.Name, target.Kind)
		}
	}
}

func TestAnEditCountsItsLeaves(t *testing.T) {
	result := compareOne(t, "{a: 1, m: {x: 1, y: 2, z: 3}}", "{a: 2}")
	leaves := []int{result.Edits[0].Leaves, result.Edits[1].Leaves}
	if !slices.Equal(leaves, []int{0, 3}) || result.Targets[0].Changed != 4 {
		t.Errorf("got %v of %d", leaves, result.Targets[0].Changed)
	}
}

func TestANoteOfTheSetUpIsRoutine(t *testing.T) {
	job := changeJob(t, "", testenv.Files{"hosts/a": graph}, testenv.Files{"hosts/b": graph})
	job.Notes, job.RoutineNotes = []string{"now"}, []string{"always"}
	if got := fmt.Sprint(run(t, job, notifying).Notes); got != "[{now [] false} {always [] true}]" {
		t.Errorf("got %s", got)
	}
}
