package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/riverqueue/river"
)

const (
	// MaxAttempts spans about three minutes. What fails for longer is found again by polling.
	MaxAttempts   = 10
	maxBackoff    = 30 * time.Second
	fetchCooldown = 2 * time.Millisecond
	// A waiting job stands in for equal ones only this long, in case it was lost.
	maxWaiting = 10 * time.Minute
)

// A Job is a piece of work. Equal jobs never run at once, and one that is still
// waiting stands in for any more. Unlike with River's unique jobs, a running or
// finished one does not, since it may have read the state too early.
type Job struct {
	Task   string `json:"task"`
	Key    Key    `json:"key,omitzero"`
	Branch string `json:"branch,omitempty"`
	Run    string `json:"run,omitempty"`
	Shard  int    `json:"shard,omitzero"`
	// Queue and Priority (1, the first, to 4) are no part of what makes jobs equal.
	Queue    string `json:"-"`
	Priority int    `json:"-"`
}

// Kind is River's name for every job of ours.
func (Job) Kind() string { return "fleetdiff" }

func (j Job) identity() string {
	return fmt.Sprintf("%s %q %q %d %q %s %d", j.Task, j.Key.Forge, j.Key.Project, j.Key.Number, j.Branch,
		j.Run, j.Shard)
}

// Enqueue stores jobs for any process to take.
func (s *Store) Enqueue(ctx context.Context, jobs ...Job) error {
	if len(jobs) == 0 {
		return nil
	}
	return s.transact(ctx, func(tx *sql.Tx) error { return s.enqueue(ctx, tx, jobs) })
}

func (s *Store) enqueue(ctx context.Context, tx *sql.Tx, jobs []Job) error {
	var fresh []river.InsertManyParams
	// Taking rows in one order keeps two transactions from waiting for each other.
	byIdentity := func(a, b Job) int { return strings.Compare(a.identity(), b.identity()) }
	for _, job := range slices.SortedFunc(slices.Values(jobs), byIdentity) {
		priority := max(job.Priority, 1)
		added, err := changed(ctx, tx, `INSERT INTO waiting (key, priority, since) VALUES ($1, $2, $3)
			ON CONFLICT (key) DO UPDATE SET priority = $2, since = $3
			WHERE waiting.priority > $2 OR waiting.since < $4`,
			job.identity(), priority, now(), ago(maxWaiting))
		if err != nil {
			return err
		}
		if added {
			options := &river.InsertOpts{Queue: job.Queue, Priority: priority, MaxAttempts: MaxAttempts}
			fresh = append(fresh, river.InsertManyParams{Args: job, InsertOpts: options})
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	_, err := s.queue.InsertManyTx(ctx, tx, fresh)
	return err
}

// Backlog counts the jobs that have yet to start.
func (s *Store) Backlog(ctx context.Context) (count int, err error) {
	err = s.db.QueryRowContext(ctx,
		"SELECT count(*) FROM river_job WHERE state IN ('available', 'retryable', 'scheduled')").Scan(&count)
	return count, err
}
