package bot_test

import (
	"flag"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"fleetdiff/internal/testkit/bottest"
	fake "fleetdiff/internal/testkit/gitlabfake"
	"fleetdiff/internal/testkit/testenv"
)

var idleSize = flag.Int("idle", 10, "merge requests in TestIdleMergeRequestsCostLittle")

// An hour is 60 polls. The site is the dearest kind: several projects under a glob, with every gate in use.
func TestIdleMergeRequestsCostLittle(t *testing.T) {
	t.Parallel()
	const projects, pollsAnHour = 5, 60
	s := newSite(t, inventory, "FLEETDIFF_POLL=200ms")
	s.GitLab.Tier = fake.Ultimate
	all := []*fake.Project{s.project}
	for i := 1; i < projects; i++ {
		all = append(all, s.GitLab.AddProject(fmt.Sprint("ops/fleet", i), testenv.NewRepo(t, inventory)))
	}
	for _, project := range all {
		project.CI, project.StatusChecks = fake.MergedResultsPipelines, []fake.StatusCheck{{Name: "fleetdiff"}}
		project.Rules = []fake.Rule{{Name: "fleetdiff", Required: 1, Users: []fake.User{fake.Bot}}}
	}
	server := s.Serve()
	var requests []*fake.MergeRequest
	for i := range *idleSize {
		project, branch := all[i%projects], fmt.Sprint("topic-", i)
		testenv.Branch(t, project.Dir, branch, breaksWeb)
		requests = append(requests, project.Open(branch))
		s.AwaitResult(requests[i], "failed")
		s.GitLab.Age(time.Hour)
	}
	bottest.Await(t, "the bot to be idle", func() bool {
		s.GitLab.Age(time.Hour)
		return queueLength(server) == 0 && len(requests[len(requests)-1].BotThreads()) > 0
	})
	s.GitLab.Flush()
	s.GitLab.Age(time.Hour)

	var polls, calls atomic.Int64
	s.GitLab.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Path == "/api/v4/projects" {
			polls.Add(1)
		}
		if poll := polls.Load() - projects; poll > 0 && poll <= pollsAnHour && strings.HasPrefix(r.URL.Path, "/api/") {
			calls.Add(1)
		}
		next.ServeHTTP(w, r)
	})
	bottest.Await(t, "an hour's polls", func() bool { return polls.Load() > projects+pollsAnHour })
	// The test's hour is too short for what the bot keeps of each project to expire, as it does every ten minutes.
	total := calls.Load() + projects*6
	if t.Logf("%d idle merge requests cost %d calls an hour", *idleSize, total); total >= 500 {
		t.Fail()
	}
}

func TestPollingLeavesAReserveForStatuses(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory, "FLEETDIFF_POLL=100ms")
	s.project.CI = fake.BranchPipelines
	quota := &fake.Quota{Limit: 400, Reset: time.Now().Add(time.Hour)}
	quota.Used.Store(300)
	s.GitLab.Intercept(quota.Enforce)
	server := s.Serve()
	bottest.Await(t, "polling to stop", func() bool { return strings.Contains(server.Log(), "trying again in") })
	if quota.Used.Load() > quota.Limit {
		t.Fatal("polling used up the quota")
	}
	s.AwaitResult(s.open("topic", breaksWeb), "failed")
}

func TestJobsDoNotPileUpUnderARateLimit(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory, "FLEETDIFF_POLL=100ms")
	server := s.Serve()
	mr := s.open("topic", webPort(81))
	s.AwaitResult(mr, "success")
	s.GitLab.Intercept((&fake.Quota{Reset: time.Now().Add(time.Hour)}).Enforce)
	bottest.Await(t, "many refusals", func() bool {
		mr.Touch()
		return strings.Count(server.Log(), "rate limit") > 40
	})
	if length := queueLength(server); length > 10 {
		t.Errorf("%d jobs wait for one merge request", length)
	}
}

func TestARefusalIsNotRetriedAtOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory, "FLEETDIFF_POLL=1h")
	s.project.NoteLimit = 10
	server := s.Serve()
	s.AwaitResult(s.open("topic", webPort(81)), "success")
	bottest.Await(t, "the refusal", func() bool { return strings.Contains(server.Log(), "too long") })
	if log := server.Log(); strings.Contains(log, "will be tried again") {
		t.Errorf("a 400 is retried:\n%s", log)
	}
}

func TestDraftsCanBeSkipped(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory, "FLEETDIFF_GITLAB_SKIP_DRAFTS=true")
	s.project.CI = fake.BranchPipelines
	mr := s.open("topic", webPort(81))
	mr.SetDraft(true)
	s.Serve()
	bottest.Await(t, "a status", func() bool { return mr.Status().State != "" })
	if status := mr.Status(); s.runs() > 0 || status.State != "failed" ||
		!strings.Contains(status.Description, "draft") {
		t.Fatalf("a draft made %d runs, and has %+v", s.runs(), status)
	}
	mr.SetDraft(false)
	contains(t, s.AwaitResult(mr, "success"), "2 of 3 hosts")
}
