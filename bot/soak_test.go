package bot_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"fleetdiff/internal/testkit/bottest"
	fake "fleetdiff/internal/testkit/gitlabfake"
	"fleetdiff/internal/testkit/testenv"
)

var soakSize = flag.Int("soak", 8, "merge requests in TestSoak, each with ten events")

const (
	eventsEach = 10
	killEvery  = 3 * time.Second
)

// TestSoak keeps every fault going until the last merge request has settled.
func TestSoak(t *testing.T) {
	t.Parallel()
	bottest.OnBothDatabases(t, map[string]func(*testing.T, string){"soak": soak})
}

// A story is one merge request of the soak. Its odd commits break hosts.
type story struct {
	branch string
	mr     *fake.MergeRequest
	commit int
	helps  int
}

func soak(t *testing.T, database string) {
	s := faultSite(t, database, inventory,
		"FLEETDIFF_POLL="+(2*time.Second+time.Duration(*soakSize)*50*time.Millisecond).String())
	s.project.CI = fake.BranchPipelines
	stories := writeStories(t, s.project.Dir, *soakSize)
	calls, failed, hooks := misbehave(s.GitLab)
	start := []func() *bottest.Process{func() *bottest.Process {
		return s.Serve()
	}, func() *bottest.Process { return s.Worker() },
		func() *bottest.Process { return s.Worker() }}
	processes := []*bottest.Process{start[0](), start[1](), start[2]()}
	random, kills, lastKill := rand.New(rand.NewPCG(1, 2)), 0, time.Now()
	longestQueue := 0
	kill := func() {
		if time.Since(lastKill) > killEvery {
			longestQueue = max(longestQueue, queueLength(processes[0]))
			victim := kills % len(processes)
			processes[victim].Kill()
			processes[victim] = start[victim]()
			kills, lastKill = kills+1, time.Now()
		}
	}

	turns := slices.Repeat(stories, eventsEach)
	random.Shuffle(len(turns), func(i, j int) { turns[i], turns[j] = turns[j], turns[i] })
	began := time.Now()
	for _, one := range turns {
		one.act(s, random)
		kill()
		time.Sleep(40 * time.Millisecond) // a pace, so that runs finish between the events too
	}
	quiet := time.Now()
	unsettled := func(one *story) bool { return one.fault() != "" }
	for slices.ContainsFunc(stories, unsettled) || len(s.GitLab.Unfinished()) > 0 {
		if time.Since(quiet) > bottest.Patience+time.Duration(*soakSize)*2*time.Second {
			for _, one := range stories {
				if unsettled(one) {
					t.Errorf("!%d: %s", one.mr.IID, one.fault())
				}
			}
			t.Fatalf("left running: %+v", s.GitLab.Unfinished())
		}
		kill()
		time.Sleep(100 * time.Millisecond)
	}
	t.Logf("%d merge requests, %d events in %.0f s, %d webhooks, %d of %d calls failed, %d kills, "+
		"at most %d jobs waiting; all settled %.0f s after the last event",
		len(stories), len(turns), quiet.Sub(began).Seconds(), hooks.Load(), failed.Load(), calls.Load(), kills,
		longestQueue, time.Since(quiet).Seconds())
	if longestQueue > 100+8*len(stories) {
		t.Errorf("%d jobs piled up for %d merge requests", longestQueue, len(stories))
	}
}

func queueLength(server *bottest.Process) (length int) {
	_, _, metrics := server.Get("/metrics")
	_, figure, _ := strings.Cut(metrics, "\nfleetdiff_queue_length ")
	_, _ = fmt.Sscan(figure, &length)
	return length
}

