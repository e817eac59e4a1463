package gitlab

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"fleetdiff/bot/forge"
)

const (
	maxRetries = 3
	// A longer wait goes back to the queue instead of holding a worker.
	maxInlineWait = 3 * time.Second
)

// shouldRetry never repeats a POST that may have taken effect, as the library's default would.
func (c *Client) shouldRetry(ctx context.Context, response *http.Response, err error) (bool, error) {
	switch {
	case ctx.Err() != nil:
		return false, ctx.Err()
	case err != nil:
		failure, ok := errors.AsType[*url.Error](err)
		return ok && failure.Op != "Post" && !failure.Timeout(), nil
	case response.StatusCode == http.StatusTooManyRequests:
		wait := forge.RetryAfter(response)
		if response.Request.Method == http.MethodGet { // a refused POST may only have hit the limit on notes
			c.throttle.until.Store(time.Now().Add(wait).UnixNano())
		}
		return wait <= maxInlineWait, nil
	}
	return response.StatusCode == http.StatusConflict ||
		response.StatusCode >= 500 && response.Request.Method != http.MethodPost, nil
}

func backoff(_, _ time.Duration, attempt int, response *http.Response) time.Duration {
	if response != nil && response.StatusCode == http.StatusTooManyRequests {
		return forge.RetryAfter(response)
	}
	return 50 * time.Millisecond << attempt
}

// A throttle keeps every call back while GitLab's rate limit lasts.
type throttle struct{ until atomic.Int64 }

func (t *throttle) Wait(ctx context.Context) error {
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
