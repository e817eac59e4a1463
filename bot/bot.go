// Package bot keeps a comment and a verdict on every open change.
//
// Events are hints. Each leads to a look: the bot reads the change's real state,
// starts a run if none answers it, and has the forge show where that run stands.
// Only a look writes to a change, one at a time, and only for the head that it
// has just read. So any step can be repeated, and a stale result is never shown
// in place of a newer one. Nothing here knows a forge by name.
package bot

import (
	"context"
	"log/slog"
	"path/filepath"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"fleetdiff/bot/forge"
	"fleetdiff/bot/internal/mirror"
	"fleetdiff/bot/internal/store"
	"fleetdiff/diffing"
	"fleetdiff/internal/config"
)

// Options are all that a bot is made of.
type Options struct {
	config.Server
	Store *store.Store
	// Forges are known by the last part of their webhook's address.
	Forges  map[string]forge.Forge
	Engines []diffing.Opener
	Grants  config.GrantsFile
	// GitCAFile, if set, holds all the certificates that git trusts.
	GitCAFile string
	Log       zerolog.Logger
	Metrics   prometheus.Registerer
}

// A Bot is one process's share of the work. Any number may use one store.
type Bot struct {
	options Options
	store   *store.Store
	mirrors mirror.Set
	cache   boundedCache
	metrics *metrics
}

// New returns a bot that is not yet working.
func New(options Options) *Bot {
	return &Bot{
		options: options, store: options.Store, cache: openCache(options), metrics: newMetrics(options),
		mirrors: mirror.Set{Dir: filepath.Join(options.DataDir, "mirrors"), CAFile: options.GitCAFile},
	}
}

// Work does jobs until ctx ends, and then lets the running ones finish.
func (b *Bot) Work(ctx context.Context) error {
	go b.keepClean(ctx)
	return b.store.Work(ctx, store.Workers{
		Queues: map[string]int{lookQueue: lookWorkers, runQueue: b.options.Runs, shardQueue: 1, warmQueue: 1},
		Handle: b.handle, Lease: b.options.Lease, Drain: b.options.Drain,
		Log: slog.New(zerolog.NewSlogHandler(b.options.Log.Level(max(b.options.Log.GetLevel(), zerolog.WarnLevel)))),
	})
}

func (b *Bot) allows(project string) bool { return forge.Projects(b.options.Projects).Allow(project) }

func (b *Bot) grants(project string) config.Grants {
	return b.options.GrantsOf(b.options.Grants, project)
}
