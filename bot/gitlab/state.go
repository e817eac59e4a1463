package gitlab

import (
	"context"
	"slices"
	"time"

	"fleetdiff/bot/forge"
)

// A state is what the bot must remember of a merge request, since GitLab cannot tell it.
type state struct {
	// Head was first seen at Seen.
	Head string
	Seen time.Time
	// Started are the commits that may have a pending status. One is noted before
	// its status is posted, so that no crash can leave a pipeline running for ever.
	Started []commit
	// Unplaced are the remarks on Head that GitLab had no line for.
	Unplaced []string

	keeper forge.Memo
}

// A commit is one of a project, which may be a fork.
type commit struct {
	Project int64
	SHA     string
}

func loadState(keeper forge.Memo) (*state, error) {
	s := &state{}
	if keeper == nil {
		return s, nil
	}
	err := keeper.Load(s)
	s.keeper = keeper
	return s, err
}

func (s *state) save(ctx context.Context) error {
	if s.keeper == nil {
		return nil
	}
	return s.keeper.Save(ctx, s)
}

func (s *state) forget(done commit) {
	s.Started = slices.DeleteFunc(s.Started, func(started commit) bool { return started == done })
}
