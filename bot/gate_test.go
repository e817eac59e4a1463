package bot_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"fleetdiff/internal/testkit/bottest"
	fake "fleetdiff/internal/testkit/gitlabfake"
	"fleetdiff/internal/testkit/testenv"
)

func with(base files, edits ...files) files {
	all := maps.Clone(base)
	for _, edit := range edits {
		maps.Copy(all, edit)
	}
	return all
}

func TestBlockHoldsInEveryKindOfPipelineUntilAccepted(t *testing.T) {
	t.Parallel()
	for name, kind := range map[string]fake.CI{"none": fake.NoCI, "branch": fake.BranchPipelines,
		"merge request": fake.MergeRequestPipelines, "merged results": fake.MergedResultsPipelines} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, with(inventory, files{".fleetdiff.yml": "gate:\n  protected_targets: ['*']\n"}))
			s.project.CI = kind
			s.Serve()
			mr := s.open("topic", files{"nodes/web1.yml": testenv.Deleted})
			if s.AwaitResult(mr, "failed"); mr.Mergeable() {
				t.Fatal("a blocked change can merge")
			}
			acknowledged(t, mr, fake.Maintainer, "fleetdiff accept")
			if contains(t, s.AwaitResult(mr, "success"), "maintainer"); !mr.Mergeable() {
				t.Error("accept did not lift the block")
			}
			contains(t, s.Report(mr), `"accepted_by": "maintainer"`)

			s.push("topic", "Say why", files{"README.md": "web1 is gone"})
			contains(t, s.AwaitResult(mr, "success"), "maintainer")
			s.push("topic", "Delete another", files{"nodes/db1.yml": testenv.Deleted})
			if text := s.AwaitResult(mr, "failed"); mr.Mergeable() || strings.Contains(text, "maintainer") {
				t.Errorf("the acceptance outlived its findings:\n%s", text)
			}
			s.awaitNothingRunning()
		})
	}
}

func TestWhoMayAccept(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory)
	s.project.Protected = []string{"lenient"}
	s.branch("lenient", files{".fleetdiff.yml": "gate:\n  author_may_accept: true\n"})
	mr := s.project.OpenAs(fake.Maintainer, s.branch("own", breaksWeb), "main")
	early := mr.Comment(fake.Maintainer, "fleetdiff accept")
	s.Serve()
	s.AwaitResult(mr, "failed")
	contains(t, answered(t, mr, fake.Developer, "fleetdiff accept"), "needs a Maintainer")
	contains(t, answered(t, mr, fake.Maintainer, "fleetdiff accept"), "it is your own")
	replies := mr.Notes(func(note fake.Note) bool { return strings.Contains(note.Body, fmt.Sprint("answer ", early)) })
	if len(replies) != 1 || !strings.Contains(replies[0].Body, "had no result when you wrote") || mr.Mergeable() {
		t.Errorf("accepting before there is a result should be refused, once: %+v", replies)
	}

	mr.Retarget("lenient")
	awaitSummary(t, mr, "into `lenient`")
	acknowledged(t, mr, fake.Maintainer, "fleetdiff accept")
	s.AwaitResult(mr, "success")
	mr.Retarget("main")
	if s.AwaitResult(mr, "failed"); mr.Mergeable() {
		t.Error("an acceptance for one target branch counted for another")
	}
}

func TestAPassCountsForOneTargetBranchOnly(t *testing.T) {
	t.Parallel()
	s := newSite(t, with(inventory, files{"classes/new.yml": "parameters: {a: 1}\n"}), "FLEETDIFF_POLL=2s")
	s.project.CI = fake.BranchPipelines
	s.branch("production", files{"classes/new.yml": testenv.Deleted})
	s.Serve()
	first := s.open("topic", files{"nodes/db1.yml": "classes: [db, new]\n"})
	s.AwaitResult(first, "success")

	second := s.project.OpenAs(fake.Developer, "topic", "production")
	if s.AwaitResult(second, "failed"); second.Mergeable() {
		t.Error("a second merge request rides on the first one's pass")
	}
	second.Close()
	bottest.Await(t, "the closed merge request to stop blocking the open one", first.Mergeable)
	first.Retarget("production")
	if s.AwaitResult(first, "failed"); first.Mergeable() {
		t.Error("a pass outlived a retarget")
	}
}

func TestSettingsComeFromATrustedBranch(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory)
	lax := files{".fleetdiff.yml": "gate:\n  comment_only: true\n"}
	s.project.Protected = []string{"release"}
	s.branch("release", lax)
	s.branch("scratch", lax)
	s.Serve()
	contains(t, s.AwaitResult(s.open("self", with(breaksWeb, lax)), "failed"), "judged by the settings as they were")
	s.AwaitResult(s.project.OpenAs(fake.Developer, s.branch("a", breaksWeb), "scratch"), "failed")
	s.AwaitResult(s.project.OpenAs(fake.Developer, s.branch("b", breaksDB), "release"), "success")
}

