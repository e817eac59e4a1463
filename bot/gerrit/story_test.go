package gerrit

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"fleetdiff/internal/testkit/bottest"
	"fleetdiff/internal/testkit/gerritfake"
	"fleetdiff/internal/testkit/testenv"
)

func manual(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "gerrit.md"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// asInTheManual returns the variables of docs/gerrit.md, for this site. Polls
// are an hour apart, so whatever happens is the doing of an event or a catch-up.
func (s *site) asInTheManual() []string {
	dir := s.t.TempDir()
	testenv.Write(s.t, dir, testenv.Files{"password": gerritfake.Password + "\n"})
	ours := strings.NewReplacer("'", "", "https://gerrit.example.org/r", s.URL, "=password",
		"="+filepath.Join(dir, "password"),
		"=fleetdiff-key", "="+s.KeyFile, "=known_hosts", "="+s.KnownHostsFile)
	env := []string{
		"FLEETDIFF_GERRIT_SSH_ADDRESS=" + s.SSHAddress, "FLEETDIFF_DATA_DIR=" + dir, "FLEETDIFF_POLL=1h",
		"FLEETDIFF_DEBOUNCE=0s",
	}
	for _, line := range regexp.MustCompile(`export (FLEETDIFF_.*)`).FindAllStringSubmatch(manual(s.t), -1) {
		env = append(env, ours.Replace(line[1]))
	}
	return env
}

func (s *site) serve(env []string) *bottest.Process {
	return bottest.Start(s.t, env, testenv.Binary(s.t), "serve")
}

// results returns the messages of a change's finished runs.
func (s *site) results(number int) (texts []string) {
	for _, message := range s.Messages(number) {
		if strings.Contains(message.Text, "[full report]") || strings.Contains(message.Text, "affected") {
			texts = append(texts, message.Text)
		}
	}
	return texts
}

// awaitResult waits for a change's nth result, which brings its vote with it.
func (s *site) awaitResult(number, nth, vote int, wanted ...string) {
	s.t.Helper()
	bottest.Await(s.t, fmt.Sprintf("result %d on change %d", nth, number), func() bool {
		return len(s.results(number)) >= nth
	})
	results := s.results(number)
	if len(results) != nth || s.Vote(number) != vote {
		s.t.Fatalf("want %d results and the vote %+d, got %+d and %q", nth, vote, s.Vote(number), results)
	}
	contains(s.t, results[nth-1], wanted...)
}

func (s *site) awaitMessage(number int, want string) {
	s.t.Helper()
	bottest.Await(s.t, "the message "+want, func() bool {
		return slices.ContainsFunc(s.Messages(number), func(m gerritfake.Message) bool {
			return strings.Contains(m.Text, want)
		})
	})
}

func (s *site) refuseSubmit(number int) {
	s.t.Helper()
	if s.Submit("lead", number) == nil {
		s.t.Fatalf("change %d could be submitted", number)
	}
}

func TestStoryOfAChangeThatBreaksHostsAndIsMended(t *testing.T) {
	s := newSite(t)
	env := s.asInTheManual()
	readme := s.upload("readme", testenv.Files{"README": "Read me.\n"})
	check := testenv.Fleetdiff(t, s.clone, env, "check")
	contains(t, check, "reclass: 3 targets", "events are streamed", "Would a failed run block a merge? Yes.",
		"Nothing must be mended")
	s.refuseSubmit(readme)

	bot := s.serve(env)
	s.awaitResult(readme, 1, +1, "fleetdiff OK: 0 of 3 hosts affected")

	number := s.upload("a", workers("${nothing}"))
	s.awaitResult(number, 1, -1, "Fleet-Diff-1", "fleetdiff BLOCKED: 2 of 3 hosts affected (67%), 2 broken",
		s.URL+"/c/ops/fleet/+/2/1/classes/web.yml#3")
	s.refuseSubmit(number)
	link := regexp.MustCompile(`/reports/\w+`).FindString(s.lastMessage(number))
	_, _, page := bot.Get(link)
	contains(t, page, "web1", "nothing")

	s.upload("a", workers(8))
	s.awaitResult(number, 2, +1, "fleetdiff OK: 2 of 3 hosts affected", "+ 8")
	if comments := s.Comments(number); len(comments) != 2 || comments[0].Line != 3 || comments[1].Unresolved {
		t.Errorf("want an inline comment and its resolution, got %+v", comments)
	}

	s.Reply("stranger", number, "fleetdiff rerun")
	s.Reply("author", number, "> fleetdiff rerun")
	s.Reply("author", number, "fleetdiff help")
	s.awaitMessage(number, "takes these commands")
	s.awaitResult(number, 2, +1)
	s.Reply("author", number, "Once more.\n\nfleetdiff rerun")
	s.awaitResult(number, 3, +1)
	s.Review("lead", number, "Check experimental", 0)
	s.awaitResult(number, 4, +1)

	bot.Kill()
	missed := s.upload("b", testenv.Files{"nodes/db1.yml": "classes: [base, gone]\n"})
	s.Reply("author", number, "recheck")
	s.serve(env)
	s.awaitResult(missed, 1, -1, "1 broken")
	s.awaitResult(number, 5, +1)
	s.must(s.Submit("lead", number))
	s.awaitResult(readme, 1, +1)
}

func TestStoryOfAStrangerAnAcceptanceAndAMove(t *testing.T) {
	s := newSite(t)
	s.Push("lead", project, s.clone, "production")
	s.serve(s.asInTheManual())

	s.commit("main", "a\nHosts: db1, gone*", workers("${nothing}"))
	number := s.Upload("stranger", project, s.clone, "main%wip")
	s.awaitMessage(number, "fleetdiff has not run")
	s.expect(number, 0, 1)
	s.Reply("author", number, "fleetdiff rerun")
	s.awaitResult(number, 1, -1, "`gone*` matches no target")

	s.Reply("author", number, "fleetdiff accept")
	s.awaitMessage(number, "that needs a Maintainer")
	s.refuseSubmit(number)
	s.Reply("lead", number, "fleetdiff accept")
	s.awaitResult(number, 2, +1, "fleetdiff ACCEPTED", "Accepted by `lead`")

	s.Move("stranger", number, "production")
	s.awaitResult(number, 3, -1, "into `production`")
}

func TestStoryOfAChainWithWebhooksAndTheFewestSettings(t *testing.T) {
	s := newSite(t)
	bot := s.serve([]string{"FLEETDIFF_PROJECTS=ops/*", "FLEETDIFF_DATA_DIR=" + t.TempDir(), "FLEETDIFF_POLL=1h",
		"FLEETDIFF_DEBOUNCE=0s",
		"FLEETDIFF_GERRIT_URL=" + s.URL, "FLEETDIFF_GERRIT_USER=" + gerritfake.Bot,
		"FLEETDIFF_GERRIT_PASSWORD=" + gerritfake.Password})
	s.Configure(func(c *gerritfake.Config) { c.Webhook = bot.URL + "/hooks/gerrit" })
	parent := s.commit("main", "a", workers(8))
	s.commit(parent, "b", testenv.Files{"nodes/db1.yml": "classes: [base]\nparameters: {port: 1}\n"})
	s.Upload("stranger", project, s.clone, "main")
	s.awaitResult(1, 1, +1, "2 of 3 hosts")
	s.awaitResult(2, 1, +1, "3 of 3 hosts", "stacked on: change 1")

	s.must(s.Submit("lead", 1))
	s.awaitResult(2, 2, +1, "1 of 3 hosts")
	if last := s.lastMessage(2); strings.Contains(last, "stacked") {
		t.Errorf("the merged ancestor is still named:\n%s", last)
	}
}

func TestAnUnreadFileOrNewSettingsSendMail(t *testing.T) {
	s := newSite(t)
	s.serve(s.asInTheManual())
	for id, test := range map[string]struct {
		path, content string
		mails         int
	}{
		"a": {"scripts/deploy.sh", "reboot\n", 1},
		"b": {".fleetdiff.yml", "gate: {allow: [broken]}\n", 1},
		"c": {"README.md", "Words.\n", 0},
	} {
		number := s.upload(id, testenv.Files{test.path: test.content})
		s.awaitResult(number, 1, +1)
		named := strings.Contains(s.lastMessage(number), test.path)
		if s.Mails(number) != test.mails || named != (test.mails > 0) {
			t.Errorf("%s made %d mails, and the message:\n%s", test.path, s.Mails(number), s.lastMessage(number))
		}
	}
}
