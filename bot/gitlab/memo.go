package gitlab

import (
	"context"
	"slices"
	"time"

	"fleetdiff/bot/forge"
)

// A memo is what cannot be read back from GitLab.
type memo struct {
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

func loadMemo(keeper forge.Memo) (*memo, error) {
	m := &memo{keeper: keeper}
	if keeper == nil {
		return m, nil
	}
	return m, keeper.Load(m)
}

func (m *memo) save(ctx context.Context) error {
	if m.keeper == nil {
		return nil
	}
	return m.keeper.Save(ctx, m)
}

func (m *memo) forget(done commit) {
	m.Started = slices.DeleteFunc(m.Started, func(started commit) bool { return started == done })
}
