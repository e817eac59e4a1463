package gitlab

import (
	"context"
	"fmt"
	"slices"

	api "gitlab.com/gitlab-org/api/client-go/v3"

	"fleetdiff/bot/forge"
)

const (
	// The jobs of templates/wait.yml. The second is for a protected branch's own pipeline.
	waitJobName    = "fleetdiff-wait"
	promoteJobName = "fleetdiff-promote"
	// A job that fails although the change passes cannot reach the bot, or waits for another merge request too.
	maxRestarts = 3
)

// restartWaitJob runs the waiting job again if it has failed and the change now passes.
// In a branch pipeline that is older than its merge request, the job is manual, and has yet to run.
func (r *request) restartWaitJob(
	ctx context.Context, outcome forge.Outcome, memo *state, pipeline *api.Pipeline, jobs []*job,
) error {
	// A train has dropped a merge request whose job failed, and makes a new pipeline when it is added again.
	if !outcome.Passes() || pipeline == nil || onTrain(pipeline) {
		return nil
	}
	at := r.locationOf(pipeline)
	i := slices.IndexFunc(jobs, func(one *job) bool {
		stopped := one.Status == string(api.Failed) || one.Status == string(api.Manual)
		return (one.Name == waitJobName || one.Name == promoteJobName) && at.holds(one) && stopped
	})
	if i < 0 {
		memo.RefusedJob = ""
		return nil
	}
	if cause := fmt.Sprint(pipeline.ID, " ", outcome.Key); memo.RestartedFor != cause {
		memo.RestartedFor, memo.Restarts = cause, 0
	}
	if memo.Restarts == maxRestarts {
		return nil
	}
	var err error
	if jobs[i].Status == string(api.Manual) {
		_, _, err = r.api.Jobs.PlayJob(at.Project, jobs[i].ID, nil, api.WithContext(ctx))
	} else {
		_, _, err = r.api.Jobs.RetryJob(at.Project, jobs[i].ID, api.WithContext(ctx))
	}
	if err != nil && !denied(err) {
		return explain("restarting the job "+jobs[i].Name, err)
	}
	memo.Restarts++
	memo.RefusedJob = ""
	if denied(err) {
		memo.RefusedJob = jobs[i].Name
	}
	return nil
}
