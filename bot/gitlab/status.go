package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	api "gitlab.com/gitlab-org/api/client-go/v3"

	"fleetdiff/bot/forge"
	"fleetdiff/reporters"
)

const (
	// Merge requests from one branch share a pipeline, so each has a status of its own name.
	statusPrefix = "fleetdiff !"
	maxField     = 255
)

// A location is where a status goes: a pipeline or, without one, the newest of a ref.
type location struct {
	commit
	pipeline int64
	ref      string
}

// A status is what the bot's job in a pipeline says.
type status struct {
	state            api.BuildStateValue
	description, url string
}

func (r *request) statusName() string { return statusPrefix + strconv.FormatInt(r.IID, 10) }

func statusFor(outcome forge.Outcome) status {
	switch outcome.Stage {
	case forge.Held:
		return status{state: api.Failed, description: "Has not run: a Developer must comment `fleetdiff rerun`"}
	case forge.Running:
		// Not "running", which GitLab refuses to post twice and which shows nothing more.
		return status{state: api.Pending, description: "Finding what the change does"}
	}
	verdict := outcome.Report.Verdict
	wanted := status{state: api.Failed, description: reporters.Headline(outcome.Report)}
	if verdict.AcceptedBy != "" {
		wanted.description = "Accepted by " + verdict.AcceptedBy + ": " + wanted.description
	}
	if runes := []rune(wanted.description); len(runes) > maxField {
		wanted.description = string(runes[:maxField-1]) + "…"
	}
	if verdict.Pass {
		wanted.state = api.Success
	}
	if len(outcome.ReportURL) <= maxField {
		wanted.url = outcome.ReportURL
	}
	return wanted
}

// gate makes the outcome block the merge, or stop blocking it.
func (r *request) gate(ctx context.Context, outcome forge.Outcome, memo *state) error {
	if memo.Head != r.SHA {
		memo.Head, memo.Seen, memo.Unplaced = r.SHA, time.Now(), nil
	}
	pipeline, err := r.headPipeline(ctx)
	if err != nil {
		return err
	}
	at := location{commit: commit{r.SourceProjectID, r.SHA}, ref: r.SourceBranch}
	if pipeline != nil {
		at = location{
			commit: commit{cmp.Or(pipeline.ProjectID, r.SourceProjectID), pipeline.SHA}, pipeline: pipeline.ID,
		}
	}
	wanted := statusFor(outcome)
	// With no CI pipeline yet, a pass would turn the merge request green before CI has started.
	var settling error
	wait := r.settings.PipelineWait - time.Since(memo.Seen)
	if wanted.state == api.Success && wait > 0 && (pipeline == nil || pipeline.Source == "external") {
		wanted, settling = status{state: api.Pending, description: "Waiting for the pipeline"},
			&forge.Later{Wait: min(wait, 2*time.Second)}
	}

	fork := r.SourceProjectID != r.TargetProjectID
	err = r.setStatus(ctx, memo, at, wanted)
	unreachable := denied(err)
	if unreachable && fork {
		// This shows on the commit but cannot block. The source branch's name may mean another branch here.
		err = r.setStatus(ctx, memo, location{commit: commit{r.TargetProjectID, r.SHA},
			ref: fmt.Sprintf("refs/merge-requests/%d/head", r.IID)}, wanted)
	}
	blocks := outcome.Stage != forge.Done || !outcome.Report.Verdict.Pass
	return errors.Join(err, r.blockByThread(ctx, blocks, fork || unreachable), settling)
}

