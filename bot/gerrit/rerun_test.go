package gerrit

import (
	"fmt"
	"testing"
	"time"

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

func TestARerunWithTheSameResultPostsNothing(t *testing.T) {
	s := newSite(t)
	s.Configure(func(c *gerritfake.Config) { c.MaxUpdates = 6 })
	bot := s.serve(s.asInTheManual())
	number := s.upload("a", testenv.Files{"nodes/db1.yml": "classes: [base]\nparameters:\n  time: at ${zone}\n" +
		"  zone: utc\n"})
	s.awaitResult(number, 1, +1)
	for i := range 3 {
		s.moveMain(fmt.Sprint("ntp: ntp", i))
		bottest.Await(t, "another run", func() bool { return len(bot.Entries("finished a run")) == i+2 })
	}
	s.Reply("author", number, "fleetdiff help") // which is answered after the last result is published
	s.awaitMessage(number, "takes these commands")
	if s.expect(number, +1, 2); s.Mails(number) != 1 {
		t.Errorf("%d mails were sent", s.Mails(number))
	}

	s.moveMain("time: [now]") // a list, which the change's text cannot replace
	s.awaitResult(number, 2, -1, "1 broken")
	if s.Mails(number) != 2 {
		t.Errorf("a new verdict made %d mails in all", s.Mails(number))
	}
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
