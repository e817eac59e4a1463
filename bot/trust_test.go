package bot_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/bottest"
	fake "fleetdiff/internal/testkit/gitlabfake"
	"fleetdiff/internal/testkit/testenv"
)

func TestStrangersCodeRunsOnlyForTheCommitThatADeveloperSaw(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory, "FLEETDIFF_LEASE=3s")
	s.Serve()
	mr := s.project.OpenAs(fake.Stranger, s.branch("topic", webPort(81)), "main")
	awaitSummary(t, mr, "not a Developer")
	mr.Comment(fake.Stranger, "fleetdiff rerun")
	mr.EditNote(mr.Comment(fake.Developer, "Looks odd"), "fleetdiff rerun")
	if answered(t, mr, fake.Developer, "fleetdiff help"); s.runs() != 0 || mr.Mergeable() {
		t.Fatalf("a stranger's change made %d runs", s.runs())
	}
	acknowledged(t, mr, fake.Developer, "fleetdiff rerun")
	contains(t, s.AwaitResult(mr, "success"), "2 of 3 hosts")

	second := s.push("topic", "Another commit", webPort(82))
	awaitSummary(t, mr, "read commit `"+second[:8])
	// The bot hears of the command only after a further push.
	s.Server().Kill()
	late := mr.Comment(fake.Developer, "fleetdiff rerun")
	third := s.push("topic", "Slip one in", webPort(83))
	s.Serve()
	bottest.Await(t, "the command to be heard", func() bool { return len(mr.Note(late).Emoji) > 0 })
	if awaitSummary(t, mr, "read commit `"+third[:8]); s.runs() != 0 || mr.Mergeable() {
		t.Error("a commit that no Developer had seen was run")
	}
}

func TestAThreadBlocksWhereAStatusCannot(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory)
	s.project.CI, s.project.ThreadsMustBeResolved = fake.MergeRequestPipelines, true
	s.Serve()
	mr := s.project.OpenFromFork(fake.Developer, s.branch("topic", webPort(81)))
	awaitSummary(t, mr, "comes from a fork")
	blocked := func() bool { return !mr.Mergeable() }
	bottest.Await(t, "a thread to block", blocked)
	mr.Resolve(fake.Developer, mr.BotThreads()[0].ID)
	bottest.Await(t, "the thread to be opened again", blocked)
	acknowledged(t, mr, fake.Developer, "fleetdiff rerun")
	bottest.Await(t, "the thread to be resolved", mr.Mergeable)
	shown := slices.ContainsFunc(s.GitLab.Statuses(), func(status fake.Status) bool {
		return status.SHA == mr.Head() && status.State == "success"
	})
	if s.awaitNothingRunning(); !shown || len(mr.BotThreads()) != 1 {
		t.Errorf("statuses: %+v; threads: %d", s.GitLab.Statuses(), len(mr.BotThreads()))
	}
}

func (s *site) evaluated(mr *fake.MergeRequest) (names []string) {
	s.t.Helper()
	var result report.Report
	must(s.t, json.Unmarshal([]byte(s.Report(mr)), &result))
	for _, target := range result.Targets {
		if target.Evaluated {
			names = append(names, target.Name)
		}
	}
	return names
}

func TestSelectorsAddToTheAutomaticChoice(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory, "FLEETDIFF_COMMAND_ALIASES=recheck, check experimental")
	s.Serve()
	s.branch("topic", files{"nodes/db1.yml": "classes: [db]\nparameters: {size: 2}\n"})
	s.push("topic", "Grow it\n\nHosts: web1, cumin:A:all", nil)
	mr := s.project.Open("topic")
	expect := func(hosts ...string) {
		t.Helper()
		if s.AwaitResult(mr, "success"); !slices.Equal(s.evaluated(mr), hosts) {
			t.Errorf("evaluated %v, want %v", s.evaluated(mr), hosts)
		}
	}
	expect("db1", "web1")
	awaitSummary(t, mr, "cumin queries are not supported")
	acknowledged(t, mr, fake.Developer, "fleetdiff rerun re:^web2$")
	expect("db1", "web1", "web2")
	acknowledged(t, mr, fake.Developer, "Check experimental.")
	expect("db1", "web1")
	mr.Describe("Hosts: web*")
	bottest.Await(t, "a run for the new description", func() bool { return s.runs() == 4 })
	contains(t, answered(t, mr, fake.Developer, "fleetdiff rerun re:( @all"), "did not run", "missing closing )")
	expect("db1", "web1", "web2")
}

func TestCommandsAreLimitedPerMinute(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory)
	mr := s.open("topic", webPort(81))
	for range 15 {
		mr.Comment(fake.Developer, "fleetdiff rerun")
	}
	s.Serve()
	s.AwaitResult(mr, "success")
	refusals := func() int {
		return len(mr.Notes(func(note fake.Note) bool {
			return strings.Contains(note.Body, "at most 10 commands a minute")
		}))
	}
	bottest.Await(t, "the refusal", func() bool { return refusals() > 0 })
	if taken := mr.Notes(func(note fake.Note) bool { return len(note.Emoji) > 0 }); len(taken) != 10 ||
		refusals() != 1 || s.runs() != 1 {
		t.Errorf("%d commands taken, %d refusals, %d runs", len(taken), refusals(), s.runs())
	}
}

func TestEnginesNeedTheSandboxUnlessItIsTurnedOff(t *testing.T) {
	t.Parallel()
	bin := t.TempDir() // a PATH without bubblewrap
	for _, name := range []string{"git", "ls", "sh"} {
		must(t, os.Symlink(testenv.Program(t, name), filepath.Join(bin, name)))
	}
	s := newSite(t, scripted(1), "PATH="+bin, "FLEETDIFF_LEASE=3s")
	server := s.Serve()
	mr := s.open("topic", files{"common.yml": "port: 81\n"})
	contains(t, s.AwaitResult(mr, "failed"), "bubblewrap is not installed", "FLEETDIFF_SANDBOX=off")
	server.Kill()
	s.Env = append(s.Env, "FLEETDIFF_SANDBOX=off")
	contains(t, s.Serve().Log(), "FLEETDIFF_SANDBOX is off")
	acknowledged(t, mr, fake.Developer, "fleetdiff rerun")
	contains(t, s.AwaitResult(mr, "success"), "1 of 1 host")
}

func TestOnlyAllowedProjectsAreWorkedOn(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory, "FLEETDIFF_PROJECTS=ops/*")
	other := s.GitLab.AddProject("dev/fleet", s.project.Dir).Open(s.branch("topic", webPort(81)))
	server := s.Serve()
	other.Touch()
	s.GitLab.Flush()
	s.AwaitResult(s.project.Open("topic"), "success")
	if other.Status().State != "" || strings.Contains(server.Log(), "dev/fleet") {
		t.Errorf("a project outside the list got %+v", other.Status())
	}
}
