package terraform

import (
	"context"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
)

// An earlyPlan is a head that was started beside its base.
type earlyPlan struct {
	cancel   context.CancelFunc
	done     chan struct{}
	snapshot *engine.Snapshot
	err      error
}

// startEarly plans the head beside the base if a slot is free, which halves the wait for a change to one root.
func (e *Engine) startEarly(ctx context.Context, r *root) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.early[r.name] != nil {
		return
	}
	select {
	case e.slots <- struct{}{}:
	default:
		return
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	early := &earlyPlan{cancel: cancel, done: make(chan struct{})}
	e.early[r.name] = early
	e.wait.Go(func() {
		defer func() { cancel(); <-e.slots; close(early.done) }()
		early.snapshot, early.err = e.plan(ctx, diffing.Head, r)
	})
}

func (e *Engine) takeEarly(target string) *earlyPlan {
	e.mu.Lock()
	defer e.mu.Unlock()
	defer delete(e.early, target)
	return e.early[target]
}
