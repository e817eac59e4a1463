package gitlab

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"fleetdiff/bot/forge"
)

// One part in this many of the rate limit is kept for what events call for.
const reserveShare = 5

// A throttle keeps calls back until a time, in Unix nanoseconds: all of them once the
// rate limit is used up, and those of low priority once only the reserve is left.
type throttle struct{ until, reserveUntil atomic.Int64 }

func (t *throttle) observe(header http.Header) {
	number := func(name string) int64 {
		value, _ := strconv.ParseInt(header.Get("RateLimit-"+name), 10, 64)
		return value
	}
	// RateLimit-Limit is scaled to a minute, and the window may be longer.
	remaining := number("Remaining")
	limit := max(number("Limit"), number("Observed")+remaining)
	if header.Get("RateLimit-Remaining") == "" || remaining > limit/reserveShare {
		return
	}
	serverTime, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		serverTime = time.Now()
	}
	wait := min(time.Unix(number("Reset"), 0).Sub(serverTime), time.Hour)
	t.reserveUntil.Store(time.Now().Add(max(wait, time.Second)).UnixNano())
}

func (t *throttle) Wait(ctx context.Context) error {
	if wait := time.Until(time.Unix(0, t.reserveUntil.Load())); wait > 0 && forge.LowPriority(ctx) {
		return &forge.Later{Wait: wait, Cause: errors.New("the rest of GitLab's rate limit is kept for statuses")}
	}
	wait := time.Until(time.Unix(0, t.until.Load()))
	if wait > maxInlineWait {
		return &forge.Later{Wait: wait, Cause: errors.New("GitLab's rate limit is used up")}
	}
	if wait > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
	return ctx.Err()
}
