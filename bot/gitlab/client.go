// Package gitlab connects the bot to GitLab: webhooks come in, and for each
// merge request one comment and a commit status go out. Where the project has them,
// the bot also restarts its waiting job, approves, and answers a status check.
//
// Before each write it reads what is there, so any call may be repeated.
package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	api "gitlab.com/gitlab-org/api/client-go/v3"

	"fleetdiff/bot/forge"
	"fleetdiff/internal/config"
)

// Settings come from the variables that start with FLEETDIFF_GITLAB_.
type Settings struct {
	URL   string `env:"URL"`
	Token string `env:"TOKEN"`
	// WebhookSecret is the hook's secret token, or its signing token (whsec_…).
	WebhookSecret string `env:"WEBHOOK_SECRET"`
	// Thread says when an unresolved thread blocks too: auto, always or never.
	Thread string `env:"THREAD, default=auto"`
	// PipelineWait is how long a pass waits for CI to start, so as not to stand in for it.
	PipelineWait time.Duration `env:"PIPELINE_WAIT, default=10s"`
	// SkipDrafts leaves a draft alone until it is ready or somebody asks.
	SkipDrafts bool `env:"SKIP_DRAFTS"`
	// PublicURL is the bot's own address, from the server's settings.
	PublicURL string
}

// A Client talks to one GitLab server. It is safe for concurrent use.
type Client struct {
	api        *api.Client
	settings   Settings
	base       *url.URL
	signingKey []byte
	log        zerolog.Logger
	throttle   throttle
	self       atomic.Int64 // the bot's user id, once known
	projects   sync.Map     // path to *projectInfo
	lacking    sync.Map     // lack to when it was noted
}

var _ forge.Forge = (*Client)(nil)

// New returns a client. It sends nothing yet.
func New(settings Settings, client *http.Client, log zerolog.Logger) (*Client, error) {
	base, valid := config.WebAddress(strings.TrimSuffix(strings.TrimRight(settings.URL, "/"), "/api/v4"))
	if !valid || base.User != nil {
		return nil, errors.New("FLEETDIFF_GITLAB_URL must look like https://gitlab.example.com")
	}
	if settings.Token == "" {
		return nil, errors.New("FLEETDIFF_GITLAB_TOKEN is not set; it needs the scopes api and read_repository, " +
			"and the role Developer")
	}
	settings.Thread = cmp.Or(settings.Thread, threadAuto)
	if settings.Thread != threadAuto && settings.Thread != threadAlways && settings.Thread != threadNever {
		return nil, fmt.Errorf("FLEETDIFF_GITLAB_THREAD must be auto, always or never, not %q", settings.Thread)
	}
	c := &Client{settings: settings, base: base, log: log}
	var err error
	if c.signingKey, err = signingKey(settings.WebhookSecret); err != nil {
		return nil, err
	}
	c.api, err = api.NewClient(settings.Token, api.WithBaseURL(base.String()), api.WithHTTPClient(client),
		api.WithUserAgent("fleetdiff"), api.WithCustomLimiter(&c.throttle), api.WithCustomRetry(c.shouldRetry),
		api.WithCustomBackoff(backoff), api.WithCustomRetryMax(maxRetries))
	return c, err
}

// statusOf returns the HTTP status behind an error, or 0.
func statusOf(err error) int {
	if errors.Is(err, api.ErrNotFound) {
		return http.StatusNotFound
	}
	if failure, ok := errors.AsType[*api.ErrorResponse](err); ok {
		return failure.StatusCode
	}
	return 0
}

func denied(err error) bool {
	return statusOf(err) == http.StatusForbidden || statusOf(err) == http.StatusNotFound
}

// explain says what was being done, and turns a rate limit into a request to come back.
func explain(doing string, err error) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("%s: %w", doing, err)
	switch failure, _ := errors.AsType[*api.ErrorResponse](err); statusOf(err) {
	case http.StatusTooManyRequests:
		return &forge.Later{Wait: forge.RetryAfter(failure.Response), Cause: err}
	case http.StatusUnauthorized:
		err = fmt.Errorf("%w; FLEETDIFF_GITLAB_TOKEN is wrong or has expired", err)
	}
	if forge.RefusesForGood(statusOf(err)) {
		return forge.Refused(err)
	}
	return err
}

// get is for an entity of which the library lacks a field.
func (c *Client) get(ctx context.Context, path string, into any) error {
	request, err := c.api.NewRequest(http.MethodGet, path, nil, []api.RequestOptionFunc{api.WithContext(ctx)})
	if err != nil {
		return err
	}
	_, err = c.api.Do(request, into)
	return err
}

var fullPages = api.ListOptions{PerPage: 100}

// everyPage follows GitLab's link to the next page, since a short page need not be the last.
func everyPage[T any](
	ctx context.Context, page func(...api.RequestOptionFunc) ([]T, *api.Response, error),
) ([]T, error) {
	return api.ScanAndCollect(func(next api.PaginationOptionFunc) ([]T, *api.Response, error) {
		return page(api.WithContext(ctx), next)
	})
}

func (c *Client) selfID(ctx context.Context) (int64, error) {
	if id := c.self.Load(); id != 0 {
		return id, nil
	}
	user, _, err := c.api.Users.CurrentUser(api.WithContext(ctx))
	if err != nil {
		return 0, explain("asking who the bot is", err)
	}
	c.self.Store(user.ID)
	return user.ID, nil
}
