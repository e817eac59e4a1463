package gitlab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/rs/zerolog"

	"fleetdiff/bot/forge"
	"fleetdiff/diffing"
	"fleetdiff/diffing/gate"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
	fake "fleetdiff/internal/testkit/gitlabfake"
	"fleetdiff/internal/testkit/testenv"
)

// A fixture is a client and one merge request, which edits the second line of a.yml.
type fixture struct {
	t       *testing.T
	server  *fake.Server
	project *fake.Project
	mr      *fake.MergeRequest
	client  *Client
	memos   map[int]*jsonMemo
}

type jsonMemo struct{ data []byte }

func (m *jsonMemo) Load(into any) error { return json.Unmarshal(m.data, into) }

func (m *jsonMemo) Save(_ context.Context, from any) (err error) {
	m.data, err = json.Marshal(from)
	return err
}

func newFixture(t *testing.T, ci fake.CI, settings Settings) *fixture {
	t.Helper()
	t.Parallel()
	d := &fixture{t: t, server: fake.New(t), memos: map[int]*jsonMemo{}}
	d.project = d.server.AddProject("ops/team/fleet", testenv.NewRepo(t, testenv.Files{"a.yml": "a: 1\nb: 1\n"}))
	d.project.CI = ci
	testenv.Branch(t, d.project.Dir, "topic", testenv.Files{"a.yml": "a: 1\nb: 2\n"})
	d.mr = d.project.Open("topic")
	settings.URL, settings.Token = d.server.URL+"/", fake.Token
	var err error
	if d.client, err = New(settings, &http.Client{}, zerolog.Nop()); err != nil {
		t.Fatal(err)
	}
	return d
}

func (d *fixture) try(mr *fake.MergeRequest, outcome forge.Outcome) error {
	review, err := d.client.Review(d.t.Context(), forge.ID{Project: d.project.Path, Number: mr.IID})
	if err != nil {
		return err
	}
	if d.memos[mr.IID] == nil {
		d.memos[mr.IID] = &jsonMemo{[]byte("null")}
	}
	outcome.Memo = d.memos[mr.IID]
	return review.Publish(d.t.Context(), outcome)
}

func (d *fixture) publish(outcomes ...forge.Outcome) {
	d.t.Helper()
	for _, outcome := range outcomes {
		if err := d.try(d.mr, outcome); err != nil {
			d.t.Fatal(err)
		}
	}
}

func (d *fixture) expect(state string, mergeable bool) {
	d.t.Helper()
	if left := d.server.Unfinished(); d.mr.Status().State != state || d.mr.Mergeable() != mergeable || len(left) > 0 {
		d.t.Errorf("status %+v, mergeable %v, left running %+v; want %s and %v", d.mr.Status(), d.mr.Mergeable(), left,
			state, mergeable)
	}
}

func done(state report.State, failures ...report.Failure) forge.Outcome {
	result := &report.Report{Targets: []report.Target{{Name: "web1", State: state}}, Failures: failures}
	result.Verdict = gate.JudgeSaved(result, config.Gate{})
	return forge.Outcome{Stage: forge.Done, Report: result}
}

func brokenAt(message string, cause report.Cause) forge.Outcome {
	return done(report.Broken, report.Failure{State: report.Broken, Targets: []string{"web1"}, Message: message,
		Causes: []report.Cause{cause}})
}

var (
	running = forge.Outcome{Stage: forge.Running}
	passed  = done(report.Changed)
	blocked = done(report.Broken)
)

func TestStatusJoinsAMergedResultsPipeline(t *testing.T) {
	d := newFixture(t, fake.MergedResultsPipelines, Settings{})
	if d.publish(running); d.mr.Mergeable() {
		t.Error("the merge request went green early")
	}
	d.publish(blocked)
	if d.expect("failed", false); len(d.server.Statuses()) != 1 {
		t.Errorf("the status made a pipeline of its own: %+v", d.server.Statuses())
	}
}