// headPipeline returns the pipeline that decides the merge, or nil while GitLab names none or that of an earlier push.
func (r *request) headPipeline(ctx context.Context) (*api.Pipeline, error) {
	pipeline := r.HeadPipeline
	if pipeline == nil || pipeline.SHA == r.SHA {
		return pipeline, nil
	}
	if !strings.HasPrefix(pipeline.Ref, "refs/merge-requests/") {
		return nil, nil
	}
	// A merged-results pipeline runs on a merge commit, whose second parent is the head.
	merge, _, err := r.api.Commits.GetCommit(cmp.Or(pipeline.ProjectID, r.TargetProjectID), pipeline.SHA, nil,
		api.WithContext(ctx))
	if err != nil && !denied(err) {
		return nil, explain("reading the pipeline's commit", err)
	}
	if err == nil && len(merge.ParentIDs) == 2 && merge.ParentIDs[1] == r.SHA {
		return pipeline, nil
	}
	return nil, nil
}

// statuses returns the latest of each job in each pipeline of a commit, the newest first.
func (r *request) statuses(ctx context.Context, of commit) ([]*api.CommitStatus, error) {
	options := &api.GetCommitStatusesOptions{ListOptions: fullPages}
	all, err := everyPage(ctx, func(with ...api.RequestOptionFunc) ([]*api.CommitStatus, *api.Response, error) {
		return r.api.Commits.GetCommitStatuses(of.Project, of.SHA, options, with...)
	})
	slices.SortFunc(all, func(a, b *api.CommitStatus) int { return cmp.Compare(b.ID, a.ID) })
	return all, explain("reading the commit's statuses", err)
}

func (p location) holds(job *api.CommitStatus) bool {
	if p.pipeline != 0 {
		return job.PipelineID == p.pipeline
	}
	return job.Ref == p.ref
}

func unfinished(job *api.CommitStatus) bool {
	return job.Status == string(api.Pending) || job.Status == string(api.Running)
}

// setStatus also puts the status back if somebody else, as any Developer can, has replaced it.
func (r *request) setStatus(ctx context.Context, memo *state, at location, wanted status) error {
	self, err := r.selfID(ctx)
	if err != nil {
		return err
	}
	jobs, err := r.statuses(ctx, at.commit)
	if err != nil {
		return err
	}
	if wanted.state == api.Pending && !slices.Contains(memo.Started, at.commit) {
		memo.Started = append(memo.Started, at.commit)
	}
	if err := memo.save(ctx); err != nil {
		return err
	}
	shown := &api.CommitStatus{}
	i := slices.IndexFunc(jobs,
		func(job *api.CommitStatus) bool { return job.Name == r.statusName() && at.holds(job) })
	if i >= 0 {
		shown = jobs[i]
	}
	same := wanted == status{api.BuildStateValue(shown.Status), shown.Description, shown.TargetURL}
	if shown.Author.ID != self || !same && (wanted.state != api.Pending || !unfinished(shown)) {
		if shown, err = r.post(ctx, at, r.statusName(), wanted); err != nil {
			return err
		}
	}
	at.pipeline = cmp.Or(at.pipeline, shown.PipelineID)
	if wanted.state == api.Success {
		err = r.retireSiblings(ctx, at, jobs)
	}
	if err := errors.Join(err, r.cancelPending(ctx, jobs, at)); err != nil {
		return err
	}
	if wanted.state != api.Pending {
		memo.forget(at.commit)
	}
	return r.cancelOnOtherCommits(ctx, memo, at.commit)
}

func (r *request) post(ctx context.Context, at location, name string, wanted status) (*api.CommitStatus, error) {
	options := &api.SetCommitStatusOptions{State: wanted.state, Name: &name, Description: &wanted.description}
	if wanted.url != "" {
		options.TargetURL = &wanted.url
	}
	if at.pipeline != 0 {
		options.PipelineID = &at.pipeline // and no ref, which could name another pipeline
	} else {
		options.Ref = &at.ref
	}
	posted, _, err := r.api.Commits.SetCommitStatus(at.Project, at.SHA, options, api.WithContext(ctx))
	if statusOf(err) == http.StatusBadRequest && wanted.state == api.Pending &&
		strings.Contains(err.Error(), "Cannot transition status") {
		return &api.CommitStatus{}, nil // it is pending already
	}
	return posted, explain("setting the commit status", err)
}
