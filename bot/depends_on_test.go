package bot_test

import (
	"fmt"
	"strings"
	"testing"

	fake "fleetdiff/internal/testkit/gitlabfake"
	"fleetdiff/internal/testkit/testenv"
)

// newChain returns a fleet whose URL is made of the port in ops/classes and the domain in ops/names.
func newChain(t *testing.T) (east, classes, names *site) {
	t.Helper()
	classes, fleets := newLibrary(t, "- {projects: [ops/east], fetch: [ops/classes, ops/names]}\n", "east")
	classes.Env = append(classes.Env, "FLEETDIFF_PROJECTS=ops/east")
	east, names = fleets[0], addSite(t, classes.Bot, "ops/names", files{"all.yml": "parameters: {domain: old}\n"})
	testenv.Pin(t, east.project.Dir, "main", "classes/names", "../names.git", names.tip("main"))
	east.push("main", "Use names", files{
		"nodes/east1.yml": "classes: [system.web, names.all]\nparameters:\n  url: http://${domain}:${port}\n",
	})
	classes.project.PipelinesMayFail, names.project.PipelinesMayFail = true, true
	return east, classes, names
}

// openAfter opens a merge request that edits no host, with a Depends-On line.
func (s *site) openAfter(references string) *fake.MergeRequest {
	s.t.Helper()
	s.branch("ours", files{"README.md": "Words\n"})
	s.push("ours", "Use it\n\nDepends-On: "+references, nil)
	return s.project.Open("ours")
}

func TestDependsOnIsFollowedThroughOtherChanges(t *testing.T) {
	t.Parallel()
	east, classes, names := newChain(t)
	third := names.open("new", files{"all.yml": "parameters: {domain: new}\n"})
	second := classes.open("port", sharedClass("port", 81))
	second.Describe("Depends-On: names!1\n")
	east.Serve()
	first := east.openAfter("classes!1")
	contains(t, east.AwaitResult(first, "failed"), "http://new:81",
		"`ops/names!1` (through `ops/classes!1`), which has not merged yet")

	names.push("new", "Again\n\nDepends-On: ops/classes!1, OPS/east!1",
		files{"all.yml": "parameters: {domain: newer}\n"})
	awaitSummary(t, first, "http://newer:81")
	contains(t, east.AwaitResult(first, "failed"), "none can merge: `ops/classes!1 → ops/names!1 → ops/classes!1`",
		"`ops/east!1 → ops/classes!1 → ops/names!1 → ops/east!1`")

	// A change that has merged leads no further.
	if !third.Merge() {
		t.Fatal("the last change did not merge")
	}
	awaitSummary(t, first, "http://old:81")
	if summary := east.AwaitResult(first, "failed"); strings.Contains(summary, "none can merge") || !second.Merge() {
		t.Fatalf("the second change did not merge, or a cycle is left:\n%s", summary)
	}
	east.AwaitResult(first, "success")
}

func TestEachStepOfAChainMustBeLinkedAndTrusted(t *testing.T) {
	t.Parallel()
	east, classes, names := newChain(t)
	addSite(t, east.Bot, "hr/salaries", sharedClass("port", 1)).open("raise", sharedClass("port", 2))
	second := classes.project.OpenFromFork(fake.Stranger, classes.branch("port", sharedClass("port", 81)))
	names.branch("new", files{"all.yml": "parameters: {domain: new}\n"})
	third := names.project.OpenAs(fake.Guest, "new", "main")
	second.Describe("Depends-On: names!1, hr/salaries!1\n")
	var asked recorder
	east.GitLab.Intercept(asked.intercept)
	east.Serve()
	first := east.openAfter("classes!1")
	awaitSummary(t, first, "read commit `"+second.Head()[:8])
	awaitSummary(t, first, "read commit `"+third.Head()[:8])

	acknowledged(t, first, fake.Developer, "fleetdiff rerun")
	summary := east.AwaitResult(first, "failed")
	contains(t, summary, "http://new:81", "a change (through `ops/classes!1`), which is in no linked repository")
	if strings.Contains(summary+east.Report(first)+asked.String(), "salaries") {
		t.Errorf("a project that is not linked was named or asked for:\n%s", summary)
	}
	next := names.push("new", "Something else", files{"all.yml": "parameters: {domain: other}\n"})
	awaitSummary(t, first, "read commit `"+next[:8])
}

func TestTooManyDependenciesBlock(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory)
	s.Serve()
	var references []string
	for i := range 51 {
		references = append(references, fmt.Sprintf("other/project!%d", i+1))
	}
	mr := s.openAfter(strings.Join(references, ", "))
	contains(t, s.AwaitResult(mr, "failed"), "It depends on more than 50 changes")
	contains(t, answered(t, mr, fake.Maintainer, "fleetdiff accept"), "did not accept")
}
