package gitlab

import (
	"context"
	"path"

	api "gitlab.com/gitlab-org/api/client-go/v3"

	"fleetdiff/bot/forge"
)

const (
	tick            = "tick %q under Settings > Merge requests > Merge checks"
	pipelinesBox    = "Pipelines must succeed"
	skippedBox      = "Skipped pipelines are considered successful"
	threadsBox      = "All threads must be resolved"
	statusChecksBox = "Status checks must succeed"
)

// An audit finds out whether a project's settings keep a change from merging, with the bot up and with it down.
type audit struct {
	*Client
	project  *projectInfo
	branch   string
	level    api.AccessLevelValue // the bot's
	checks   mergeChecks
	findings []forge.Finding
}

// mergeChecks are the settings that a group can make for all its projects, whose own fields then do not show them.
type mergeChecks struct {
	Pipelines bool `json:"only_allow_merge_if_pipeline_succeeds"`
	Skipped   bool `json:"allow_merge_on_skipped_pipeline"`
	Threads   bool `json:"only_allow_merge_if_all_discussions_are_resolved"`
}

func (a *audit) path() string { return a.project.PathWithNamespace }

func (a *audit) add(finding forge.Finding) { a.findings = append(a.findings, finding.OfGate()) }

// note adds a finding that does not bear on whether a blocked change can merge.
func (a *audit) note(finding forge.Finding) { a.findings = append(a.findings, finding) }

func (a *audit) run(ctx context.Context) error {
	a.readMergeChecks(ctx)
	byRule, err := a.approvalRule(ctx)
	if err != nil {
		return err
	}
	byCheck, err := a.statusCheck(ctx)
	if err != nil {
		return err
	}
	if a.project.MergeTrainsEnabled {
		a.note(forge.Found(forge.Doubtful,
			"on a merge train, a change is judged against its target branch, without the changes ahead of it"))
	}
	if byRule || byCheck { // which hold for every kind of pipeline, and without one
		return nil
	}
	a.pipelineMustPass()
	a.forks()
	return a.closedWhileDown(ctx)
}

func (a *audit) readMergeChecks(ctx context.Context) {
	own := a.project
	a.checks = mergeChecks{
		Pipelines: own.OnlyAllowMergeIfPipelineSucceeds, Skipped: own.AllowMergeOnSkippedPipeline,
		Threads: own.OnlyAllowMergeIfAllDiscussionsAreResolved,
	}
	for group := path.Dir(a.path()); group != "."; group = path.Dir(group) {
		var inherited mergeChecks
		_ = a.get(ctx, "groups/"+api.PathEscape(group), &inherited) // it may be a user's, or hidden from the bot
		a.checks.Pipelines = a.checks.Pipelines || inherited.Pipelines
		a.checks.Skipped = a.checks.Skipped || inherited.Skipped
		a.checks.Threads = a.checks.Threads || inherited.Threads
	}
}

func (a *audit) pipelineMustPass() {
	switch {
	case a.project.BuildsAccessLevel == api.DisabledAccessControl:
		a.add(forge.Found(forge.Bad, "CI/CD is switched off, so there is no pipeline for a status to fail").
			Mended("switch on CI/CD under Settings > General > Visibility, and "+tick, pipelinesBox))
	case !a.checks.Pipelines:
		a.add(forge.Found(forge.Bad, "a failed status shows, but does not block").
			Mended(tick+";\nif a group has ticked it, let the bot read that group", pipelinesBox))
	case a.checks.Skipped:
		a.add(forge.Found(forge.Bad, "a commit with [skip ci] can merge while the bot is down").
			Mended("un"+tick, skippedBox))
	default:
		a.add(forge.Found(forge.Good, "%q is on", pipelinesBox))
	}
}

func (a *audit) forks() {
	switch {
	case a.project.ForkingAccessLevel == api.DisabledAccessControl:
	case a.checks.Threads && a.settings.Thread != threadNever:
		a.add(forge.Found(forge.Good, "%q is on, which blocks where a status cannot, as in a fork", threadsBox))
	default:
		a.add(forge.Found(forge.Doubtful, "a status cannot reach a fork's pipeline, and no thread blocks in its place").
			Mended(tick+", and do not set FLEETDIFF_GITLAB_THREAD to never", threadsBox))
	}
}
