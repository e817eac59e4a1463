package bot

import (
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

const (
	maxHookSize = 25 << 20 // the most that GitLab sends
	// Bodies past the usual size share a fixed amount of memory.
	usualHookSize   = 256 << 10
	largeHookMemory = 4 * maxHookSize
	hooksPerSecond  = 1000
	// Forges give up after 5 or 10 seconds, and switch off a hook that fails often.
	hookTimeout = 4 * time.Second
	// Reports rendered at once; a large one takes tens of megabytes.
	maxRenderings = 4
)

// Routes adds the webhooks, the verdicts and the reports' pages to mux.
func (b *Bot) Routes(mux *http.ServeMux) {
	memory := semaphore.NewWeighted(largeHookMemory)
	for name, source := range b.options.Forges {
		hook := &webhook{
			Bot: b, name: name, source: source, memory: memory,
			limiter: rate.NewLimiter(hooksPerSecond, hooksPerSecond),
		}
		mux.Handle("POST /hooks/"+name, hook)
		mux.Handle("GET /verdicts/"+name, newVerdictRoute(b, name))
	}
	mux.Handle("GET /reports/{id}", &reportPage{Bot: b, renderings: semaphore.NewWeighted(maxRenderings)})
}
