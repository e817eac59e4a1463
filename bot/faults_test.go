package bot_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"fleetdiff/internal/testkit/bottest"
	fake "fleetdiff/internal/testkit/gitlabfake"
	"fleetdiff/internal/testkit/testenv"
)

func faultSite(t *testing.T, database string, content files, env ...string) *site {
	t.Helper()
	return newSite(t, content,
		append([]string{"FLEETDIFF_DATABASE_URL=" + database, "FLEETDIFF_LEASE=3s", "FLEETDIFF_POLL=2s"}, env...)...)
}

// settles is how every fault must end: one summary, and the right status, for the newest commit.
func (s *site) settles(mr *fake.MergeRequest, state string) {
	s.t.Helper()
	awaitSummary(s.t, mr, "`"+mr.Head()[:7]+"` into")
	s.AwaitResult(mr, state)
	s.awaitNothingRunning()
}

func TestFaults(t *testing.T) {
	t.Parallel()
	bottest.OnBothDatabases(t, map[string]func(*testing.T, string){
		"killed at each step":  killedAtEachStep,
		"forge misbehaves":     forgeMisbehaves,
		"events go astray":     eventsGoAstray,
		"hung compile":         hungCompile,
		"damaged mirror":       damagedMirror,
		"full disk":            fullDisk,
		"drained on SIGTERM":   drained,
		"worker dies in shard": workerDiesInShard,
	})
}

func killedAtEachStep(t *testing.T, database string) {
	s := faultSite(t, database, inventory)
	mr := s.open("topic", breaksWeb)
	for _, step := range []string{"/statuses/", "/git-upload-pack", "/notes"} {
		var done atomic.Bool
		s.GitLab.SetTraps(&fake.Trap{Method: "POST", Path: step, Times: 1000,
			Fault: func(_ http.ResponseWriter, r *http.Request, next http.Handler) {
				next.ServeHTTP(httptest.NewRecorder(), r)
				done.Store(true)
				<-r.Context().Done()
			}})
		s.push("topic", "Again", nil)
		server := s.Serve()
		bottest.Await(t, step, done.Load)
		server.Kill()
	}
	if len(bottest.Summaries(mr)) != 1 || mr.Status().State != "pending" {
		t.Fatalf("the last kill should come between the comment and the verdict: %+v", mr.Status())
	}
	s.GitLab.Intercept(nil)
	s.Serve()
	s.settles(mr, "failed")
}

func forgeMisbehaves(t *testing.T, database string) {
	s := faultSite(t, database, inventory, "FLEETDIFF_FORGE_TIMEOUT=3s")
	traps := []*fake.Trap{
		{Method: "GET", Path: "/merge_requests/1", Times: 1, Fault: fake.Fail(429)},
		{Method: "GET", Path: "/members/", Times: 5, Fault: fake.Fail(502)},
		{Method: "GET", Path: "/info/refs", Times: 3, Fault: fake.Fail(503)},
		{Method: "GET", Path: "/statuses", Times: 1, Fault: fake.Hang},
		{Method: "POST", Path: "/statuses/", Times: 1, Fault: fake.Fail(409)},
		{Method: "POST", Path: "/statuses/", Times: 1, Fault: fake.DropReply},
		{Method: "POST", Path: "/notes", Times: 1, Fault: fake.Fail(500)},
		{Method: "POST", Path: "/notes", Times: 1, Fault: fake.DropReply},
		{Method: "POST", Path: "/discussions", Times: 1, Fault: fake.DropReply},
	}
	s.GitLab.SetTraps(traps...)
	server := s.Serve()
	mr := s.open("topic", breaksWeb)
	s.settles(mr, "failed")
	for _, trap := range traps {
		bottest.Await(t, trap.Method+" "+trap.Path, trap.Sprung)
	}
	if answered(t, mr, fake.Developer, "fleetdiff help"); len(mr.BotComments()) != 2 || len(mr.BotThreads()) != 1 {
		t.Errorf("%d comments and %d threads", len(mr.BotComments()), len(mr.BotThreads()))
	}
	if _, _, metrics := server.Get("/metrics"); strings.Contains(metrics,
		`fleetdiff_forge_errors_total{forge="gitlab"} 0`) {
		t.Error("the forge's errors were not counted")
	}
}

func eventsGoAstray(t *testing.T, database string) {
	s := faultSite(t, database, inventory)
	s.project.CI = fake.BranchPipelines
	s.Serve()
	late := time.Second
	s.GitLab.DeliverHooks(func() []time.Duration { // doubled, and each overtaken by the next
		late = max(late-100*time.Millisecond, 0)
		return []time.Duration{late, late + 50*time.Millisecond}
	})
	mr := s.open("topic", breaksWeb)
	for port := range 6 {
		s.branch("topic", webPort(port))
	}
	s.settles(mr, "success")

	s.GitLab.DeliverHooks(func() []time.Duration { return nil })
	s.branch("topic", breaksDB)
	s.settles(mr, "failed")
	mr.DeleteNote(bottest.Summaries(mr)[0].ID)
	s.settles(mr, "failed")
	acknowledged(t, mr, fake.Maintainer, "fleetdiff accept")
	s.settles(mr, "success")
}

