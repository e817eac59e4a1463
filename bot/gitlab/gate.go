package gitlab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	api "gitlab.com/gitlab-org/api/client-go/v3"

	"fleetdiff/bot/forge"
)

// gate makes the outcome block the merge, or stop blocking it, by every means that the project has.
// None waits for another to succeed.
func (r *request) gate(ctx context.Context, outcome forge.Outcome, memo *state) error {
	memo.noteHead(r.SHA)
	statusErr := r.gateByPipeline(ctx, outcome, memo)
	return errors.Join(
		statusErr,
		r.blockByThread(ctx, !outcome.Passes(), r.fork() || memo.StatusRefused),
		r.approve(ctx, outcome.Passes(), memo),
		r.answerStatusChecks(ctx, outcome, memo),
		memo.save(ctx),
	)
}

func (r *request) gateByPipeline(ctx context.Context, outcome forge.Outcome, memo *state) error {
	pipeline, err := r.headPipeline(ctx)
	if err != nil {
		return err
	}
	at := location{commit: commit{r.SourceProjectID, r.SHA}, ref: r.SourceBranch}
	if pipeline != nil {
		at = r.locationOf(pipeline)
	} else if may, err := r.mayCreatePipeline(ctx, outcome, memo); !may {
		// Without a pipeline, "Pipelines must succeed" blocks by itself.
		return errors.Join(err, r.endOnOtherCommits(ctx, memo, at.commit))
	}
	jobs, err := r.statuses(ctx, at.commit)
	if err == nil {
		err = r.showVerdict(ctx, outcome, memo, pipeline, at, jobs)
	}
	refused := denied(err) || statusOf(err) == http.StatusUnprocessableEntity // the pipeline has too many jobs
	if refused || err == nil {
		memo.StatusRefused = refused
	}
	if refused {
		err = r.statusRefused(ctx, outcome, memo, pipeline, err)
	}
	return errors.Join(err, r.restartWaitJob(ctx, outcome, memo, pipeline, jobs))
}

// showVerdict posts the outcome's status, or what must stand for it in this pipeline, which may be nil.
func (r *request) showVerdict(
	ctx context.Context, outcome forge.Outcome, memo *state, pipeline *api.Pipeline, at location, jobs []*job,
) error {
	wanted := r.statusFor(outcome)
	var waiting error
	switch {
	case pipeline == nil:
	case pipeline.Source != externalSource:
		wanted = r.keepEmptyPipeline(pipeline, at.jobsIn(jobs), wanted, memo)
	case wanted.state == api.Success:
		wanted, waiting = r.passInExternalPipeline(ctx, pipeline, at.jobsIn(jobs), wanted, memo)
	}
	shown := r.shown(at, jobs)
	blocksAlready := shown.Author.ID == r.self.Load() && (unfinished(shown) || shown.Status == string(api.Failed))
	if wanted == (status{}) || outcome.Stage == forge.Unavailable && blocksAlready {
		return errors.Join(waiting, r.endOnOtherCommits(ctx, memo, at.commit))
	}
	return errors.Join(r.setStatus(ctx, memo, at, jobs, wanted), waiting)
}

// statusRefused returns an error only if another try may succeed. The thread and the summary take the status's place.
func (r *request) statusRefused(
	ctx context.Context, outcome forge.Outcome, memo *state, pipeline *api.Pipeline, refusal error,
) error {
	if !r.fork() {
		r.log.Warn().Err(refusal).Str("project", r.path).Int64("change", r.IID).Msg("GitLab refuses the status")
		if statusOf(refusal) == http.StatusNotFound && (pipeline == nil || !pipeline.Archived) {
			return refusal
		}
		return nil
	}
	// This shows on the commit but cannot block. The source branch's name may mean another branch here.
	at := location{commit: commit{r.TargetProjectID, r.SHA}, ref: fmt.Sprintf("refs/merge-requests/%d/head", r.IID)}
	jobs, err := r.statuses(ctx, at.commit)
	if err != nil {
		return err
	}
	return r.setStatus(ctx, memo, at, jobs, r.statusFor(outcome))
}

// waitForCI returns a request to come back, for as long as CI may still start a pipeline for a new head.
func (r *request) waitForCI(memo *state) error {
	if left := r.settings.PipelineWait - time.Since(memo.Seen); left > 0 {
		return &forge.Later{Wait: min(left, 2*time.Second)}
	}
	return nil
}
