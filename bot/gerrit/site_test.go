package gerrit

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"fleetdiff/bot/forge"
	"fleetdiff/diffing/gate"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
	"fleetdiff/internal/testkit/gerritfake"
	"fleetdiff/internal/testkit/testenv"
)

const project = "ops/fleet"

var inventory = testenv.Files{
	"classes/base.yml": "parameters:\n  ntp: ntp1.example.org\n",
	"classes/web.yml":  "classes: [base]\nparameters:\n  workers: 4\n",
	"nodes/web1.yml":   "classes: [web]\n",
	"nodes/web2.yml":   "classes: [web]\n",
	"nodes/db1.yml":    "classes: [base]\n",
	"README":           "An inventory.\n",
}

// A site is a fake Gerrit with one project, and somebody's clone of it.
type site struct {
	*gerritfake.Server
	t     *testing.T
	clone string
}

func newSite(t *testing.T) *site {
	t.Helper()
	t.Parallel()
	s := &site{gerritfake.Start(t), t, testenv.NewRepo(t, inventory)}
	s.AddAccount("author", "An Author", "developers")
	s.AddAccount("lead", "A Lead", "sre team")
	s.AddAccount("stranger", "lead")
	s.AddProject(project, s.clone)
	return s
}

func (s *site) client(edits ...func(*Settings)) *Client {
	s.t.Helper()
	settings := Settings{URL: s.URL + "/", User: gerritfake.Bot, Password: gerritfake.Password,
		Developers: []string{"group:developers"}, Maintainers: []string{"lead"}}
	for _, edit := range edits {
		edit(&settings)
	}
	client, err := New(settings, &http.Client{}, zerolog.Nop())
	s.must(err)
	return client
}

func (s *site) streaming(settings *Settings) {
	key, err := os.ReadFile(s.KeyFile)
	s.must(err)
	settings.SSHKey, settings.SSHKnownHosts, settings.SSHAddress = string(key), s.KnownHostsFile, s.SSHAddress
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// commit makes a commit on top of parent for the change called id. Further lines of id are footers.
func (s *site) commit(parent, id string, files testenv.Files) string {
	s.t.Helper()
	testenv.Git(s.t, s.clone, "checkout", "--quiet", "--detach", parent)
	return testenv.Commit(s.t, s.clone, "Edit\n\nChange-Id: I"+id, files)
}

// upload sends the author's new change, or new patch set, based on main.
func (s *site) upload(id string, files testenv.Files) int {
	s.t.Helper()
	s.commit("main", id, files)
	return s.Upload("author", project, s.clone, "main")
}

func workers(value any) testenv.Files {
	return testenv.Files{"classes/web.yml": fmt.Sprintf("classes: [base]\nparameters:\n  workers: %v\n", value)}
}

func (s *site) read(client *Client, number int) *forge.Change {
	s.t.Helper()
	return s.review(client, number).Change()
}

func (s *site) review(client *Client, number int) forge.Review {
	s.t.Helper()
	review, err := client.Review(s.t.Context(), forge.ID{Project: project, Number: number})
	s.must(err)
	return review
}

func (s *site) publish(client *Client, number int, outcome forge.Outcome) error {
	s.t.Helper()
	return s.review(client, number).Publish(s.t.Context(), outcome)
}

func (s *site) expect(number, vote, messages int) {
	s.t.Helper()
	if got := s.Messages(number); s.Vote(number) != vote || len(got) != messages {
		s.t.Fatalf("want vote %+d and %d messages, got %+d and %+v", vote, messages, s.Vote(number), got)
	}
}

func (s *site) lastMessage(number int) string {
	messages := s.Messages(number)
	if len(messages) == 0 {
		return ""
	}
	return messages[len(messages)-1].Text
}

// result is a finished run in which web1 has a state, and is broken by line 3 of each file.
func result(key string, state report.State, files ...string) forge.Outcome {
	r := &report.Report{Version: report.Version,
		Engines: []report.Engine{{Name: "reclass", Noun: "host", Unit: "key"}},
		Targets: []report.Target{{Name: "web1", Engine: "reclass", State: state, Evaluated: true}}}
	for _, file := range files {
		r.Failures = append(r.Failures, report.Failure{Engine: "reclass", State: state, Targets: []string{"web1"},
			Message: "`${port}` is not defined", Causes: []report.Cause{{File: file, Line: 3}}})
	}
	r.Verdict = gate.JudgeSaved(r, config.Gate{})
	return forge.Outcome{Stage: forge.Done, Key: key, Report: r, ReportURL: "https://fleetdiff.example.org/reports/1"}
}

func contains(t *testing.T, got any, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%q is missing from:\n%v", want, got)
		}
	}
}
