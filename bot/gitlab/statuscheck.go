package gitlab

import (
	"context"
	"errors"
	"net/http"
	"strings"

	api "gitlab.com/gitlab-org/api/client-go/v3"

	"fleetdiff/bot/forge"
)

const statusCheckName = "fleetdiff"

// ownsCheck must not be true of another service's check, which the bot would then pass in its place.
func (c *Client) ownsCheck(name, address string) bool {
	public := c.settings.PublicURL
	return strings.EqualFold(strings.TrimSpace(name), statusCheckName) || public != "" && address == public+hookRoute
}

// statusChecks returns the bot's external status checks on a merge request, or false if the licence has none.
func (c *Client) statusChecks(ctx context.Context, path string, iid int64) ([]*api.MergeStatusCheck, bool, error) {
	options := &api.ListProjectMergeRequestExternalStatusChecksOptions{ListOptions: fullPages}
	checks, err := everyPage(ctx, func(with ...api.RequestOptionFunc) ([]*api.MergeStatusCheck, *api.Response, error) {
		return c.api.ExternalStatusChecks.ListProjectMergeRequestExternalStatusChecks(path, iid, options, with...)
	})
	if denied(err) || statusOf(err) == http.StatusUnauthorized {
		return nil, false, nil
	}
	var own []*api.MergeStatusCheck
	for _, check := range checks {
		if c.ownsCheck(check.Name, check.ExternalURL) {
			own = append(own, check)
		}
	}
	return own, true, explain("reading the status checks", err)
}

// answerStatusChecks makes the bot's external status checks show the outcome.
func (r *request) answerStatusChecks(ctx context.Context, outcome forge.Outcome, memo *state) error {
	if !memo.HasStatusCheck && r.lacks(externalChecks) {
		return nil
	}
	checks, licensed, err := r.statusChecks(ctx, r.path, r.IID)
	if !licensed {
		r.noteLack(externalChecks)
	}
	memo.HasStatusCheck = memo.HasStatusCheck || len(checks) > 0
	wanted := "failed"
	if outcome.Passes() {
		wanted = "passed"
	} else if outcome.Stage == forge.Running {
		wanted = "pending"
	}
	errs := []error{err}
	for _, check := range checks {
		// GitLab turns pending into failed after two minutes, and still takes a later pass.
		if check.Status == wanted || check.Status == "failed" && wanted == "pending" {
			continue
		}
		options := &api.SetProjectMergeRequestExternalStatusCheckStatusOptions{
			SHA: &r.SHA, ExternalStatusCheckID: &check.ID, Status: &wanted,
		}
		_, err := r.api.ExternalStatusChecks.SetProjectMergeRequestExternalStatusCheckStatus(r.path, r.IID, options,
			api.WithContext(ctx))
		if statusOf(err) != http.StatusConflict { // the head has moved
			errs = append(errs, explain("answering the status check", err))
		}
	}
	return errors.Join(errs...)
}
