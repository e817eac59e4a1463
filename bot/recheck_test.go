package bot_test

import (
	"net/http"
	"strings"
	"testing"

	"fleetdiff/internal/testkit/bottest"
	fake "fleetdiff/internal/testkit/gitlabfake"
	"fleetdiff/internal/testkit/testenv"
)

func TestANotFoundThatPassesForgetsNothing(t *testing.T) {
	t.Parallel()
	for name, body := range map[string]string{"a proxy's": "<h1>404</h1>", "GitLab's": `{"message":"404 Not found"}`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, with(inventory, files{"classes/extra.yml": "parameters: {a: 1}\n"}),
				"FLEETDIFF_POLL=1h")
			server := s.Serve()
			mr := s.open("topic", files{"nodes/web1.yml": "classes: [web, extra]\n"})
			s.AwaitResult(mr, "success")
			answered(t, mr, fake.Developer, "fleetdiff help")
			s.GitLab.Flush()
			bottest.Await(t, "the bot to be idle", func() bool { return queueLength(server) == 0 })
			s.GitLab.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				http.Error(w, body, http.StatusNotFound)
			})
			mr.Touch()
			bottest.Await(t, "the bot to meet the 404", func() bool {
				return strings.Contains(server.Log(), "reading ops/fleet!1")
			})
			s.GitLab.Intercept(nil)
			s.push("main", "Break what the change uses", files{"classes/extra.yml": "parameters:\n  a: ${missing}\n"})
			s.AwaitResult(mr, "failed")
		})
	}
}

func TestTheDefaultBranchsSettingsJudgeAgainAllThatTheyGovern(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory)
	s.project.Protected = []string{"release"}
	s.Serve()
	governed := s.project.OpenAs(fake.Developer, s.branch("a", webPort(81)), s.branch("staging", nil))
	exempt := s.project.OpenAs(fake.Developer, s.branch("b", webPort(82)), s.branch("release", nil))
	s.AwaitResult(governed, "success")
	s.AwaitResult(exempt, "success")
	for _, step := range []struct{ settings, state string }{
		{"gate: {protected_targets: ['web*']}\n", "failed"},
		{"gate: {}\n", "success"},
		{"gate: [\n", "failed"},
		{"gate: {}\n", "success"},
	} {
		s.push("main", "Change the rules", files{".fleetdiff.yml": step.settings})
		s.AwaitResult(governed, step.state)
	}
	for _, run := range s.Server().Entries("queued a run")[2:] {
		if run.Change == exempt.IID {
			t.Error("a change to a branch with settings of its own was run again")
		}
	}
}

func TestADeletedTargetBranchIsExplained(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory)
	s.Serve()
	mr := s.project.OpenAs(fake.Developer, s.branch("topic", webPort(81)), s.branch("staging", nil))
	s.AwaitResult(mr, "success")
	tip := testenv.Git(t, s.project.Dir, "rev-parse", "staging")
	s.project.DeleteBranch("staging")
	contains(t, s.AwaitResult(mr, "failed"), "target branch `staging` does not exist")
	testenv.Git(t, s.project.Dir, "branch", "staging", tip)
	s.project.Pushed("staging")
	s.AwaitResult(mr, "success")
}

func TestARenamedProjectHasOneRecord(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory, "FLEETDIFF_POLL=300ms")
	server := s.Serve()
	mr := s.open("topic", breaksWeb)
	s.AwaitResult(mr, "failed")
	s.project.Rename("ops/renamed")
	mr.Touch()
	bottest.Await(t, "the old record to go", func() bool {
		return len(server.Entries("a project has been renamed")) > 0
	})
	bottest.Await(t, "a new result", func() bool { return len(server.Entries("finished a run")) == 2 })
	s.AwaitResult(mr, "failed")
	logged := len(server.Log()) // a write that was under way at the rename may have been refused
	acknowledged(t, mr, fake.Maintainer, "fleetdiff accept")
	s.AwaitResult(mr, "success")
	if strings.Contains(server.Log()[logged:], "moved projects") {
		t.Error("the bot still writes to the old path")
	}
}

func TestAProjectMayBeNamedInAnotherLetterCase(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory, "FLEETDIFF_PROJECTS=Ops/Fleet", "FLEETDIFF_POLL=1h")
	early := s.open("early", webPort(81))
	s.Serve()
	s.AwaitResult(early, "success")
	if s.AwaitResult(s.open("topic", breaksWeb), "failed"); s.runs() != 2 {
		t.Errorf("two changes made %d runs", s.runs())
	}
}
