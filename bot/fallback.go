package bot

import (
	"context"
	"errors"
	"sync"
	"time"

	"fleetdiff/bot/forge"
	"fleetdiff/bot/internal/store"
)

// maxFallbackEvents bounds memory. What is dropped is found by the fallback's next poll.
const maxFallbackEvents = 1000

// A fallback blocks changes while jobs cannot be stored, as on a full disk. It writes
// nothing to the store and can only block, so it needs no lease. Once the store works
// again, a poll finds those changes and gives them their real results.
type fallback struct {
	*Bot
	events chan forgeEvent
	mu     sync.Mutex
	// heads stands in for the store in finding the change that a pipeline's commit belongs to.
	heads map[store.Key]string
}

type forgeEvent struct {
	forgeName string
	forge.Event
}

func newFallback(b *Bot) *fallback {
	return &fallback{Bot: b, events: make(chan forgeEvent, maxFallbackEvents), heads: map[store.Key]string{}}
}

func (f *fallback) add(forgeName string, events ...forge.Event) {
	for _, event := range events {
		select {
		case f.events <- forgeEvent{forgeName, event}:
		default:
		}
	}
}

// reset forgets the heads, once the store works again.
func (f *fallback) reset() {
	f.mu.Lock()
	defer f.mu.Unlock()
	clear(f.heads)
}

func (f *fallback) work(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-f.events:
			if err := f.handle(ctx, event); err != nil && ctx.Err() == nil {
				f.options.Log.Error().Err(err).Str("project", event.Project).Msg("could not block a change")
			}
		}
	}
}

func (f *fallback) handle(ctx context.Context, event forgeEvent) error {
	ctx, cancel := context.WithTimeout(ctx, forgeJobTimeout)
	defer cancel()
	key := store.Key{Forge: event.forgeName, ID: event.ID}
	switch {
	case event.Event == forge.Event{}:
		return f.poll(ctx, event.forgeName)
	case !f.allows(key):
		return nil
	case key.Number > 0:
		return f.block(ctx, key)
	}
	var errs []error
	for _, key := range f.withHead(ctx, key, event.Commit) {
		errs = append(errs, f.block(ctx, key))
	}
	return errors.Join(errs...)
}

func (f *fallback) poll(ctx context.Context, forgeName string) error {
	source, since := f.options.Forges[forgeName], time.Now().Add(-f.options.Poll-pollOverlap)
	scopes, err := source.Scopes(ctx, f.options.Projects)
	errs := []error{err}
	for _, scope := range scopes {
		events, err := source.Updated(ctx, scope, since)
		f.add(forgeName, events...)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (f *fallback) withHead(ctx context.Context, project store.Key, commit string) []store.Key {
	if commit == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, hookTimeout)
	defer cancel()
	keys, _ := f.store.WithHead(ctx, project, commit) // a store that cannot be written may still be read
	f.mu.Lock()
	defer f.mu.Unlock()
	for key, head := range f.heads {
		if head == commit {
			keys = append(keys, key)
		}
	}
	return keys
}

// block leaves a change alone only if the store says that it passes as it is now.
func (f *fallback) block(ctx context.Context, key store.Key) error {
	review, err := f.options.Forges[key.Forge].Review(ctx, key.ID)
	if err != nil {
		return err
	}
	change := review.Change()
	if !change.Open || f.passes(ctx, key, change) {
		return nil
	}
	f.mu.Lock()
	f.heads[key] = change.Head
	f.mu.Unlock()
	return review.Publish(ctx, forge.Outcome{Stage: forge.Unavailable, Key: "unavailable"})
}

func (f *fallback) passes(ctx context.Context, key store.Key, change *forge.Change) bool {
	ctx, cancel := context.WithTimeout(ctx, hookTimeout)
	defer cancel()
	known, err := f.store.Peek(ctx, key)
	return err == nil && known.Verdict == forge.Pass && known.Head == change.Head && known.Target == change.Target
}
