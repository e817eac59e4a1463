package store

import (
	"context"
	"database/sql"
	"slices"

	"fleetdiff/bot/forge"
	"fleetdiff/diffing/report"
)

// A Dependency is a change that another depends on, directly or not, or is submitted with.
type Dependency struct {
	report.Dependency
	// ID is zero if the change was not looked for. The rest is set if it may be mounted.
	ID                forge.ID
	Target, MergeBase string
}

// A Watch is something in another project that a change's result depends on: a change, or without a number a branch.
type Watch struct {
	forge.ID
	Branch string
}

// saveWatches writes a change's, if they are not those that it was read with.
func saveWatches(ctx context.Context, tx *sql.Tx, change *Change) error {
	if slices.Equal(change.Watches, change.watched) {
		return nil
	}
	if _, err := tx.ExecContext(ctx, "DELETE FROM watches WHERE "+byKey, change.Key.args()...); err != nil {
		return err
	}
	for _, watch := range change.Watches {
		_, err := tx.ExecContext(ctx, `INSERT INTO watches (forge, project, number, other_project, other_number,
			other_branch) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
			change.Key.args(watch.Project, watch.Number, watch.Branch)...)
		if err != nil {
			return err
		}
	}
	return nil
}

// Watchers lists the open changes that watch something.
func (s *Store) Watchers(ctx context.Context, forgeName string, watch Watch) ([]Key, error) {
	return list(ctx, s.db, func(k *Key) []any { return []any{&k.Forge, &k.Project, &k.Number} },
		`SELECT forge, project, number FROM watches
		WHERE forge = $1 AND other_project = $2 AND other_number = $3 AND other_branch = $4`,
		forgeName, watch.Project, watch.Number, watch.Branch)
}

// WatchedBranches lists those of a forge.
func (s *Store) WatchedBranches(ctx context.Context, forgeName string) ([]Branch, error) {
	return list(ctx, s.db, func(b *Branch) []any { return []any{&b.Project.Forge, &b.Project.Project, &b.Name} },
		"SELECT DISTINCT forge, other_project, other_branch FROM watches WHERE forge = $1 AND other_number = 0",
		forgeName)
}
