package bot_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"fleetdiff/bot"
	"fleetdiff/bot/forge"
	"fleetdiff/bot/gitlab"
	"fleetdiff/bot/internal/store"
	"fleetdiff/internal/config"
	"fleetdiff/internal/testkit/bottest"
	fake "fleetdiff/internal/testkit/gitlabfake"
)

// A stuckForge holds up each run for the branch "stuck" at its first step, whatever becomes of its context.
type stuckForge struct {
	forge.Forge
	runs atomic.Int64
	end  <-chan struct{}
}

func (f *stuckForge) Repository(ctx context.Context, project, branch string) (*forge.Repository, error) {
	if branch == "stuck" {
		f.runs.Add(1)
		<-f.end
	}
	return f.Forge.Repository(ctx, project, branch)
}

func TestARunThatIgnoresCancellationIsLeftBehind(t *testing.T) {
	t.Parallel()
	s := newSite(t, inventory)
	s.branch("stuck", nil)
	database, err := store.Open(t.Context(), "", s.DataDir)
	must(t, err)
	t.Cleanup(database.Close)
	settings := gitlab.Settings{URL: s.GitLab.URL, Token: fake.Token, WebhookSecret: fake.WebhookSecret}
	client, err := gitlab.New(settings, &http.Client{}, zerolog.Nop())
	must(t, err)
	stuck := &stuckForge{Forge: client, end: t.Context().Done()}
	start := func(runTimeout time.Duration) (stop func()) {
		worker := bot.New(bot.Options{
			Store: database, Forges: map[string]forge.Forge{"gitlab": stuck}, Log: zerolog.Nop(),
			Server: config.Server{
				Projects: []string{"**"}, DataDir: s.DataDir, PublicURL: bottest.PublicURL, Runs: 1, ShardSize: 1,
				RunTimeout: runTimeout, Retention: time.Hour, Poll: time.Hour, Lease: time.Minute,
				Drain: time.Millisecond,
			},
		})
		mux := http.NewServeMux()
		worker.Routes(mux)
		web := httptest.NewServer(mux)
		t.Cleanup(web.Close)
		s.GitLab.SendHooksTo(func() string { return web.URL + "/hooks/gitlab" })
		ctx, cancel := context.WithCancel(t.Context())
		var stopped atomic.Bool
		go func() { stopped.Store(worker.Work(ctx) == nil) }()
		return func() {
			cancel()
			bottest.Await(t, "the bot to stop", stopped.Load)
		}
	}
	openStuck := func(branch string) *fake.MergeRequest {
		before := stuck.runs.Load()
		mr := s.project.OpenAs(fake.Developer, s.branch(branch, webPort(81)), "stuck")
		bottest.Await(t, "the run to be stuck", func() bool { return stuck.runs.Load() > before })
		return mr
	}

	stop := start(time.Hour)
	openStuck("superseded").Close()
	draining := openStuck("draining") // in the only slot
	stop()

	stop = start(time.Second)
	defer stop()
	if text := s.AwaitResult(draining, "failed"); !strings.Contains(text, "did not finish within 1s") {
		t.Errorf("got:\n%s", text)
	}
}
