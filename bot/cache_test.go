package bot_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/rs/zerolog"

	"fleetdiff/bot"
	"fleetdiff/bot/forge"
	"fleetdiff/bot/gitlab"
	"fleetdiff/bot/internal/store"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/testkit/bottest"
	"fleetdiff/internal/testkit/enginetest"
	fake "fleetdiff/internal/testkit/gitlabfake"
	"fleetdiff/internal/testkit/testenv"
	"fleetdiff/internal/value"
)

// cachingEngine has one host, which gets the file "value". It notes the bases that it found no cache entry for.
func cachingEngine(missed func(content string)) engine.Finder {
	return func(setup *engine.Setup, trees ...*git.Tree) ([]engine.Engine, error) {
		return enginetest.Scripted{Info: engine.Info{Name: "test", Noun: "host", Unit: "key", Cached: true},
			Evaluate: func(tree *git.Tree, request engine.Request) (*engine.Snapshot, error) {
				content, err := tree.ReadFile("value")
				if tree == trees[0] && request.Saved == nil && !request.Fresh {
					missed(string(content))
				}
				return &engine.Snapshot{
					Items:  []engine.Item{{Address: "value", Value: value.NewString(string(content))}},
					Inputs: []engine.Input{{Kind: engine.File, Path: "value"}}, Saved: content}, err
			}}.Find(setup)
	}
}

// serveInProcess runs a bot with an engine that the real program lacks.
func (s *site) serveInProcess(open engine.Finder) *bottest.Process {
	t, metrics, mux := s.t, prometheus.NewRegistry(), http.NewServeMux()
	web := httptest.NewServer(mux)
	process := bottest.InProcess(t, web.URL)
	database, err := store.Open(t.Context(), "", s.DataDir)
	must(t, err)
	client, err := gitlab.New(gitlab.Settings{URL: s.GitLab.URL, Token: fake.Token, WebhookSecret: fake.WebhookSecret},
		&http.Client{}, zerolog.Nop())
	must(t, err)
	worker := bot.New(bot.Options{
		Store: database, Forges: map[string]forge.Forge{"gitlab": client}, Engines: []engine.Finder{open},
		Log: zerolog.New(process), Metrics: metrics,
		Server: config.Server{Projects: []string{"**"}, DataDir: s.DataDir, PublicURL: bottest.PublicURL, Runs: 1,
			ShardSize: 1, CacheMiB: 1,
			RunTimeout: time.Hour, Retention: time.Hour, Poll: time.Hour, Lease: time.Minute, Drain: time.Minute},
	})
	worker.Routes(mux)
	mux.Handle("/metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	stopped := make(chan error)
	s.GitLab.SendHooksTo(func() string { return web.URL + "/hooks/gitlab" })
	go func() { stopped <- worker.Work(t.Context()) }()
	t.Cleanup(func() {
		web.Close()
		must(t, <-stopped)
		database.Close()
	})
	return process
}

func TestCacheIsFilledByTrustedBranchesAndKeptToOneProject(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{"value": "first", "hosts/web1": ""})
	var mu sync.Mutex
	var misses []string
	s.serveInProcess(cachingEngine(func(content string) {
		mu.Lock()
		defer mu.Unlock()
		misses = append(misses, content)
	}))
	missed := func(want ...string) bool {
		mu.Lock()
		defer mu.Unlock()
		return slices.Equal(misses, want)
	}
	run := func(project *fake.Project, source, target string, want ...string) {
		t.Helper()
		testenv.Git(t, project.Dir, "checkout", "--quiet", "-b", source, target)
		testenv.Commit(t, project.Dir, source, files{"value": source})
		if s.AwaitResult(project.OpenAs(fake.Developer, source, target), "success"); !missed(want...) {
			t.Fatalf("after %s, the cache had missed %v, want %v", source, misses, want)
		}
	}
	s.push("main", "Move", files{"value": "main"})
	bottest.Await(t, "the cache to be filled with no change open", func() bool { return missed("main") })
	run(s.project, "a", "main", "main")
	run(s.project, "b", "a", "main", "a")
	run(s.project, "c", "a", "main", "a", "a")
	run(s.GitLab.AddProject("ops/other", s.project.Dir), "d", "main", "main", "a", "a", "main")

	entries, _ := filepath.Glob(filepath.Join(s.DataDir, "cache", "*", "*"))
	for _, entry := range entries {
		must(t, os.WriteFile(entry, []byte("damaged"), 0o600))
	}
	run(s.project, "e", "main", "main", "a", "a", "main", "main")
}

// forgetfulEngine has one host, which gets the files "value" and "hidden". It does not say that it read the second.
func forgetfulEngine(setup *engine.Setup, _ ...*git.Tree) ([]engine.Engine, error) {
	evaluate := func(tree *git.Tree, request engine.Request) (*engine.Snapshot, error) {
		told, _ := tree.ReadFile("value")
		hidden, err := tree.ReadFile("hidden")
		content := slices.Concat(told, hidden)
		if request.Saved != nil {
			content = request.Saved
		}
		return &engine.Snapshot{
			Items:  []engine.Item{{Address: "value", Value: value.NewString(string(content))}},
			Inputs: []engine.Input{{Kind: engine.File, Path: "value"}}, Saved: content,
		}, err
	}
	info := engine.Info{Name: "test", Noun: "host", Unit: "key", Cached: true}
	return enginetest.Scripted{Info: info, Evaluate: evaluate}.Find(setup)
}

func TestAWrongRecordIsDroppedLoggedAndCounted(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{"value": "red-", "hidden": "apple", "hosts/web1": ""})
	server := s.serveInProcess(forgetfulEngine)
	move := func(edit files, matches, mismatches int) {
		t.Helper()
		tip := s.push("main", "Move", edit)
		bottest.Await(t, "the cache to be filled", func() bool { return strings.Contains(server.Log(), tip) })
		_, _, metrics := server.Get("/metrics")
		contains(t, metrics, fmt.Sprintf("fleetdiff_cache_audits_total{result=\"match\"} %d\n", matches),
			fmt.Sprintf("fleetdiff_cache_audits_total{result=\"mismatch\"} %d\n", mismatches))
		if logged := strings.Count(server.Log(), `"targets":["web1"]`); logged != mismatches {
			t.Errorf("%d mismatches are logged, want %d:\n%s", logged, mismatches, server.Log())
		}
	}
	move(files{"README.md": "Fills the cache."}, 0, 0)
	move(files{"README.md": "Leaves the record true."}, 1, 0)
	move(files{"hidden": "cherry"}, 1, 1)
	summary := s.AwaitResult(s.open("topic", files{"value": "green-"}), "success")
	if contains(t, summary, "red-cherry", "green-cherry"); strings.Contains(summary, "apple") {
		t.Errorf("the wrong record is still in use:\n%s", summary)
	}
	move(files{"README.md": "The new record holds."}, 2, 1)
}
