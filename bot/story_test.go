package bot_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/bottest"
	fake "fleetdiff/internal/testkit/gitlabfake"
	"fleetdiff/internal/testkit/testenv"
)

func TestMergeRequestOnARealInventory(t *testing.T) {
	t.Parallel()
	repo := testenv.Generate(t, "pillar/mcp/make-repo")
	bot := bottest.New(t, testenv.Binary(t))
	project := bot.GitLab.AddProject("ops/model", repo)
	project.CI = fake.BranchPipelines
	server := bot.Serve()

	mr := project.Open("seed")
	contains(t, bot.AwaitResult(mr, "failed"), "21 of 64 hosts affected (33%), 4 broken",
		"kubernetes_control_address", "<details>")
	var result report.Report
	must(t, json.Unmarshal([]byte(bot.Report(mr)), &result))
	states := map[report.State]int{}
	for _, target := range result.Targets {
		states[target.State]++
	}
	if states[report.Changed] != 17 || states[report.Broken] != 4 {
		t.Errorf("the linked report has %v, want 17 changed and 4 broken", states)
	}
	summary := bottest.Summaries(mr)[0].ID
	if mr.Mergeable() {
		t.Error("a change that breaks hosts can merge")
	}
	bottest.Await(t, "an inline comment on each of two files", func() bool { return len(mr.BotThreads()) == 2 })
	if threads := mr.BotThreads(); threads[0].Position.NewPath == threads[1].Position.NewPath ||
		threads[0].Position.NewLine == 0 {
		t.Errorf("the inline comments are at %+v and %+v", threads[0].Position, threads[1].Position)
	}

	testenv.Git(t, repo, "checkout", "--quiet", "seed")
	lab := testenv.Git(t, repo, "show", "HEAD:classes/site/lab.yml")
	testenv.Commit(t, repo, "Define the address", testenv.Files{
		"classes/site/lab.yml": strings.Replace(lab, "  _param:\n",
			"  _param:\n    kubernetes_control_address: 10.0.0.1\n", 1) + "\n",
	})
	project.Pushed("seed")
	if text := bot.AwaitResult(mr, "success"); strings.Contains(firstLine(text), "broken") ||
		bottest.Summaries(mr)[0].ID != summary || !mr.Mergeable() {
		t.Errorf("after the fix, the same comment should pass the change:\n%s", text)
	}
	bottest.Await(t, "the inline comments to be resolved", func() bool {
		return !slices.ContainsFunc(mr.BotThreads(), func(note fake.Note) bool { return !note.Resolved })
	})

	before := mr.Status().URL
	acknowledged(t, mr, fake.Developer, "/fleetdiff rerun")
	if bot.AwaitResult(mr, "success"); mr.Status().URL == before {
		t.Error("rerun did not run again")
	}

	hook := fmt.Appendf(nil,
		`{"object_kind": "merge_request", "project": {"path_with_namespace": "ops/model"},
		"object_attributes": {"iid": %d}}`, mr.IID)
	if status, _ := fake.PostHook(bot.HookURL(), "wrong", "Merge Request Hook",
		hook); status != http.StatusUnauthorized {
		t.Errorf("a wrong secret got %d", status)
	}
	ignored := []int64{mr.Comment(fake.Guest, "fleetdiff rerun"), mr.Comment(fake.Bot, "fleetdiff rerun")}
	contains(t, answered(t, mr, fake.Developer, "@FleetDiff help"), "fleetdiff rerun SELECTORS")
	if runs := len(server.Entries("queued a run")); runs != 3 ||
		len(mr.Note(ignored[0]).Emoji)+len(mr.Note(ignored[1]).Emoji) > 0 {
		t.Errorf("a Guest's command or the bot's own was taken: %d runs", runs)
	}
	if left := bot.GitLab.Unfinished(); len(left) > 0 || len(mr.BotThreads()) != 2 {
		t.Errorf("left running: %+v; threads: %d", left, len(mr.BotThreads()))
	}
}
