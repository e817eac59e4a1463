package bot_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"fleetdiff/internal/testkit/bottest"
	fake "fleetdiff/internal/testkit/gitlabfake"
	"fleetdiff/internal/testkit/testenv"
)

const waitJob, promoteJob = "fleetdiff-wait", "fleetdiff-promote"

// addWaitingJobs gives the project the jobs of templates/wait.yml, which run the real program.
// The template's own rules are tested with gitlab-ci-local, in package ci.
func (s *site) addWaitingJobs() {
	program, address := testenv.Binary(s.t), s.Proxy()
	waits := func(variables map[string]string) string {
		switch {
		case variables["CI_COMMIT_REF_PROTECTED"] == "true":
			return "never"
		case variables["CI_MERGE_REQUEST_IID"]+variables["CI_OPEN_MERGE_REQUESTS"] == "":
			return "manual"
		}
		return "on_success"
	}
	promotes := func(variables map[string]string) string {
		if variables["CI_COMMIT_REF_PROTECTED"] == "true" {
			return "manual"
		}
		return "never"
	}
	run := func(variables map[string]string) bool {
		timeout := "100ms"
		if s.Up() {
			timeout = bottest.Patience.String()
		}
		cmd := exec.CommandContext(s.t.Context(), program, "wait", "--bot", address, "--timeout", timeout)
		for name, value := range variables {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		return cmd.Run() == nil
	}
	s.project.Jobs = []fake.Job{{Name: waitJob, When: waits, Run: run}, {Name: promoteJob, When: promotes, Run: run}}
}

func jobEnded(mr *fake.MergeRequest) func() bool {
	return func() bool { return mr.Job(waitJob).State != "running" && mr.Job(promoteJob).State != "running" }
}

func TestTheStandardSetUpHoldsWithTheBotUpAndDown(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		ci                     fake.CI
		fork, protected, train bool
		// byHand is the job that the bot may not start.
		byHand string
	}{
		"branch":                  {ci: fake.BranchPipelines},
		"merge request":           {ci: fake.MergeRequestPipelines},
		"merged results":          {ci: fake.MergedResultsPipelines},
		"train":                   {ci: fake.MergedResultsPipelines, train: true},
		"fork":                    {ci: fake.MergeRequestPipelines, fork: true, byHand: waitJob},
		"protected source branch": {ci: fake.MergeRequestPipelines, protected: true, byHand: promoteJob},
		"protected source branch, with a Maintainer's pipeline": {ci: fake.MergeRequestPipelines, protected: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, with(inventory, files{".gitlab-ci.yml": "# The fake runs project.Jobs.\n"}))
			s.project.CI, s.project.ThreadsMustBeResolved = test.ci, true
			if test.protected {
				s.project.Protected = []string{"early-bad", "early-good", "bad", "good"}
			}
			s.addWaitingJobs()
			open := func(branch string, edit files) *fake.MergeRequest {
				if test.fork {
					return s.project.OpenFromFork(fake.Developer, s.branch(branch, edit))
				}
				mr := s.open(branch, edit)
				if test.protected && test.byHand == "" {
					mr.StartPipeline(test.ci)
				}
				return mr
			}
			staysBlocked := func(mr *fake.MergeRequest, when string) {
				t.Helper()
				bottest.Await(t, "the job to end", jobEnded(mr))
				if test.train && mr.AddToTrain() {
					bottest.Await(t, "the train", func() bool { return !mr.OnTrain() })
				}
				if mr.Mergeable() || mr.Merged() {
					t.Fatalf("!%d can merge %s", mr.IID, when)
				}
			}
			judged := func(mr *fake.MergeRequest) {
				t.Helper()
				if test.fork {
					awaitSummary(t, mr, "comes from a fork")
					staysBlocked(mr, "before it has run")
					acknowledged(t, mr, fake.Developer, "fleetdiff rerun")
				}
				awaitSummary(t, mr, "2 of 3 hosts")
			}
			canMerge := func(mr *fake.MergeRequest) {
				t.Helper()
				if test.byHand != "" {
					awaitSummary(t, mr, "Run the job `"+test.byHand+"`")
					mr.RetryJob(test.byHand)
				}
				bottest.Await(t, fmt.Sprintf("!%d to be mergeable", mr.IID), mr.Mergeable)
			}

			earlyBad, earlyGood := open("early-bad", breaksWeb), open("early-good", webPort(81))
			staysBlocked(earlyBad, "while the bot is down")
			staysBlocked(earlyGood, "unchecked while the bot is down")

			server := s.Serve()
			bad, good := open("bad", breaksWeb), open("good", webPort(82))
			for _, mr := range []*fake.MergeRequest{earlyBad, bad} {
				judged(mr)
				staysBlocked(mr, "though it is blocked")
				if test.byHand != "" {
					mr.RetryJob(test.byHand)
					staysBlocked(mr, "after its job was run by hand")
				}
			}
			for _, mr := range []*fake.MergeRequest{earlyGood, good} {
				judged(mr)
				canMerge(mr)
			}
			acknowledged(t, bad, fake.Maintainer, "fleetdiff accept")
			canMerge(bad)
			if test.train {
				bad.AddToTrain()
				bottest.Await(t, "the train to merge", bad.Merged)
			}

			server.Kill()
			s.branch("good", breaksDB)
			staysBlocked(good, "on an earlier commit's pass")
			if test.train {
				for range 2 { // the second time, GitLab does not look at the last pipeline
					staysBlocked(earlyGood, "on a train while the bot is down")
				}
			}
		})
	}
}

