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
	// StatusRefused is set if GitLab does not let the bot post into Head's pipeline.
	StatusRefused bool
	// RefusedJob names the waiting job there, if the bot may not start it.
	RefusedJob string
	// Restarts counts those of the waiting job for one pipeline and result.
	RestartedFor string
	Restarts     int
	// Unlisted is a pipeline that runs or has passed, though the bot sees none of its jobs.
	Unlisted int64
	// Approved and HasStatusCheck are set once the bot may have given what it will have to take back.
	Approved, HasStatusCheck bool
	// User wrote the bot's notes.
	User int64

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

func (s *state) noteHead(sha string) {
	if s.Head != sha {
		s.Head, s.Seen, s.Unplaced = sha, time.Now(), nil
		s.StatusRefused, s.RefusedJob = false, ""
	}
}

func (s *state) forget(done commit) {
	s.Started = slices.DeleteFunc(s.Started, func(started commit) bool { return started == done })
}
