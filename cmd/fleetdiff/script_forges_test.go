package main

import (
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"fleetdiff/internal/testkit/bottest"
	"fleetdiff/internal/testkit/gerritfake"
	"fleetdiff/internal/testkit/gitlabfake"
	"fleetdiff/internal/testkit/testenv"
)

const storyProject = "ops/fleet"

type gitlabStory struct {
	bot     *bottest.Bot
	project *gitlabfake.Project
	mr      *gitlabfake.MergeRequest
	// seen is the status that the last await ended on.
	seen gitlabfake.Status
}

var gitlabUsers = map[string]gitlabfake.User{"developer": gitlabfake.Developer, "maintainer": gitlabfake.Maintainer}

// gitlabCommand drives the GitLab fake, with one merge request at a time:
//
//	gitlab serve              starts it with $WORK/fleet, and `fleetdiff serve` on it
//	gitlab open BRANCH        opens a merge request
//	gitlab push BRANCH        tells of the branch's new commits
//	gitlab comment USER TEXT  comments as developer or maintainer
//	gitlab ask USER TEXT      comments, and prints the bot's reply
//	gitlab await STATE        waits for a new result, success or failed, and prints what the page shows
//	gitlab report             prints the JSON report that the status links to
func gitlabCommand(ts *testscript.TestScript, s *story, args []string) {
	g := &s.gitlab
	switch args[0] {
	case "serve":
		g.bot = bottest.New(s.t, testenv.Binary(s.t))
		g.project = g.bot.GitLab.AddProject(storyProject, s.repo)
		g.project.CI = gitlabfake.BranchPipelines
		g.bot.Serve()
	case "open":
		g.mr = g.project.Open(args[1])
	case "push":
		g.project.Pushed(args[1])
	case "comment":
		g.mr.Comment(gitlabUsers[args[1]], args[2])
	case "ask":
		fmt.Fprintln(ts.Stdout(), g.ask(s, gitlabUsers[args[1]], args[2]))
	case "await":
		g.await(ts, s, args[1])
	case "report":
		fmt.Fprintln(ts.Stdout(), g.bot.Report(g.mr))
	default:
		ts.Fatalf("unknown command: gitlab %s", args[0])
	}
}

func (g *gitlabStory) ask(s *story, user gitlabfake.User, text string) string {
	mark := fmt.Sprintf("answer %d -->", g.mr.Comment(user, text))
	var replies []gitlabfake.Note
	bottest.Await(s.t, "a reply to "+text, func() bool {
		replies = g.mr.Notes(func(note gitlabfake.Note) bool { return strings.HasSuffix(note.Body, mark) })
		return len(replies) > 0
	})
	return replies[0].Body
}

func (g *gitlabStory) await(ts *testscript.TestScript, s *story, state string) {
	before := g.seen
	bottest.Await(s.t, "a new result", func() bool {
		g.seen = g.mr.Status()
		finished := g.seen.URL != "" && (g.seen.State == "success" || g.seen.State == "failed")
		return finished && (g.seen.URL != before.URL || g.seen.State != before.State)
	})
	summaries := bottest.Summaries(g.mr)
	fmt.Fprintf(ts.Stdout(), "status: %s\nmergeable: %t\n", g.seen.Description, g.mr.Mergeable())
	for i, note := range summaries {
		fmt.Fprintf(ts.Stdout(), "summary %d of %d, edited: %t\n%s\n", i+1, len(summaries), note.Edits > 0, note.Body)
	}
	if g.seen.State != state {
		ts.Fatalf("the status is %s, want %s", g.seen.State, state)
	}
}

type gerritStory struct {
	site   *gerritfake.Server
	change int
	// seen counts the results that have been awaited.
	seen int
}

// gerritCommand drives the Gerrit fake, with one change:
//
//	gerrit serve            starts it with $WORK/fleet, and `fleetdiff serve` on it
//	gerrit upload BRANCH    pushes the branch to refs/for/main
//	gerrit reply USER TEXT  comments as developer or maintainer
//	gerrit ask USER TEXT    comments, and prints the bot's reply
//	gerrit await VOTE       waits for a new result with that vote, and prints its message
//	gerrit submit           prints "merged" or "refused"
func gerritCommand(ts *testscript.TestScript, s *story, args []string) {
	g := &s.gerrit
	switch args[0] {
	case "serve":
		g.serve(s)
	case "upload":
		testenv.Git(s.t, s.repo, "checkout", "--quiet", args[1])
		g.change = g.site.Upload("developer", storyProject, s.repo, "main")
		testenv.Git(s.t, s.repo, "checkout", "--quiet", "main")
	case "reply":
		g.site.Reply(args[1], g.change, args[2])
	case "ask":
		before := len(g.site.Messages(g.change))
		g.site.Reply(args[1], g.change, args[2])
		bottest.Await(s.t, "a reply to "+args[2], func() bool { return len(g.site.Messages(g.change)) > before })
		fmt.Fprintln(ts.Stdout(), g.site.Messages(g.change)[before].Text)
	case "await":
		g.await(ts, s, args[1])
	case "submit":
		if err := g.site.Submit("maintainer", g.change); err != nil {
			fmt.Fprintln(ts.Stdout(), "refused:", err)
		} else {
			fmt.Fprintln(ts.Stdout(), "merged")
		}
	default:
		ts.Fatalf("unknown command: gerrit %s", args[0])
	}
}

func (g *gerritStory) serve(s *story) {
	g.site = gerritfake.Start(s.t)
	g.site.AddAccount("developer", "A Developer", "developers")
	g.site.AddAccount("maintainer", "A Maintainer", "maintainers")
	g.site.AddProject(storyProject, s.repo)
	bot := bottest.Start(s.t, []string{
		"FLEETDIFF_PROJECTS=" + storyProject,
		"FLEETDIFF_DATA_DIR=" + s.t.TempDir(),
		"FLEETDIFF_DEBOUNCE=0s",
		"FLEETDIFF_GERRIT_URL=" + g.site.URL,
		"FLEETDIFF_GERRIT_USER=" + gerritfake.Bot,
		"FLEETDIFF_GERRIT_PASSWORD=" + gerritfake.Password,
		"FLEETDIFF_GERRIT_DEVELOPERS=group:developers",
		"FLEETDIFF_GERRIT_MAINTAINERS=group:maintainers",
	}, testenv.Binary(s.t), "serve")
	g.site.Configure(func(c *gerritfake.Config) { c.Webhook = bot.URL + "/hooks/gerrit" })
}

func (g *gerritStory) await(ts *testscript.TestScript, s *story, vote string) {
	var results []string
	bottest.Await(s.t, "a new result", func() bool {
		results = nil
		for _, message := range g.site.Messages(g.change) {
			if strings.Contains(message.Text, " affected") {
				results = append(results, message.Text)
			}
		}
		return len(results) > g.seen
	})
	fmt.Fprintln(ts.Stdout(), strings.Join(results[g.seen:], "\n"))
	g.seen = len(results)
	if got := fmt.Sprintf("%+d", g.site.Vote(g.change)); got != vote {
		ts.Fatalf("the vote is %s, want %s", got, vote)
	}
}
