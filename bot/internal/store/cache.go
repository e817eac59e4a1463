package store

import (
	"context"
	"time"

	"fleetdiff/internal/cache"
	"fleetdiff/internal/digest"
)

const cacheTimeout = 30 * time.Second

// A Cache keeps evaluations in the database, for machines that share no folder. Any failure is a miss.
type Cache struct{ store *Store }

// Cache returns the database's cache.
func (s *Store) Cache() Cache { return Cache{s} }

// Get returns what was last put under key.
func (c Cache) Get(key string) ([]byte, bool) {
	ctx, cancel := context.WithTimeout(context.Background(), cacheTimeout)
	defer cancel()
	var sealed []byte
	var used int64
	if c.store.db.QueryRowContext(ctx, "SELECT data, used FROM cache WHERE key = $1", digest.Of(key)).
		Scan(&sealed, &used) != nil {
		return nil, false
	}
	if used < ago(time.Hour) { // Trim needs no finer order, and most reads then write nothing
		_, _ = c.store.db.ExecContext(ctx, "UPDATE cache SET used = $2 WHERE key = $1", digest.Of(key), now())
	}
	return cache.Unseal(key, sealed)
}

// Put stores data under key, if it can.
func (c Cache) Put(key string, data []byte) {
	ctx, cancel := context.WithTimeout(context.Background(), cacheTimeout)
	defer cancel()
	_, _ = c.store.db.ExecContext(ctx, `INSERT INTO cache (key, used, size, data) VALUES ($1, $2, $3, $4)
		ON CONFLICT (key) DO UPDATE SET used = $2, size = $3, data = $4`, digest.Of(key), now(), len(data),
		cache.Seal(key, data))
}

// Trim removes the least recently used entries until at most limit bytes are left.
func (c Cache) Trim(limit int64) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*cacheTimeout)
	defer cancel()
	_, _ = c.store.db.ExecContext(ctx, `DELETE FROM cache WHERE key IN (SELECT key FROM
		(SELECT key, sum(size) OVER (ORDER BY used DESC, key) AS total FROM cache) AS ranked WHERE total > $1)`, limit)
}
