package gitlab

import (
	"cmp"
	"context"
	"slices"
	"strings"

	api "gitlab.com/gitlab-org/api/client-go/v3"

	"fleetdiff/bot/forge"
)

// GitLab works out a pipeline's state from its jobs alone, and the bot's status is one of them. This file
// keeps a pass from turning a merge request green that would not have been green without the bot.

// externalSource marks a pipeline that GitLab made for a status that had none to go into.
const externalSource = "external"

func onTrain(pipeline *api.Pipeline) bool {
	return strings.HasPrefix(pipeline.Ref, mergeRequestRefs) && strings.HasSuffix(pipeline.Ref, "/train")
}

// headPipeline returns the pipeline that decides the merge, or nil while GitLab names none or that of an earlier push.
func (r *request) headPipeline(ctx context.Context) (*api.Pipeline, error) {
	pipeline := r.HeadPipeline
	if pipeline == nil || pipeline.SHA == r.SHA {
		return pipeline, nil
	}
	current, err := r.mergesHead(ctx, pipeline)
	if !current {
		return nil, err
	}
	return pipeline, nil
}

// mergesHead stands in for a pipeline's source commit, which the API does not give.
func (r *request) mergesHead(ctx context.Context, pipeline *api.Pipeline) (bool, error) {
	if !strings.HasPrefix(pipeline.Ref, mergeRequestRefs) {
		return false, nil
	}
	if onTrain(pipeline) { // which may squash or rebase, so that its commit does not descend from the head
		versions, err := r.versions(ctx)
		return headAt(versions, pipeline.CreatedAt) == r.SHA, err
	}
	at := r.locationOf(pipeline)
	merge, _, err := r.api.Commits.GetCommit(at.Project, at.SHA, nil, api.WithContext(ctx))
	if err != nil && !denied(err) {
		return false, explain("reading the pipeline's commit", err)
	}
	return err == nil && len(merge.ParentIDs) == 2 && merge.ParentIDs[1] == r.SHA, nil
}

func (r *request) locationOf(pipeline *api.Pipeline) location {
	return location{commit: commit{cmp.Or(pipeline.ProjectID, r.SourceProjectID), pipeline.SHA}, pipeline: pipeline.ID}
}

// mayCreatePipeline is for a head without a pipeline. A status would make one, which would stand in for the
// project's own, and would hide it for good if that is being stored at this moment.
func (r *request) mayCreatePipeline(ctx context.Context, outcome forge.Outcome, memo *state) (bool, error) {
	if err := r.waitForCI(memo); err != nil && outcome.Stage != forge.Unavailable {
		return false, err
	}
	usesCI, err := r.usesCI(ctx)
	return err == nil && !usesCI, err
}

// usesCI also reads the target branch, so that a change cannot do without its tests by deleting the CI file.
func (r *request) usesCI(ctx context.Context) (bool, error) {
	for _, ref := range []string{r.SHA, r.TargetBranch} {
		if found, err := r.hasCIFile(ctx, r.path, ref); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// keepEmptyPipeline returns what to post, if anything, so that a pipeline in which nothing ran keeps its state.
// Such a pipeline has failed, as for an invalid CI file, or was skipped, as for [skip ci] or only manual jobs.
func (r *request) keepEmptyPipeline(pipeline *api.Pipeline, jobs []*job, wanted status, memo *state) status {
	notRun := []string{"created", string(api.Failed), string(api.Canceled), string(api.Skipped)}
	if len(jobs) == 0 && !slices.Contains(notRun, pipeline.Status) {
		memo.Unlisted = pipeline.ID
	}
	if slices.ContainsFunc(jobs, countsWithoutBot) || memo.Unlisted == pipeline.ID {
		return wanted
	}
	untouched := !slices.ContainsFunc(jobs, isBotStatus)
	switch {
	case untouched && (pipeline.Status != string(api.Skipped) || wanted.state == api.Success):
		return status{}
	case pipeline.YamlErrors != "": // a forged status has hidden that
		return status{state: api.Failed, description: "The pipeline's configuration has errors"}
	case wanted.state == api.Success:
		// The pipeline is skipped again, and GitLab's own settings say whether that may merge.
		wanted.state = api.Skipped
	}
	return wanted
}

func countsWithoutBot(one *job) bool {
	ignored := one.Status == string(api.Skipped) || one.Status == string(api.Manual) && one.AllowFailure
	return !isBotStatus(one) && !ignored
}

// passInExternalPipeline returns the pass only if the pipeline hides none of the project's own, and stands in for none.
func (r *request) passInExternalPipeline(
	ctx context.Context, pipeline *api.Pipeline, jobs []*job, pass status, memo *state,
) (status, error) {
	waiting := status{state: api.Pending, description: "Waiting for the project's own pipeline"}
	if err := r.waitForCI(memo); err != nil {
		return waiting, err
	}
	options := &api.ListProjectPipelinesOptions{ListOptions: fullPages, SHA: &r.SHA, Ref: &r.SourceBranch}
	newestFirst, _, err := r.api.Pipelines.ListProjectPipelines(r.locationOf(pipeline).Project, options,
		api.WithContext(ctx))
	if err != nil && !denied(err) {
		return status{}, explain("listing the commit's pipelines", err)
	}
	lacking := status{state: api.Failed, description: "The project's own pipeline has not passed for this commit"}
	for _, other := range newestFirst {
		switch {
		case other.Source == externalSource:
		case other.Status == string(api.Success):
			return pass, nil
		case slices.Contains([]string{string(api.Failed), string(api.Canceled), string(api.Skipped)}, other.Status):
			return lacking, nil
		default:
			return waiting, nil
		}
	}
	if slices.ContainsFunc(jobs, countsWithoutBot) {
		return pass, nil // another system made the pipeline, and GitLab would have gone by that
	}
	switch usesCI, err := r.usesCI(ctx); {
	case err != nil:
		return status{}, err
	case usesCI:
		return lacking, nil
	}
	return pass, nil
}
