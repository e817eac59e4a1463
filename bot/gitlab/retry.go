package gitlab

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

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
	}
	c.throttle.observe(response.Header)
	switch {
	case response.StatusCode == http.StatusNotFound && !fromGitLab(response):
		_ = response.Body.Close()
		return false, errForeignNotFound
	case response.StatusCode == http.StatusTooManyRequests:
		wait := forge.RetryAfter(response)
		if response.Request.Method == http.MethodGet { // a refused POST may only have hit the limit on notes
			c.throttle.until.Store(time.Now().Add(wait).UnixNano())
		}
		return wait <= maxInlineWait, nil
	}
	// A status is refused with 409 while another is being written. For an approval, it means that the head has moved.
	return response.StatusCode == http.StatusConflict && strings.Contains(response.Request.URL.Path, "/statuses/") ||
		response.StatusCode >= 500 && response.Request.Method != http.MethodPost, nil
}

func backoff(_, _ time.Duration, attempt int, response *http.Response) time.Duration {
	if response != nil && response.StatusCode == http.StatusTooManyRequests {
		return forge.RetryAfter(response)
	}
	return 50 * time.Millisecond << attempt
}

var errForeignNotFound = errors.New("the answer is a 404 that is not GitLab's own; " +
	"GitLab may be restarting behind its proxy, or FLEETDIFF_GITLAB_URL is wrong")

// fromGitLab tells GitLab's word that something does not exist from a proxy's, which says nothing about it.
func fromGitLab(response *http.Response) bool {
	var body struct {
		Message jsontext.Value `json:"message"`
		Error   jsontext.Value `json:"error"`
	}
	err := json.UnmarshalRead(io.LimitReader(response.Body, 64<<10), &body)
	return err == nil && len(body.Message)+len(body.Error) > 0
}