func TestPipelineThatStartsMidRunStrandsNothing(t *testing.T) {
	d := newFixture(t, fake.NoCI, Settings{})
	d.publish(running)
	d.mr.StartPipeline(fake.BranchPipelines)
	d.publish(running)
	d.mr.StartPipeline(fake.MergedResultsPipelines)
	d.publish(passed)
	d.expect("success", true)
}

func TestAnotherStatusBotStrandsNothing(t *testing.T) {
	d := newFixture(t, fake.MergeRequestPipelines, Settings{})
	d.publish(running)
	d.mr.PostStatus(fake.Developer, "other-bot", "success") // makes a newer pipeline that does not count
	d.publish(blocked)
	d.expect("failed", false)
}

func TestPipelineOfAnEarlierPushIsNotUsed(t *testing.T) {
	d := newFixture(t, fake.NoCI, Settings{})
	d.mr.StartPipeline(fake.MergedResultsPipelines)
	d.publish(running)
	testenv.Branch(t, d.project.Dir, "topic", testenv.Files{"b.yml": ""})
	d.project.Pushed("topic")
	d.publish(blocked)
	d.expect("failed", false)
}

func TestTwoMergeRequestsWithOneCommitBothGetAStatus(t *testing.T) {
	d := newFixture(t, fake.BranchPipelines, Settings{})
	testenv.Git(t, d.project.Dir, "branch", "copy", "topic")
	second := d.project.Open("copy")
	d.publish(passed)
	if err := d.try(second, blocked); err != nil || second.Status().State != "failed" {
		t.Errorf("the second has %+v (%v)", second.Status(), err)
	}
	d.expect("success", true)
}

func TestPublishingAgainWritesNothing(t *testing.T) {
	d := newFixture(t, fake.BranchPipelines, Settings{Thread: threadAlways})
	var writes atomic.Int64
	d.server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodGet {
			writes.Add(1)
		}
		next.ServeHTTP(w, r)
	})
	held := forge.Outcome{Stage: forge.Held, Reason: "Ask first."}
	for _, outcome := range []forge.Outcome{held, running, brokenAt("no b", report.Cause{File: "a.yml", Line: 2}),
		running, passed} {
		if d.publish(outcome); writes.Swap(0) == 0 || d.mr.Mergeable() != (outcome.Report == passed.Report) {
			t.Errorf("stage %d wrote nothing, or left the merge request mergeable: %v", outcome.Stage, d.mr.Mergeable())
		}
		if d.publish(outcome); writes.Load() != 0 {
			t.Errorf("stage %d wrote %d times again", outcome.Stage, writes.Load())
		}
	}
}

func TestPassDoesNotStandInForCIThatHasYetToStart(t *testing.T) {
	d := newFixture(t, fake.NoCI, Settings{PipelineWait: time.Hour})
	d.settle(running)
	if _, waits := errors.AsType[*forge.Later](d.try(d.mr, passed)); !waits || d.mr.Mergeable() {
		t.Error("the pass did not wait")
	}
	d.mr.StartPipeline(fake.BranchPipelines)
	d.publish(passed)
	d.expect("success", true)
}

func TestSummaryIsFoundByAuthorAndMarkerOnAnyPage(t *testing.T) {
	d := newFixture(t, fake.NoCI, Settings{})
	pasted := d.mr.Comment(fake.Guest, marked("mine", summaryMark))
	d.mr.AddHiddenNotes(250)
	first := d.mr.Comment(fake.Bot, marked("old", summaryMark))
	d.mr.Comment(fake.Bot, marked("its double", summaryMark))
	d.publish(blocked)
	if own := d.mr.BotComments(); len(own) != 1 || own[0].ID != first || own[0].Edits != 1 ||
		d.mr.Note(pasted).Edits != 0 {
		t.Errorf("the bot's comments are %+v", own)
	}
}

