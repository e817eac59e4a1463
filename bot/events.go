package bot

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"fleetdiff/bot/forge"
	"fleetdiff/bot/internal/store"
)

// Listen follows the forges' event streams, and polls them, until ctx ends.
func (b *Bot) Listen(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for name, source := range b.options.Forges {
		notify := func(event forge.Event) {
			if err := b.enqueueEvents(ctx, name, event); err != nil && ctx.Err() == nil {
				b.options.Log.Warn().Err(err).Str("forge", name).
					Msg("could not store an event; polling will make up for it")
			}
		}
		group.Go(func() error {
			if err := source.Watch(ctx, notify); ctx.Err() == nil {
				return err
			}
			return nil
		})
		group.Go(func() error {
			notify(forge.Event{})
			every(ctx, b.options.Poll, func() { notify(forge.Event{}) })
			return nil
		})
	}
	return group.Wait()
}

// every calls do after each interval until ctx ends.
func every(ctx context.Context, interval time.Duration, do func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			do()
		}
	}
}

// enqueueEvents stores the jobs that events call for.
func (b *Bot) enqueueEvents(ctx context.Context, forgeName string, events ...forge.Event) error {
	var jobs []store.Job
	for _, event := range events {
		project := store.Key{Forge: forgeName, ID: forge.ID{Project: event.Project}}
		switch {
		case event == forge.Event{}:
			jobs = append(jobs, pollJob(forgeName))
			continue
		case !b.allows(event.Project):
			b.options.Log.Debug().Str("project", event.Project).
				Msg("ignored an event of a project that is not in FLEETDIFF_PROJECTS")
			continue
		case event.Number > 0:
			jobs = append(jobs, reconcileJobs(1, store.Key{Forge: forgeName, ID: event.ID})...)
		case event.Branch != "":
			jobs = append(jobs, branchJob(project, event.Branch))
		}
		if event.Commit != "" {
			changes, err := b.store.WithHead(ctx, project, event.Commit)
			if err != nil {
				return err
			}
			jobs = append(jobs, reconcileJobs(1, changes...)...)
		}
	}
	return b.store.Enqueue(ctx, jobs...)
}