// writeStories makes every story's commits with one git process.
func writeStories(t *testing.T, repo string, count int) (stories []*story) {
	var script strings.Builder
	for i := range count {
		stories = append(stories, &story{branch: fmt.Sprint("topic-", i), commit: -1})
		for commit := range eventsEach {
			content := webPort(1000 + i*eventsEach + commit)["classes/web.yml"] +
				strings.Repeat("  broken: ${missing}\n", (i+commit)%2)
			fmt.Fprintf(&script, "reset refs/soak/topic-%d/%d\ncommit refs/soak/topic-%[1]d/%[2]d\n"+
				"committer Test <test@example.invalid> 0 +0000\ndata 0\n"+
				"from refs/heads/main^0\nM 644 inline classes/web.yml\ndata %d\n%s\n", i, commit, len(content), content)
		}
	}
	cmd := exec.CommandContext(t.Context(), "git", "-C", repo, "fast-import", "--quiet")
	cmd.Stdin = strings.NewReader(script.String())
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	testenv.Git(t, repo, "pack-refs", "--all")
	return stories
}

func (one *story) act(s *site, random *rand.Rand) {
	push := func() {
		one.commit++
		testenv.Git(s.t, s.project.Dir, "update-ref", "refs/heads/"+one.branch,
			fmt.Sprintf("refs/soak/%s/%d", one.branch, one.commit))
		s.project.Pushed(one.branch)
	}
	switch choice := random.IntN(10); {
	case one.mr == nil:
		push()
		one.mr = s.project.Open(one.branch)
	case choice < 3:
		push()
	case choice == 3:
		one.mr.Comment(fake.Developer, "fleetdiff rerun")
	case choice == 4:
		one.helps++
		one.mr.Comment(fake.Developer, "fleetdiff help")
	case choice == 5:
		one.mr.StartPipeline(fake.BranchPipelines)
	case choice == 6:
		one.mr.Comment(fake.Guest, "Looks good to me")
	default:
		one.mr.Touch()
	}
}

// fault says what is lost, doubled or stale, if anything.
func (one *story) fault() string {
	var number int
	_, _ = fmt.Sscanf(one.branch, "topic-%d", &number)
	state, headline := "success", "2 of 3 hosts affected (67%)\n"
	if (number+one.commit)%2 == 1 {
		state, headline = "failed", "2 broken\n"
	}
	summaries := bottest.Summaries(one.mr)
	switch status := one.mr.Status(); {
	case status.State != state:
		return fmt.Sprintf("the status is %+v, want %s", status, state)
	case len(summaries) != 1 || len(one.mr.BotComments()) != 1+one.helps:
		return fmt.Sprintf("%d summaries among %d comments, want 1 and %d answers", len(summaries),
			len(one.mr.BotComments()), one.helps)
	case !strings.HasSuffix(firstLine(summaries[0].Body)+"\n", headline) ||
		!strings.Contains(summaries[0].Body, one.mr.Head()[:7]) ||
		!strings.Contains(summaries[0].Body, status.URL):
		return "the summary is stale: " + summaries[0].Body
	case len(one.mr.Notes(func(note fake.Note) bool {
		return note.Body == "fleetdiff rerun" &&
			len(note.Emoji) == 0
	})) > 0:
		return "a command was lost"
	}
	return ""
}

// misbehave doubles a tenth of the webhooks, drops a tenth, and fails a tenth of the calls.
func misbehave(gitlab *fake.Server) (calls, failed, hooks *atomic.Int64) {
	calls, failed, hooks = new(atomic.Int64), new(atomic.Int64), new(atomic.Int64)
	random := rand.New(rand.NewPCG(3, 4)) // used under the fake's lock
	gitlab.DeliverHooks(func() []time.Duration {
		delay := time.Duration(random.IntN(300)) * time.Millisecond
		switch hooks.Add(1) % 10 {
		case 3:
			return nil
		case 7:
			return []time.Duration{delay, 2 * delay}
		}
		return []time.Duration{delay}
	})
	faults := slices.Repeat([]fake.Interceptor{fake.Fail(500), fake.Fail(502), fake.DropReply}, 16)
	faults = append(faults, fake.Fail(429))
	gitlab.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		// Not every tenth call, which a retry loop of the same length would meet each time.
		if rand.New(rand.NewPCG(uint64(calls.Add(1)), 5)).IntN(10) > 0 {
			next.ServeHTTP(w, r)
			return
		}
		faults[failed.Add(1)%int64(len(faults))](w, r, next)
	})
	return calls, failed, hooks
}
