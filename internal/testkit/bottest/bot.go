package bottest

import (
	"slices"
	"strings"
	"sync/atomic"

	"fleetdiff/internal/testkit/gitlabfake"
)

// PublicURL starts the links to reports.
const PublicURL = "https://fleetdiff.example.invalid"

// A Bot is a GitLab fake, and the settings of the processes that work on it.
type Bot struct {
	GitLab  *gitlabfake.Server
	DataDir string
	// Env is given to each process; later entries win. Every project is allowed.
	Env []string

	t      T
	binary string
	server atomic.Pointer[Process]
}

// New starts a GitLab fake, but no process yet.
func New(t T, binary string, env ...string) *Bot { return On(t, gitlabfake.New(t), binary, env...) }

// On is New for a fake that is running already.
func On(t T, gitlab *gitlabfake.Server, binary string, env ...string) *Bot {
	b := &Bot{GitLab: gitlab, DataDir: t.TempDir(), t: t, binary: binary}
	b.Env = append([]string{
		"FLEETDIFF_PROJECTS=**", "FLEETDIFF_DATA_DIR=" + b.DataDir, "FLEETDIFF_PUBLIC_URL=" + PublicURL,
		"FLEETDIFF_GITLAB_URL=" + gitlab.URL, "FLEETDIFF_GITLAB_TOKEN=" + gitlabfake.Token,
		"FLEETDIFF_GITLAB_WEBHOOK_SECRET=" + gitlabfake.WebhookSecret, "FLEETDIFF_GITLAB_PIPELINE_WAIT=0s",
		"FLEETDIFF_DEBOUNCE=0s",
	}, env...)
	gitlab.SendHooksTo(b.HookURL)
	return b
}

// Serve starts a server, which gets the webhooks from then on. A wrapper is a program to run it under.
func (b *Bot) Serve(wrapper ...string) *Process {
	b.t.Helper()
	b.GitLab.Sync()
	server := Start(b.t, b.Env, append(wrapper, b.binary, "serve")...)
	b.server.Store(server)
	return server
}

// Worker starts a worker, with extra variables.
func (b *Bot) Worker(env ...string) *Process {
	b.t.Helper()
	b.GitLab.Sync()
	return Start(b.t, slices.Concat(b.Env, env), b.binary, "worker")
}

// Server returns the server that was started last.
func (b *Bot) Server() *Process { return b.server.Load() }

// HookURL returns where webhooks go, or "" while no server runs.
func (b *Bot) HookURL() string {
	if server := b.Server(); server != nil && server.Up() {
		return server.URL + "/hooks/gitlab"
	}
	return ""
}

// Summaries returns a merge request's summary comments, of which there should be one at most.
func Summaries(mr *gitlabfake.MergeRequest) []gitlabfake.Note {
	return slices.DeleteFunc(mr.BotComments(), func(note gitlabfake.Note) bool {
		return !strings.HasSuffix(note.Body, "<!-- fleetdiff summary -->")
	})
}

// AwaitResult waits until a merge request's head has a status of "success" or "failed", and returns its
// summary, if any.
func (b *Bot) AwaitResult(mr *gitlabfake.MergeRequest, state string) string {
	b.t.Helper()
	Await(b.t, "the status "+state, func() bool {
		status := mr.Status()
		return status.State == state && status.URL != ""
	})
	summaries := Summaries(mr)
	if len(summaries) > 1 || len(mr.QuickActions()) > 0 {
		b.t.Fatalf("there are %d summaries, and the bot ran the quick actions %q", len(summaries), mr.QuickActions())
	}
	if len(summaries) == 0 {
		return ""
	}
	return summaries[0].Body
}

// Report returns the JSON of the report that a merge request's status links to.
func (b *Bot) Report(mr *gitlabfake.MergeRequest) string {
	b.t.Helper()
	_, _, body := b.Server().Get(strings.TrimPrefix(mr.Status().URL, PublicURL) + ".json")
	return body
}
