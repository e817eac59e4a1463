// Package memo remembers results, and works each out once however many ask at a time.
package memo

import (
	"context"
	"sync"
)

// A Map remembers a result for each key. The zero value is ready to use.
type Map[K comparable, V any] struct {
	// Limit, if set, makes it forget what was not among the last Limit keys, or at most twice as many.
	Limit int

	mu            sync.Mutex
	recent, older map[K]func() V
}

// Get returns the result for key, from work if there is none.
func (m *Map[K, V]) Get(key K, work func() V) V {
	m.mu.Lock()
	result := m.recent[key]
	if result == nil {
		if result = m.older[key]; result == nil {
			result = sync.OnceValue(work)
		}
		if m.recent == nil || len(m.recent) == m.Limit {
			m.older, m.recent = m.recent, map[K]func() V{}
		}
		m.recent[key] = result
	}
	m.mu.Unlock()
	return result()
}

// Once keeps the outcome of its first call. Unlike sync.OnceValues it takes the
// work with the call, so that the work can use that caller's context.
type Once[T any] struct {
	once  sync.Once
	value T
	err   error
}

// Get returns the outcome, from work if there is none.
func (o *Once[T]) Get(work func() (T, error)) (T, error) {
	o.once.Do(func() { o.value, o.err = work() })
	return o.value, o.err
}

// Settle returns the value for cleaning up. If there is none yet, there never will be.
func (o *Once[T]) Settle() T {
	value, _ := o.Get(func() (none T, _ error) { return none, context.Canceled })
	return value
}
