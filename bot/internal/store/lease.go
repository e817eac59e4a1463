package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"time"
)

var errBusy = errors.New("an equal job is running")

// Most jobs are short, so waiting a moment for one beats going back to the queue.
const (
	leaseTries = 12
	leasePause = 3 * time.Millisecond
)

// hold takes the lease on key and renews it until release is called. The
// context ends before anybody else can take the lease over.
func (s *Store) hold(
	ctx context.Context, key string, job int64, lease time.Duration,
) (held context.Context, release func(), err error) {
	holder := rand.Text()
	var asked time.Time
	for try := range leaseTries {
		time.Sleep(time.Duration(try) * leasePause)
		asked = time.Now()
		if err = s.take(ctx, key, job, holder, lease); !errors.Is(err, errBusy) {
			break
		}
	}
	if err != nil {
		return nil, nil, err
	}
	held, cancel := context.WithCancel(ctx)
	safe := func(asked time.Time) time.Duration { return time.Until(asked.Add(lease * 9 / 10)) }
	expiry := time.AfterFunc(safe(asked), cancel)
	go func() {
		defer expiry.Stop()
		for {
			select {
			case <-held.Done():
				return
			case <-time.After(lease / 5):
			}
			asked := time.Now()
			renewed, err := changed(held, s.db,
				"UPDATE leases SET expires = "+s.clock+" + $3 WHERE key = $1 AND holder = $2",
				key, holder, lease.Milliseconds())
			if renewed {
				expiry.Reset(safe(asked))
			} else if err == nil {
				cancel()
			}
		}
	}()
	return held, func() {
		cancel()
		ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), lease)
		defer stop()
		// If this fails, the lease expires.
		_, _ = s.db.ExecContext(ctx, "DELETE FROM leases WHERE key = $1 AND holder = $2", key, holder)
	}, nil
}

func (s *Store) take(ctx context.Context, key string, job int64, holder string, lease time.Duration) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		taken, err := changed(ctx, tx,
			`INSERT INTO leases (key, job, holder, expires) VALUES ($1, $2, $3, `+s.clock+` + $4)
			ON CONFLICT (key) DO UPDATE SET job = $2, holder = $3, expires = excluded.expires
			WHERE leases.expires < `+s.clock,
			key, job, holder, lease.Milliseconds())
		if err != nil {
			return err
		}
		if !taken {
			return errBusy
		}
		_, err = tx.ExecContext(ctx, "DELETE FROM sleeping WHERE key = $1 AND job = $2", key, job)
		if err != nil {
			return err
		}
		// From here on, the job may read too early for a new event.
		_, err = tx.ExecContext(ctx, "DELETE FROM waiting WHERE key = $1", key)
		return err
	})
}
