package store

import (
	"context"
	"time"
)

// A Schedule says when a change must be reconciled without an event. Either time may be zero.
type Schedule struct {
	Due time.Time
	// FailingSince is when the failures began that have kept the change from being reconciled.
	FailingSince time.Time
}

// Schedule gives a change a new schedule.
func (s *Store) Schedule(ctx context.Context, change *Change, next Schedule) error {
	due, failing := toMillis(next.Due), toMillis(next.FailingSince)
	if due == toMillis(change.Due) && failing == toMillis(change.FailingSince) {
		return nil
	}
	_, err := s.db.ExecContext(ctx, "UPDATE changes SET due = $4, failing_since = $5 WHERE "+byKey,
		change.Key.args(due, failing)...)
	return err
}

// Due lists the open changes that are due, the most overdue first.
func (s *Store) Due(ctx context.Context, forgeName string, limit int) ([]Key, error) {
	return s.openChanges(ctx, "forge = $1 AND due > 0 AND due <= $2 ORDER BY due LIMIT $3", forgeName, now(), limit)
}

// LeastRecent lists the open changes that were reconciled longest ago, and not within age.
func (s *Store) LeastRecent(ctx context.Context, forgeName string, age time.Duration, limit int) ([]Key, error) {
	return s.openChanges(ctx, "forge = $1 AND reconciled < $2 ORDER BY reconciled LIMIT $3", forgeName, ago(age), limit)
}

// SawWebhook notes that a project has sent a webhook.
func (s *Store) SawWebhook(ctx context.Context, project Key) error {
	_, err := s.db.ExecContext(ctx, `INSERT INTO webhooks (forge, project, seen) VALUES ($1, $2, $3)
		ON CONFLICT (forge, project) DO UPDATE SET seen = $3 WHERE webhooks.seen < $4`,
		project.Forge, project.Project, now(), ago(time.Minute))
	return err
}

// LastWebhooks says when each project last sent a webhook, to within a minute.
func (s *Store) LastWebhooks(ctx context.Context, forgeName string) (map[string]time.Time, error) {
	type row struct {
		project string
		seen    int64
	}
	rows, err := list(ctx, s.db, func(one *row) []any { return []any{&one.project, &one.seen} },
		"SELECT project, seen FROM webhooks WHERE forge = $1", forgeName)
	last := map[string]time.Time{}
	for _, one := range rows {
		last[one.project] = fromMillis(one.seen)
	}
	return last, err
}

func toMillis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func fromMillis(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}