func hungCompile(t *testing.T, database string) {
	s := faultSite(t, database, scripted(1))
	hangs := files{"gate": s.closedGate() + "\n"}
	server := s.Serve()
	cancelled := func(runs int) {
		bottest.Await(t, "the run to be cancelled", func() bool {
			return len(server.Entries("cancelled a run")) == runs
		})
	}
	started := func(runs int) {
		bottest.Await(t, "the run to start", func() bool { return len(server.Entries("started a run")) >= runs })
	}
	mr := s.open("topic", hangs)
	started(1)
	s.branch("topic", with(hangs, files{"common.yml": "port: 81\n"}))
	cancelled(1)
	started(2)
	mr.Close()
	cancelled(2)
	if s.awaitNothingRunning(); len(mr.BotComments()) > 0 {
		t.Error("a cancelled run left a comment")
	}
	server.Kill()

	s.Env = append(s.Env, "FLEETDIFF_RUN_TIMEOUT=2s")
	s.Serve()
	mr.Reopen()
	contains(t, s.AwaitResult(mr, "failed"), "did not finish within 2s")
}

func damagedMirror(t *testing.T, database string) {
	s := faultSite(t, database, inventory)
	s.Serve()
	mr := s.open("topic", webPort(81))
	s.settles(mr, "success")
	for port, damage := range []string{"objects/pack/*.pack", "HEAD"} {
		paths, _ := filepath.Glob(filepath.Join(s.DataDir, "mirrors", "*.git", damage))
		if len(paths) == 0 {
			t.Fatalf("no %s to damage", damage)
		}
		for _, path := range paths {
			_ = os.Chmod(path, 0o600)
			_ = os.WriteFile(path, []byte("not what git wrote"), 0o600) // the bot may be replacing it already
		}
		s.branch("topic", webPort(port))
		s.settles(mr, "success")
	}
}

func fullDisk(t *testing.T, database string) {
	testenv.Sandbox(t)
	s := faultSite(t, database, inventory)
	s.project.CI = fake.BranchPipelines
	server := s.Serve(testenv.Program(t, "bwrap"), "--dev-bind", "/", "/", "--size", fmt.Sprint(40<<20), "--tmpfs",
		s.DataDir, "--die-with-parent")
	mr := s.open("topic", webPort(81))
	s.settles(mr, "success")
	// The small disk exists only for the server.
	filler := fmt.Sprintf("/proc/%d/root%s/filler", server.PID, s.DataDir)
	if err := os.WriteFile(filler, make([]byte, 40<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	ready, _, why := server.Get("/readyz")
	if ready != http.StatusServiceUnavailable || !strings.Contains(why, "full") {
		t.Errorf("readiness is %d: %s", ready, why)
	}
	s.branch("topic", breaksWeb)
	bottest.Await(t, "a status that blocks", func() bool { return mr.Status().State != "" && !mr.Mergeable() })
	must(t, os.Remove(filler))
	awaitSummary(t, mr, "2 broken")
	s.settles(mr, "failed")
}

func drained(t *testing.T, database string) {
	s := faultSite(t, database, scripted(1), "FLEETDIFF_DRAIN=3m", "FLEETDIFF_LEASE=1m")
	gate := s.closedGate()
	server := s.Serve()
	mr := s.open("topic", files{"gate": gate + "\n", "common.yml": "port: 81\n"})
	bottest.Await(t, "the run to start", func() bool { return len(server.Entries("started a run")) > 0 })
	server.Signal(syscall.SIGTERM)
	bottest.Await(t, "the server to drain", func() bool {
		status, _, _ := server.Get("/readyz")
		return status == http.StatusServiceUnavailable
	})
	must(t, os.Remove(gate))
	if exit := server.Wait(); exit != 0 || len(server.Entries("finished a run")) != 1 {
		t.Errorf("exit status %d after %d finished runs", exit, len(server.Entries("finished a run")))
	}
	_ = filepath.WalkDir(filepath.Join(s.DataDir, "tmp"), func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			t.Errorf("left behind: %s", path)
		}
		return nil
	})
	s.Serve()
	if s.settles(mr, "success"); s.runs() != 0 {
		t.Error("the drained run was done again")
	}
}

func TestDatabaseRestarts(t *testing.T) {
	t.Parallel()
	postgres := bottest.NewPostgres(t)
	s := faultSite(t, postgres.NewDatabase(t), scripted(1))
	gate := s.closedGate()
	server := s.Serve()
	running := s.open("running", files{"gate": gate + "\n", "common.yml": "port: 81\n"})
	bottest.Await(t, "the run to start", func() bool { return len(server.Entries("started a run")) > 0 })
	postgres.Stop()
	must(t, os.Remove(gate))
	missed := s.open("missed", files{"common.yml": "port: [\n"})
	s.GitLab.Flush()
	health, _, _ := server.Get("/healthz")
	if ready, _, _ := server.Get("/readyz"); health != http.StatusOK || ready != http.StatusServiceUnavailable {
		t.Errorf("without a database, health is %d and readiness %d", health, ready)
	}
	postgres.Start()
	s.settles(running, "success")
	s.settles(missed, "failed")
}
