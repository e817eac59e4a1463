package gitlab

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	api "gitlab.com/gitlab-org/api/client-go/v3"
)

// endOnOtherCommits ends the statuses that the bot left pending on any commit but the current one.
func (r *request) endOnOtherCommits(ctx context.Context, memo *state, current commit) error {
	for _, started := range slices.Clone(memo.Started) {
		if started == current {
			continue
		}
		// A pipeline that may count again, after a reopening or a force-push, must not turn green.
		// One that a newer pipeline of the head has replaced should keep its own result.
		ending := api.Canceled
		if started.SHA == r.SHA && current != (commit{}) {
			ending = api.Skipped
		}
		jobs, err := r.statuses(ctx, started)
		if err == nil {
			err = r.endPending(ctx, jobs, location{commit: started}, ending)
		}
		if err != nil && !denied(err) {
			return err
		}
		memo.forget(started)
	}
	return memo.save(ctx)
}

// endPending ends the bot's pending jobs among a commit's, but for the one at keep.
func (r *request) endPending(ctx context.Context, jobs []*job, keep location, ending api.BuildStateValue) error {
	for _, one := range jobs {
		if one.Name != r.statusName() || !unfinished(one) || keep.holds(one) {
			continue
		}
		at := location{keep.commit, one.PipelineID, one.Ref}
		_, err := r.post(ctx, at, one.Name, status{state: ending, description: "No longer needed"})
		if err != nil && !denied(err) {
			return err
		}
	}
	return nil
}

// retireSiblings keeps the status of a closed merge request from blocking another that shares its pipeline.
func (r *request) retireSiblings(ctx context.Context, at location, jobs []*job) error {
	for _, one := range jobs {
		number, ours := strings.CutPrefix(one.Name, statusPrefix)
		iid, err := strconv.ParseInt(number, 10, 64)
		blocks := one.Status != string(api.Success) && one.Status != string(api.Skipped)
		if !ours || err != nil || iid == r.IID || !blocks || !at.holds(one) || at.Project != r.TargetProjectID {
			continue
		}
		sibling, _, err := r.api.MergeRequests.GetMergeRequest(r.path, iid, nil, api.WithContext(ctx))
		if err != nil && statusOf(err) != http.StatusNotFound {
			return explain("reading a merge request with the same commit", err)
		}
		if err == nil && sibling.State == "opened" {
			continue
		}
		_, err = r.post(ctx, at, one.Name,
			status{state: api.Skipped, description: "That merge request is no longer open"})
		if err != nil {
			return err
		}
	}
	return nil
}
