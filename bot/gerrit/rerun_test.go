package gerrit

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"fleetdiff/bot/forge"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/bottest"
	"fleetdiff/internal/testkit/gerritfake"
	"fleetdiff/internal/testkit/testenv"
)

// moveMain pushes a change to the class that every host has.
func (s *site) moveMain(base string) {
	testenv.Git(s.t, s.clone, "checkout", "--quiet", "main")
	testenv.Commit(s.t, s.clone, "Move", testenv.Files{"classes/base.yml": "parameters:\n  " + base + "\n"})
	s.Push("lead", project, s.clone, "main")
}

var usesTime = testenv.Files{"nodes/db1.yml": "classes: [base]\nparameters:\n  time: at ${zone}\n  zone: utc\n"}

const breaksTime = "time: [now]" // a list, which the text of usesTime cannot replace

func TestARerunWithTheSameResultOnlyRestoresTheVote(t *testing.T) {
	s := newSite(t)
	bot := s.serve(s.asInTheManual())
	number := s.upload("a", usesTime)
	s.awaitResult(number, 1, +1)
	for i := range 3 {
		s.moveMain(fmt.Sprint("ntp: ntp", i))
		bottest.Await(t, "another run", func() bool { return len(bot.Entries("finished a run")) == i+2 })
		bottest.Await(t, "the vote to go and come back", func() bool { return len(s.Messages(number)) == 2*i+3 })
	}
	if s.awaitResult(number, 1, +1); s.Mails(number) != 1 {
		t.Errorf("%d mails were sent", s.Mails(number))
	}

	s.moveMain(breaksTime)
	s.awaitResult(number, 2, -1, "1 broken")
	if s.Mails(number) != 2 {
		t.Errorf("a new verdict made %d mails in all", s.Mails(number))
	}
}

func TestUnaskedRunsLeaveAChangeMostOfItsUpdates(t *testing.T) {
	s := newSite(t)
	client, number := s.client(), s.upload("a", workers(8))
	for i := range 900 {
		s.Review("lead", number, fmt.Sprint("Remark ", i), 0)
	}
	runs := 0
	for ; !s.read(client, number).Dormant && runs < 20; runs++ {
		s.must(s.publish(client, number, forge.Outcome{Stage: forge.Running, Key: "running", Automatic: true}))
		outcome := result(fmt.Sprint(runs), report.Changed)
		outcome.Automatic = true
		s.must(s.publish(client, number, outcome))
	}
	if runs != 10 || s.Mails(number) != 1 {
		t.Errorf("with 99 updates left, there were %d runs and %d mails", runs, s.Mails(number))
	}
	if s.Reply("author", number, "Still wanted."); s.read(client, number).Dormant {
		t.Error("a person's message did not wake the change")
	}
}

func TestAnOutdatedPassCannotBeSubmittedWhileTheChangeRunsAgain(t *testing.T) {
	s := newSite(t)
	s.serve(s.asInTheManual())
	number := s.upload("a", usesTime)
	s.awaitResult(number, 1, +1)
	var running atomic.Bool
	s.onPost(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		body, _ := io.ReadAll(r.Body)
		if bytes.Contains(body, []byte("1 broken")) { // as if the run took for ever
			running.Store(true)
			http.Error(w, "Bad Gateway", http.StatusBadGateway)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		server.ServeHTTP(w, r)
	})
	s.moveMain(breaksTime)
	bottest.Await(t, "the new run", running.Load)
	s.refuseSubmit(number)
}

func TestAChangeLeftForWeeksLosesItsVoteInsteadOfRunningAgain(t *testing.T) {
	s := newSite(t)
	bot := s.serve(s.asInTheManual())
	number := s.upload("a", workers(8))
	s.awaitResult(number, 1, +1)
	s.Age(number, 40*24*time.Hour)
	s.moveMain("ntp: ntp2")
	s.awaitMessage(number, "Nobody has touched")
	if s.expect(number, 0, 2); len(bot.Entries("queued a run")) != 1 || s.Mails(number) != 1 {
		t.Errorf("%d runs and %d mails", len(bot.Entries("queued a run")), s.Mails(number))
	}
	s.Reply("stranger", number, "Is this still wanted?")
	s.awaitResult(number, 2, +1)
}

func TestAHeadThatNamesNoBranchIsExplained(t *testing.T) {
	s := newSite(t)
	s.Configure(func(c *gerritfake.Config) { c.Head = "master" })
	s.serve(s.asInTheManual())
	s.awaitResult(s.upload("a", workers(8)), 1, -1, "default branch `master`", "does not exist")
}