func TestTheVerdictIsOfOneCommitAndTargetAndSaysNothingElse(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory, "FLEETDIFF_PROJECTS=ops/*", "FLEETDIFF_POLL=1h")
	s.GitLab.DeliverHooks(func() []time.Duration { return nil })
	server := s.Serve()
	good, bad := s.open("good", webPort(81)), s.open("bad", breaksWeb)
	outside := s.GitLab.AddProject("dev/fleet", s.project.Dir).Open("good")
	ask := func(project string, number int, commit, target string) (int, string) {
		query := url.Values{
			"project": {project}, "change": {fmt.Sprint(number)}, "commit": {commit}, "target": {target},
		}
		status, _, body := server.Get("/verdicts/gitlab?" + query.Encode())
		return status, strings.TrimSpace(body)
	}
	for mr, want := range map[*fake.MergeRequest]string{good: "pass", bad: "block"} {
		// No webhook has come, so it is the question that starts the run.
		bottest.Await(t, "the verdict "+want, func() bool {
			_, got := ask("ops/fleet", mr.IID, mr.Head(), "main")
			return got == want
		})
	}
	for what, question := range map[string]struct {
		project        string
		number         int
		commit, target string
	}{
		"another commit":      {"ops/fleet", 1, bad.Head(), "main"},
		"another target":      {"ops/fleet", 1, good.Head(), "production"},
		"an unknown change":   {"ops/fleet", 99, good.Head(), "main"},
		"a project not named": {"dev/fleet", 1, outside.Head(), "main"},
	} {
		bottest.Await(t, "an answer", func() bool {
			status, got := ask(question.project, question.number, question.commit, question.target)
			if status != http.StatusTooManyRequests && got != "pending" {
				t.Errorf("%s got %d %q", what, status, got)
			}
			return status != http.StatusTooManyRequests
		})
	}
	for _, commit := range []string{"", good.Head()[:12], "\x00"} {
		if status, got := ask("ops/fleet", 1, commit, "main"); status == http.StatusOK {
			t.Errorf("the commit %q got %q", commit, got)
		}
	}
	for asked := 0; ; asked++ {
		if status, _ := ask("dev/fleet", 1, outside.Head(), "main"); status == http.StatusTooManyRequests {
			break
		} else if asked == 20_000 {
			t.Fatal("the route has no rate limit")
		}
	}
	if strings.Contains(server.Log(), "dev/fleet") || outside.Status().State != "" {
		t.Error("a question started work outside the allow-list")
	}
}
