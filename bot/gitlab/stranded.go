package gitlab

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	api "gitlab.com/gitlab-org/api/client-go/v3"
)

// cancelOnOtherCommits ends the statuses that the bot left pending on any commit but the current one.
func (r *request) cancelOnOtherCommits(ctx context.Context, memo *state, current commit) error {
	for _, started := range slices.Clone(memo.Started) {
		if started == current {
			continue
		}
		jobs, err := r.statuses(ctx, started)
		if err == nil {
			err = r.cancelPending(ctx, jobs, location{commit: started})
		}
		if err != nil && !denied(err) {
			return err
		}
		memo.forget(started)
	}
	return memo.save(ctx)
}

// cancelPending ends the bot's pending jobs among a commit's, but for the one at keep.
func (r *request) cancelPending(ctx context.Context, jobs []*api.CommitStatus, keep location) error {
	for _, job := range jobs {
		if job.Name != r.statusName() || !unfinished(job) || keep.holds(job) {
			continue
		}
		at := location{keep.commit, job.PipelineID, job.Ref}
		_, err := r.post(ctx, at, job.Name,
			status{state: api.Canceled, description: "No longer needed"})
		if err != nil {
			return err
		}
	}
	return nil
}

// retireSiblings keeps the status of a closed merge request from blocking another that shares its pipeline.
func (r *request) retireSiblings(ctx context.Context, at location, jobs []*api.CommitStatus) error {
	for _, job := range jobs {
		number, ours := strings.CutPrefix(job.Name, statusPrefix)
		iid, err := strconv.ParseInt(number, 10, 64)
		blocks := job.Status != string(api.Success) && job.Status != string(api.Skipped)
		if !ours || err != nil || iid == r.IID || !blocks || !at.holds(job) || at.Project != r.TargetProjectID {
			continue
		}
		sibling, _, err := r.api.MergeRequests.GetMergeRequest(r.path, iid, nil, api.WithContext(ctx))
		if err != nil && statusOf(err) != http.StatusNotFound {
			return explain("reading a merge request with the same commit", err)
		}
		if err == nil && sibling.State == "opened" {
			continue
		}
		_, err = r.post(ctx, at, job.Name,
			status{state: api.Skipped, description: "That merge request is no longer open"})
		if err != nil {
			return err
		}
	}
	return nil
}
