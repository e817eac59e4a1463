package bot_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fleetdiff/internal/testkit/bottest"
	fake "fleetdiff/internal/testkit/gitlabfake"
	"fleetdiff/internal/testkit/testenv"
)

type files = testenv.Files

// Three hosts, and the edits that the tests make to them.
var (
	inventory = files{
		"classes/web.yml": "parameters:\n  port: 80\n  url: http://www:${port}\n",
		"classes/db.yml":  "parameters:\n  size: 1\n  label: db-${size}\n",
		"nodes/web1.yml":  "classes: [web]\n",
		"nodes/web2.yml":  "classes: [web]\n",
		"nodes/db1.yml":   "classes: [db]\n",
	}
	breaksWeb = files{"classes/web.yml": "parameters:\n  port: 80\n  url: http://www:${missing}\n"}
	breaksDB  = files{"classes/db.yml": "parameters:\n  size: 1\n  label: db-${absent}\n"}
)

func webPort(port int) files {
	return files{"classes/web.yml": fmt.Sprintf("parameters:\n  port: %d\n  url: http://www:${port}\n", port)}
}

// A site is a bot with one project.
type site struct {
	*bottest.Bot
	t       *testing.T
	project *fake.Project
}

func newSite(t *testing.T, content files, env ...string) *site {
	t.Helper()
	return addSite(t, bottest.New(t, testenv.Binary(t), env...), "ops/fleet", content)
}

// addSite gives a bot's GitLab another project.
func addSite(t *testing.T, bot *bottest.Bot, path string, content files) *site {
	t.Helper()
	return &site{Bot: bot, t: t, project: bot.GitLab.AddProject(path, testenv.NewRepo(t, content))}
}

// branch makes a branch from main, or replaces it as a force-push does.
func (s *site) branch(name string, edit files) string {
	s.t.Helper()
	testenv.Branch(s.t, s.project.Dir, name, edit)
	s.project.Pushed(name)
	return name
}

func (s *site) open(name string, edit files) *fake.MergeRequest {
	s.t.Helper()
	return s.project.Open(s.branch(name, edit))
}

// push adds a commit to a branch.
func (s *site) push(branch, message string, edit files) string {
	s.t.Helper()
	testenv.Git(s.t, s.project.Dir, "checkout", "--quiet", branch)
	commit := testenv.Commit(s.t, s.project.Dir, message, edit)
	testenv.Git(s.t, s.project.Dir, "checkout", "--quiet", "main")
	s.project.Pushed(branch)
	return commit
}

func (s *site) runs() int { return len(s.Server().Entries("queued a run")) }

func (s *site) awaitNothingRunning() {
	s.t.Helper()
	bottest.Await(s.t, "no status to be left running", func() bool { return len(s.GitLab.Unfinished()) == 0 })
}

// awaitSummary waits until the one summary has a text.
func awaitSummary(t *testing.T, mr *fake.MergeRequest, text string) {
	t.Helper()
	bottest.Await(t, "a summary with "+text, func() bool {
		summaries := bottest.Summaries(mr)
		return len(summaries) == 1 && strings.Contains(summaries[0].Body, text)
	})
}

// acknowledged comments, and waits for the emoji, which the bot adds once the status has followed.
func acknowledged(t *testing.T, mr *fake.MergeRequest, by fake.User, text string) {
	t.Helper()
	id := mr.Comment(by, text)
	bottest.Await(t, "an emoji on "+text, func() bool { return slices.Equal(mr.Note(id).Emoji, []string{"eyes"}) })
}

// answered comments, and returns the bot's reply. By then it has dealt with every earlier comment.
func answered(t *testing.T, mr *fake.MergeRequest, by fake.User, text string) string {
	t.Helper()
	mark := fmt.Sprintf("answer %d -->", mr.Comment(by, text))
	var replies []fake.Note
	bottest.Await(t, "an answer to "+text, func() bool {
		replies = mr.Notes(func(note fake.Note) bool { return strings.HasSuffix(note.Body, mark) })
		return len(replies) > 0
	})
	return replies[0].Body
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// scripted returns a repository for the command engine. A target waits for as
// long as the file that its tree names in "gate" exists.
func scripted(hosts int) files {
	content := files{
		".fleetdiff.yml": "commands:\n  - name: hosts\n    list: [ls, hosts]\n    show: [sh, show.sh, '{target}']\n",
		"show.sh": "read -r gate <gate\nwhile [ -e \"$gate\" ]; do sleep 0.1; done\n" +
			"cat common.yml \"hosts/$1\"\n",
		"gate":       "/nonexistent\n",
		"common.yml": "port: 80\n",
	}
	for i := range hosts {
		content[fmt.Sprintf("hosts/web%02d", i)] = fmt.Sprintf("rack: %d\n", i%3)
	}
	return content
}

// closedGate returns a file that the sandbox can see, and that holds targets up until it is removed.
func (s *site) closedGate() string {
	s.t.Helper()
	testenv.Sandbox(s.t)
	dir := s.t.TempDir()
	testenv.Write(s.t, dir, files{"closed": "", "grants.yml": fmt.Sprintf("- paths: [%q]\n", dir)})
	s.Env = append(s.Env, "FLEETDIFF_GRANTS="+filepath.Join(dir, "grants.yml"))
	return filepath.Join(dir, "closed")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
