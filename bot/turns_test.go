package bot

import (
	"context"
	"database/sql"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"fleetdiff/bot/forge"
	"fleetdiff/bot/internal/store"
	"fleetdiff/internal/config"
)

// A polledForge notes which of its projects are polled. Only the one called "busy" has updates.
type polledForge struct {
	forge.Forge
	projects, polled []string
}

func (f *polledForge) Allows(forge.Projects, string) bool { return true }

func (f *polledForge) Scopes(context.Context, forge.Projects) ([]string, error) {
	return f.projects, nil
}

func (f *polledForge) Updated(_ context.Context, project string, _ time.Time) ([]forge.Event, error) {
	f.polled = append(f.polled, project)
	if project != "busy" {
		return nil, nil
	}
	return []forge.Event{{ID: forge.ID{Project: project, Number: 1}}}, nil
}

func TestASilentWebhookCountsAsBrokenOnlyIfSomethingHappens(t *testing.T) {
	t.Parallel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, dir := t.Context(), t.TempDir()
	database, err := store.Open(ctx, "", dir)
	must(err)
	defer database.Close()
	source := &polledForge{projects: []string{"busy", "idle", "idle too", "no webhook"}}
	for _, project := range source.projects[:3] {
		must(database.SawWebhook(ctx, projectKey("gitlab", project)))
	}
	file, err := sql.Open("sqlite", filepath.Join(dir, "fleetdiff.db"))
	must(err)
	defer file.Close()
	_, err = file.ExecContext(ctx, "UPDATE webhooks SET seen = seen - $1", (7 * 24 * time.Hour).Milliseconds())
	must(err)

	poll := func(interval time.Duration, want ...string) {
		t.Helper()
		source.polled = nil
		b := New(Options{
			Store: database, Forges: map[string]forge.Forge{"gitlab": source},
			Server: config.Server{DataDir: dir, Poll: interval},
		})
		if must(b.poll(ctx, "gitlab")); !slices.Equal(source.polled, want) {
			t.Fatalf("polled %q, want %q", source.polled, want)
		}
	}
	poll(time.Hour, source.projects...)
	poll(time.Hour, "no webhook")
	poll(time.Nanosecond, source.projects...) // it is everybody's turn
	poll(time.Hour, "busy", "no webhook")
	must(database.SawWebhook(ctx, projectKey("gitlab", "busy")))
	poll(time.Hour, "no webhook")
}
