package gerrit

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"fleetdiff/bot/forge"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/gerritfake"
	"fleetdiff/internal/testkit/testenv"
)

func describe(hints ...forge.Event) string {
	var words []string
	for _, hint := range hints {
		switch {
		case hint == forge.Event{}:
			words = append(words, "poll")
		case hint.Branch != "":
			words = append(words, hint.Project+":"+hint.Branch)
		default:
			words = append(words, fmt.Sprintf("%s~%d", hint.Project, hint.Number))
		}
	}
	return strings.Join(words, " ")
}

var hooked = &Client{settings: Settings{User: "bot"}}

var madeUpEvents = map[string]string{
	`{"type":"comment-added","author":{"username":"bot"},
		"change":{"project":"p","number":1}}`: "",
	`{"type":"patchset-created","uploader":{"username":"bot"},
		"change":{"project":"p","number":"12"}}`: "p~12",
	`{"type":"change-merged","project":{"name":"p"},"change":{"project":"p","branch":"main","number":1}}`: "p~1 p:main",
	`{"type":"ref-updated","submitter":{"username":"bot"},
		"refUpdate":{"project":"p","refName":"refs/changes/01/1/meta"}}`: "",
	`{"type":"batch-ref-updated","refUpdates":[{"project":"p","refName":"refs/heads/a/b"},
		{"project":"p","refName":"refs/changes/07/107/meta"},{"project":"p","refName":"refs/tags/v1"}]}`: "p:a/b p~107",
	`{"type":"comment-added","change":{"project":"p","number":-1}}`: "",
	`{"type":"project-created","projectName":"p"}`:                  "",
}

func TestEventsBecomeHints(t *testing.T) {
	for body, want := range madeUpEvents {
		if hints, err := hooked.Hook(nil, []byte(body)); err != nil || describe(hints...) != want {
			t.Errorf("%s: got %q, %v; want %q", body, describe(hints...), err, want)
		}
	}
}

func TestRecordedEventsBecomeHints(t *testing.T) {
	for name, want := range map[string]string{
		"webhook-patchset-created":                    "TestRepo1~2",
		"webhook-comment-added-vote":                  "TestRepo~1",
		"webhook-ref-updated-branch-deleted":          "TestRepo:test_branch",
		"webhook-ref-updated-patchset":                "",
		"stream-ref-updated-meta":                     "storj/storj~119",
		"stream-change-restored-2014":                 "playback-test~654",
		"stream-vote-deleted":                         "project-test~654",
		"derived-stream-comment-added-command":        "storj/storj~119",
		"derived-stream-patchset-created-wip-private": "TestRepo1~2",
	} {
		body, err := os.ReadFile(testenv.Shared(t, "forges/payloads/gerrit/"+name+".json"))
		if err != nil {
			t.Fatal(err)
		}
		if hints, err := hooked.Hook(nil, body); err != nil || describe(hints...) != want {
			t.Errorf("%s: got %q, %v; want %q", name, describe(hints...), err, want)
		}
	}
}

func FuzzHook(f *testing.F) {
	for body := range madeUpEvents {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		hints, _ := hooked.Hook(nil, body)
		// A stranger must not be able to ask for a poll of everything.
		if slices.ContainsFunc(hints,
			func(e forge.Event) bool { return e.Project == "" || (e.Number > 0) == (e.Branch != "") }) {
			t.Errorf("got %+v", hints)
		}
	})
}

// watch follows the stream, and returns a function that expects its next hints.
func (s *site) watch(client *Client) (next func(want ...string)) {
	hints, ended := make(chan forge.Event, 100), make(chan error)
	ctx, cancel := context.WithCancel(s.t.Context())
	go func() { ended <- client.Watch(ctx, func(hint forge.Event) { hints <- hint }) }()
	s.t.Cleanup(func() {
		cancel()
		s.must(<-ended)
	})
	return func(wanted ...string) {
		s.t.Helper()
		for _, want := range wanted {
			select {
			case hint := <-hints:
				if got := describe(hint); got != want {
					s.t.Fatalf("got the hint %q, want %q", got, want)
				}
			case <-time.After(2 * time.Minute):
				s.t.Fatalf("the hint %q never came", want)
			}
		}
	}
}

// Other bots swallowed a comment as a repeat of its revision, and lost their place over one odd event.
func TestTheStreamPassesOnEveryHintAndAsksForAPollAfterAGap(t *testing.T) {
	s := newSite(t)
	client := s.client(s.streaming)
	next := s.watch(client)
	const change = project + "~1"
	next("poll")
	s.upload("a", workers(8))
	next(change, change)
	s.must(s.publish(client, 1, result("1", report.Changed)))
	for range 2 {
		s.Reply("author", 1, strings.Repeat("longer than a scanner's buffer ", 10000))
		next(change, change)
	}
	for _, odd := range []string{`{"type":"dropped-output"}`, `{"change":"?"}`, `{"type":`} {
		s.Send([]byte(odd))
		next("poll")
	}
	s.Disconnect()
	next("poll")
	s.Move("author", 1, "production")
	next(change)
	s.Push("lead", project, s.clone, "main")
	next(project + ":main")
}

// Another bot hung on a dead connection, which never reaches its end.
func TestASilentConnectionIsReplaced(t *testing.T) {
	s := newSite(t)
	next := s.watch(s.client(s.streaming, func(c *Settings) { c.SSHKeepalive = time.Second }))
	next("poll")
	s.Freeze()
	next("poll")
}

func TestTheHostKeyIsChecked(t *testing.T) {
	s := newSite(t)
	known, err := os.ReadFile(s.KnownHostsFile)
	s.must(err)
	other, err := os.ReadFile(gerritfake.Start(t).KnownHostsFile)
	s.must(err)
	host, _, _ := strings.Cut(string(known), " ")
	_, otherKey, _ := strings.Cut(string(other), " ")
	for name, content := range map[string]string{"another host": string(other), "another key": host + " " + otherKey} {
		file := filepath.Join(t.TempDir(), "known_hosts")
		s.must(os.WriteFile(file, []byte(content), 0o600))
		client := s.client(s.streaming, func(c *Settings) { c.SSHKnownHosts = file })
		err := client.stream.follow(t.Context(), func() { t.Fatalf("%s was trusted", name) }, nil)
		contains(t, err, "does not hold the host key", "ssh-keyscan")
	}
}
