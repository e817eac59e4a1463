package gerrit

import (
	"strings"
	"testing"

	"fleetdiff/internal/testkit/bottest"
	"fleetdiff/internal/testkit/gerritfake"
	"fleetdiff/internal/testkit/testenv"
)

func (s *site) awaitVote(number, vote int) {
	s.t.Helper()
	bottest.Await(s.t, "a vote", func() bool { return s.Vote(number) == vote })
}

var (
	newClass  = testenv.Files{"classes/new.yml": "parameters: {a: 1}\n"}
	usesClass = testenv.Files{"nodes/db1.yml": "classes: [base, new]\n"}
)

func TestAChildIsJudgedAsItWouldBeRebased(t *testing.T) {
	s := newSite(t)
	s.Configure(func(c *gerritfake.Config) { c.SubmitType = "REBASE_IF_NECESSARY" })
	s.serve(s.asInTheManual())
	s.commit(s.commit("main", "a", newClass), "b", usesClass)
	s.Upload("author", project, s.clone, "main")
	s.commit(s.commit("main", "c", workers(8)), "d", testenv.Files{"nodes/db1.yml": "classes: [web]\n"})
	s.Upload("author", project, s.clone, "main")
	s.awaitResult(2, 1, +1, "stacked on: change 1")
	s.awaitResult(4, 1, +1, "stacked on: change 3")

	s.upload("a", testenv.Files{"README": "Review has dropped the class.\n"})
	s.awaitVote(1, +1)
	s.must(s.Submit("lead", 1))
	s.awaitResult(2, 2, -1, "1 broken")

	s.upload("c", workers(9)) // which conflicts with the patch set that its child is on
	s.awaitVote(3, +1)
	s.must(s.Submit("lead", 3))
	s.awaitMessage(4, "fleetdiff OK: 1 of 3 hosts")
	s.must(s.Submit("lead", 4))
}

func TestACherryPickIsJudgedWithoutWhatItIsStackedOn(t *testing.T) {
	s := newSite(t)
	s.Configure(func(c *gerritfake.Config) { c.SubmitType = "CHERRY_PICK" })
	s.serve(s.asInTheManual())
	s.commit(s.commit("main", "a", newClass), "b", usesClass)
	s.Upload("author", project, s.clone, "main")
	s.awaitResult(2, 1, -1, "1 broken", "cherry-pick", "change 1")
	s.awaitVote(1, +1)
	s.must(s.Submit("lead", 1))
	s.awaitResult(2, 2, +1)
}

func TestAStrangersCodeDoesNotRunUnderADevelopersName(t *testing.T) {
	s := newSite(t)
	parent := s.commit("main", "a", workers(8))
	s.Upload("stranger", project, s.clone, "main")
	s.commit(parent, "b", newClass)
	stacked := s.Upload("author", project, s.clone, "main")
	s.commit("main", "c", workers(9))
	rebased := s.Upload("stranger", project, s.clone, "main")
	s.commit("main", "elsewhere", testenv.Files{"README": "Moved.\n"})
	s.Push("lead", project, s.clone, "main")
	s.Rebase("author", rebased, "REWORK")
	s.serve(s.asInTheManual())
	for _, number := range []int{stacked, rebased} {
		s.awaitMessage(number, "fleetdiff")
		if last := s.lastMessage(number); !strings.Contains(last, "has not run") {
			t.Fatalf("change %d was run:\n%s", number, last)
		}
	}
	s.Reply("author", 1, "fleetdiff rerun")
	s.awaitVote(1, +1)
	s.must(s.Submit("lead", 1))
	s.awaitVote(stacked, +1)
}
