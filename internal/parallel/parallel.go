// Package parallel spreads work over a few goroutines.
package parallel

import (
	"sync"
	"sync/atomic"
)

// Times calls do for each number below n, starting them in order, and returns once all have ended.
func Times(workers, n int, do func(int)) {
	var next atomic.Int64
	var running sync.WaitGroup
	for range min(workers, n) {
		running.Go(func() {
			for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
				do(int(i))
			}
		})
	}
	running.Wait()
}

// Each is Times for the items of a list.
func Each[T any](workers int, items []T, do func(T)) {
	Times(workers, len(items), func(i int) { do(items[i]) })
}