func TestEchoedTextRunsNoQuickAction(t *testing.T) {
	d := newFixture(t, fake.NoCI, Settings{})
	const text = "x\n/approve\n\r/close\n```\n`\r``\n</details>\n\n/merge"
	d.publish(brokenAt(text, report.Cause{File: "a.yml", Line: 2}), running,
		forge.Outcome{Stage: forge.Held, Reason: text})
	if ran := d.mr.QuickActions(); len(ran) > 0 || len(d.mr.BotThreads()) != 1 {
		t.Errorf("ran %q", ran)
	}
}

func TestCommentThatIsTooLongShrinksAndNeverHoldsUpTheStatus(t *testing.T) {
	d := newFixture(t, fake.NoCI, Settings{})
	var failures []report.Failure
	for i := range 100 {
		failures = append(failures, report.Failure{State: report.Broken, Targets: []string{"web1"},
			Message: fmt.Sprint(i, strings.Repeat(" long", 100))})
	}
	d.project.NoteLimit = 5000
	if d.publish(done(report.Broken, failures...)); len(d.mr.BotComments()) != 1 {
		t.Error("no shorter comment was posted")
	}
	d.project.NoteLimit = 10
	if err := d.try(d.mr, passed); err == nil {
		t.Error("the refusal was not reported")
	}
	d.expect("success", true)
}

func TestInlineCommentsFollowTheErrors(t *testing.T) {
	d := newFixture(t, fake.NoCI, Settings{})
	onLine, removed := brokenAt("no b", report.Cause{File: "a.yml", Line: 2}),
		brokenAt("no c", report.Cause{File: "a.yml", Line: 2, Removed: true})
	for _, step := range []struct {
		outcome forge.Outcome
		want    []string
	}{
		{onLine, []string{"open text 0 2"}},
		{forge.Outcome{Stage: forge.Done,
			Report: diffing.Failed(report.Change{}, errors.New("a conflict"), config.Gate{})},
			[]string{"open text 0 2"}},
		{done(report.Unchecked), []string{"open text 0 2"}},
		{removed, []string{"resolved text 0 2", "open text 2 0"}},
		{onLine, []string{"open text 0 2", "resolved text 2 0"}},
		{brokenAt("elsewhere", report.Cause{File: "b.yml", Line: 1}),
			[]string{"resolved text 0 2", "resolved text 2 0"}},
		{brokenAt("no line", report.Cause{File: "a.yml", Line: 9}),
			[]string{"resolved text 0 2", "resolved text 2 0", "open file 0 0"}},
	} {
		d.publish(step.outcome)
		var got []string
		for _, note := range d.mr.BotThreads() {
			state := map[bool]string{true: "resolved", false: "open"}[note.Resolved]
			got = append(got, fmt.Sprintf("%s %s %d %d", state, note.Position.Type, note.Position.OldLine,
				note.Position.NewLine))
		}
		if !slices.Equal(got, step.want) {
			t.Errorf("the threads are %q, want %q", got, step.want)
		}
	}
}

func TestRetryAfterIsHeededAndPostsAreNotRepeated(t *testing.T) {
	d := newFixture(t, fake.NoCI, Settings{})
	var calls atomic.Int64
	answer := func(status int) fake.Interceptor {
		return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			calls.Add(1)
			w.Header().Set("Retry-After", "600")
			w.WriteHeader(status)
		}
	}
	d.server.SetTraps(&fake.Trap{Method: "POST", Path: "/notes", Times: 9, Fault: answer(http.StatusBadGateway)})
	if err := d.try(d.mr, blocked); err == nil || calls.Swap(0) != 1 {
		t.Errorf("a POST that failed was repeated, or not reported: %v", err)
	}
	d.server.Intercept(answer(http.StatusTooManyRequests))
	for range 2 {
		if later, ok := errors.AsType[*forge.Later](d.try(d.mr, blocked)); !ok || later.Wait < 5*time.Minute ||
			calls.Load() != 1 {
			t.Errorf("after %d calls: %v", calls.Load(), later)
		}
	}
}
