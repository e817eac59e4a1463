package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"fleetdiff/bot/internal/store"
)

const (
	// Some faults, such as a deleted comment, make no event and touch no time
	// stamp. So each poll also reconciles this many open changes, in turn.
	sweepSize = 50
	// Polls overlap by this much, for clocks that differ and updates that were slow to show.
	pollOverlap  = time.Minute
	fullPollTime = 6 * time.Hour
)

// A cursor says when a forge was last polled with success, and last in full.
type cursor struct {
	Last, Full time.Time
	Projects   []string
}

// poll makes up for lost events.
func (b *Bot) poll(ctx context.Context, forgeName string) error {
	var at cursor
	record := fmt.Sprintf("poll %q", forgeName)
	if err := b.store.Recall(ctx, record, &at); err != nil {
		return err
	}
	next, since := cursor{time.Now(), at.Full, b.options.Projects}, at.Last.Add(-pollOverlap)
	if time.Since(at.Full) > fullPollTime || !slices.Equal(at.Projects, next.Projects) {
		next.Full, since = next.Last, time.Time{}
	}
	updated, listErr := b.options.Forges[forgeName].Updated(ctx, b.options.Projects, since)
	changes, err := b.store.LeastRecent(ctx, forgeName, b.options.Poll/2, sweepSize)
	if err != nil {
		return err
	}
	for _, id := range updated {
		changes = append(changes, store.Key{Forge: forgeName, ID: id})
	}
	targets, err := b.store.Targets(ctx, forgeName)
	if err != nil {
		return err
	}
	jobs := reconcileJobs(background, changes...)
	for _, target := range targets {
		jobs = append(jobs, branchJob(target.Project, target.Name))
	}
	if listErr != nil {
		return errors.Join(listErr, b.store.Enqueue(ctx, jobs...))
	}
	return b.store.Record(ctx, record, next, jobs...)
}
