package gitlabfake

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"
)

// Fail answers with a status and does nothing. A 429 says to come back in a second.
func Fail(status int) Interceptor {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		if status == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1")
		}
		http.Error(w, http.StatusText(status), status)
	}
}

// DropReply does what was asked, and then cuts the connection.
func DropReply(_ http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// Hang does nothing until the caller gives up.
func Hang(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	_, _ = io.Copy(io.Discard, r.Body) // only then is a closed connection noticed
	<-r.Context().Done()
}

// A Trap applies a fault to the first few calls that have a method and a text in their path.
type Trap struct {
	Method, Path string
	Times        int64
	Fault        Interceptor
	seen         atomic.Int64
}

// Sprung reports whether the trap has caught all of its calls.
func (t *Trap) Sprung() bool { return t.seen.Load() >= t.Times }

// SetTraps replaces the interceptor with traps.
func (s *Server) SetTraps(traps ...*Trap) {
	s.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		for _, trap := range traps {
			if r.Method == trap.Method && strings.Contains(r.URL.Path, trap.Path) && trap.seen.Add(1) <= trap.Times {
				trap.Fault(w, r, next)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

// A Quota is GitLab's rate limit on the API, for a window that ends at Reset.
type Quota struct {
	Limit int64
	Reset time.Time
	Used  atomic.Int64
}

// Enforce is an Interceptor.
func (q *Quota) Enforce(w http.ResponseWriter, r *http.Request, next http.Handler) {
	if !strings.HasPrefix(r.URL.Path, "/api/") {
		next.ServeHTTP(w, r)
		return
	}
	left := q.Limit - q.Used.Add(1)
	w.Header().Set("RateLimit-Limit", fmt.Sprint(q.Limit))
	w.Header().Set("RateLimit-Remaining", fmt.Sprint(max(left, 0)))
	w.Header().Set("RateLimit-Reset", fmt.Sprint(q.Reset.Unix()))
	if left >= 0 {
		next.ServeHTTP(w, r)
		return
	}
	w.Header().Set("Retry-After", fmt.Sprint(int(time.Until(q.Reset).Seconds())))
	http.Error(w, "Retry later", http.StatusTooManyRequests)
}
