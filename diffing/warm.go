package diffing

import (
	"context"
	"fmt"

	"fleetdiff/diffing/fleet"
)

// Warm fills the cache from the base, so that later runs evaluate less. The job's two trees should be the same.
func (s *Session) Warm(ctx context.Context) error {
	for _, e := range s.engines {
		if !e.info.Cached && !e.info.Instant {
			continue
		}
		if err := s.warm(ctx, e); err != nil {
			return s.sources.HideInError(err)
		}
	}
	return ctx.Err()
}

// warm goes on past a target that cannot be evaluated, and then returns the first such error.
func (s *Session) warm(ctx context.Context, e *openEngine) (first error) {
	candidates, err := s.candidates(ctx, e)
	if err != nil {
		return err
	}
	var work []Task
	for _, c := range candidates {
		if !c.Decided && c.InBase {
			c.BaseOnly, c.Quiet = true, true
			work = append(work, c.Task)
		}
	}
	selection := &Selection{Rounds: &Rounds{Engines: map[string]*Round{}}}
	round := s.newRound(e, candidates)
	if round != nil {
		selection.Rounds.Engines[e.info.Name] = round
		if len(work) == 0 {
			work = s.nextForBase(ctx, e, round)
		} else if round.State.Asking {
			s.nextForBase(ctx, e, round) // so that those without a record see what the others export
		}
	}
	for len(work) > 0 && ctx.Err() == nil {
		found := s.evaluate(ctx, selection, work, nil)
		for _, update := range found.Updates {
			if update.Lost != "" && first == nil && ctx.Err() == nil {
				first = fmt.Errorf("evaluating %s: %s", update.Name, update.Lost)
			}
		}
		if work = nil; round != nil {
			for _, update := range found.Updates {
				round.State.Apply(update.Update, found.Blobs)
			}
			work = s.nextForBase(ctx, e, round)
		}
	}
	return first
}

// nextForBase returns the work that takes the base a round nearer to settling.
func (s *Session) nextForBase(ctx context.Context, e *openEngine, round *Round) []Task {
	return round.tasks(s.planner(e, round).NextForBase(ctx))
}

// recordedFleet returns the base as the cache's records have it, whether or not that has settled.
func (s *Session) recordedFleet(ctx context.Context, e *openEngine) (*fleet.View, error) {
	if len(e.info.Topics) > 0 {
		candidates, err := s.candidates(ctx, e)
		if err != nil {
			return nil, err
		}
		s.nextForBase(ctx, e, s.newRound(e, candidates))
	}
	return e.views[fleet.Base], nil
}