func TestVerdictFollowsTheHeadPipelineAndCannotBeOverwritten(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory)
	s.Serve()
	mr := s.open("topic", breaksWeb)
	s.AwaitResult(mr, "failed")
	for _, upset := range []func(){
		func() { mr.StartPipeline(fake.BranchPipelines) },
		func() { mr.PostStatus(fake.Developer, "fleetdiff !1", "success") },
		func() { mr.StartPipeline(fake.MergedResultsPipelines) },
	} {
		upset()
		if s.AwaitResult(mr, "failed"); mr.Mergeable() {
			t.Error("the change can merge")
		}
	}
	if s.runs() != 1 || bottest.Summaries(mr)[0].Edits != 0 {
		t.Errorf("posting the verdict again took %d runs and %d edits", s.runs(), bottest.Summaries(mr)[0].Edits)
	}
}

func TestTargetBranchMoves(t *testing.T) {
	t.Parallel()
	s := newSite(t, with(inventory, files{"classes/extra.yml": "parameters: {a: 1}\n"}), "FLEETDIFF_DEBOUNCE=200ms")
	server := s.Serve()
	mr := s.open("topic", files{"nodes/web1.yml": "classes: [web, extra]\n"})
	s.AwaitResult(mr, "success")

	tip := s.push("main", "Edit another host", files{"classes/db.yml": "parameters: {size: 2}\n"})
	bottest.Await(t, "the result to be held against the new tip", func() bool {
		checks := server.Entries("held a result against its target branch")
		return len(checks) > 0 && checks[len(checks)-1].Tip == tip
	})
	if answered(t, mr, fake.Developer, "fleetdiff help"); s.runs() != 1 {
		t.Errorf("a move that touches none of the change's hosts made %d runs", s.runs())
	}
	// On main, no host uses this class.
	s.push("main", "Edit what only the change uses", files{"classes/extra.yml": "parameters:\n  a: ${missing}\n"})
	contains(t, s.AwaitResult(mr, "failed"), "1 broken")
	s.push("main", "Edit the same line", files{"nodes/web1.yml": "classes: [db]\n"})
	awaitSummary(t, mr, "conflicts with its target branch in `nodes/web1.yml")
	s.AwaitResult(mr, "failed")
}

func TestABurstOnTheTargetBranchMakesOneRun(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory, "FLEETDIFF_DEBOUNCE=1h")
	server := s.Serve()
	mr := s.open("topic", files{"nodes/web1.yml": "classes: [web, db]\n"})
	s.AwaitResult(mr, "success")
	for port := range 3 {
		s.push("main", "Move the port", webPort(port))
	}
	s.GitLab.Flush()
	if answered(t, mr, fake.Developer, "fleetdiff help"); s.runs() != 1 ||
		len(server.Entries("caught up with a branch")) > 0 {
		t.Fatal("the bot did not wait for the branch to rest")
	}
	server.Kill()
	s.Env = append(s.Env, "FLEETDIFF_DEBOUNCE=1ms", "FLEETDIFF_LEASE=3s")
	s.Serve()
	before := mr.Status().URL
	bottest.Await(t, "a new result", func() bool { return mr.Status().URL != before && mr.Status().State == "success" })
	if s.runs() > 1 {
		t.Errorf("three pushes made %d runs", s.runs())
	}
}

func TestChangesThatTouchNoHostPassQuietly(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory)
	s.Serve()
	docs, empty := s.open("docs", files{"README.md": "words"}), s.open("empty", nil)
	draft := s.open("draft", webPort(81))
	draft.SetDraft(true)
	for _, mr := range []*fake.MergeRequest{docs, empty} {
		if text := s.AwaitResult(mr, "success"); text != "" || !mr.Mergeable() {
			t.Errorf("!%d got the comment %q", mr.IID, text)
		}
	}
	draft.SetDraft(false)
	contains(t, s.AwaitResult(draft, "success"), "2 of 3 hosts")
	s.branch("draft", nil)
	if text := s.AwaitResult(draft, "success"); strings.Contains(firstLine(text), "2 of 3") {
		t.Errorf("the old comment stayed:\n%s", text)
	}
}

func TestAnUnreadFileOrNewSettingsAreNeverSilent(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory)
	s.Serve()
	for path, content := range (files{"scripts/deploy.sh": "reboot\n", ".fleetdiff.yml": "gate: {allow: [broken]}\n"}) {
		summary := s.AwaitResult(s.open(fmt.Sprint("edit-", len(path)), files{path: content}), "success")
		contains(t, summary, "0 of 3 hosts", path)
	}
}
