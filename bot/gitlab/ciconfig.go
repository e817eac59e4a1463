package gitlab

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	api "gitlab.com/gitlab-org/api/client-go/v3"
	"go.yaml.in/yaml/v3"

	"fleetdiff/bot/forge"
	"fleetdiff/bot/gitlab/cirules"
)

const (
	workflowRules = `workflow:
  rules:
    - if: $CI_MERGE_REQUEST_IID || $CI_COMMIT_TAG || $CI_COMMIT_REF_PROTECTED == "true"`
	useMergeRequestPipelines = "give the waiting job the input `pipelines: merge_request`, " +
		"and move the other jobs to merge request pipelines with:\n" + workflowRules
)

func (a *audit) openWhileDown(why string) {
	const steps = `copy fleetdiff's templates/wait.yml to ci/fleetdiff-wait.yml on %s, and add this to .gitlab-ci.yml:
%s
include:
  - local: ci/fleetdiff-wait.yml
    inputs:
      image: YOUR-REGISTRY/fleetdiff:latest-slim
      bot: %s
Or, with Premium, add an approval rule with the bot as its only approver; docs/gitlab.md has both.`
	address := a.settings.PublicURL
	if address == "" {
		address = "https://THE-BOT"
	}
	a.add(forge.Found(forge.Bad, "a change can merge unchecked while the bot is down, since %s", why).
		Mended(steps, a.branch, workflowRules, address))
}

// closedWhileDown looks for the waiting job in the default branch's CI configuration, with all that it includes.
func (a *audit) closedWhileDown(ctx context.Context) error {
	hasFile, err := a.hasCIFile(ctx, a.path(), a.branch)
	if err != nil {
		return err
	}
	if !hasFile {
		return a.withoutCIFile(ctx)
	}
	content, err := json.Marshal(map[string]any{"include": []any{a.project.ciInclude()}})
	if err != nil {
		return err
	}
	options := &api.ProjectNamespaceLintOptions{Content: new(string(content))}
	linted, _, err := a.api.Validate.ProjectNamespaceLint(a.path(), options, api.WithContext(ctx))
	if err != nil {
		return explain("reading the CI configuration", err)
	}
	var config map[string]any
	if err := yaml.Unmarshal([]byte(linted.MergedYaml), &config); err != nil || !linted.Valid {
		a.add(forge.Found(forge.Bad, "the CI configuration of %s cannot be read: %s", a.branch,
			strings.Join(linted.Errors, "; ")).
			Mended("correct it, and let the bot read the projects that it includes from"))
		return nil
	}
	return a.protectedSources(ctx, config, a.waitJob(config))
}

// waitJob reports whether the job is set up for branch pipelines.
func (a *audit) waitJob(config cirules.Config) (branchPipelines bool) {
	job, found := config[waitJobName].(map[string]any)
	variables, _ := job["variables"].(map[string]any)
	branchPipelines = variables["FLEETDIFF_PIPELINES"] == "branch"
	switch {
	case !found:
		a.openWhileDown("its pipeline has no job " + waitJobName)
	case job["allow_failure"] != nil && job["allow_failure"] != false:
		a.add(forge.Found(forge.Bad, "the job %s may fail without blocking", waitJobName).
			Mended("remove its allow_failure"))
	case branchPipelines:
		a.add(waitJobInBranchPipelines(config, a.branch))
	default:
		a.add(waitJobInMergeRequestPipelines(config, a.branch))
	}
	return branchPipelines
}

const useTemplateRules = "leave the job's rules as the template has them, and add this to .gitlab-ci.yml:\n" +
	workflowRules

func waitJobInBranchPipelines(config cirules.Config, target string) forge.Finding {
	request, branch := cirules.MergeRequest(target), cirules.Branch(target)
	inRequests := func(job string) bool { return config.Counts(job, request) != cirules.No }
	health, text := forge.Doubtful, "while the bot is down its pass also counts for another target branch"
	switch {
	case config.Admits(request) != cirules.No && slices.ContainsFunc(config.Jobs(), inRequests):
		health, text = forge.Bad, "other jobs make merge request pipelines, which decide the merge without it"
	case config.Counts(waitJobName, branch) != cirules.Yes:
		health, text = forge.Bad, "its rules leave it out of some"
	}
	return forge.Found(health, "the job %s is for branch pipelines, and %s", waitJobName, text).
		Mended("%s", useMergeRequestPipelines)
}

func waitJobInMergeRequestPipelines(config cirules.Config, target string) forge.Finding {
	request, branch := cirules.MergeRequest(target), cirules.Branch(target)
	branchesToo := config.Admits(branch) != cirules.No
	leftOut := strings.Join(slices.DeleteFunc(config.Jobs(), func(job string) bool {
		return config.Counts(job, branch) == cirules.No || config.Counts(job, request) != cirules.No
	}), ", ")
	switch admitted := config.Admits(request); {
	case admitted == cirules.No:
		return forge.Found(forge.Bad, "the workflow makes no merge request pipelines, so the job %s never runs",
			waitJobName).Mended(useTemplateRules)
	case config.Counts(waitJobName, request) != cirules.Yes:
		return forge.Found(forge.Bad, "the rules of the job %s let some merge requests pass without it", waitJobName).
			Mended(useTemplateRules)
	case leftOut != "" && branchesToo:
		return forge.Found(forge.Bad, "the job %s makes merge request pipelines, which lack these jobs and merge "+
			"without them: %s", waitJobName, leftOut).
			Mended("let their rules admit merge requests, and add this to .gitlab-ci.yml:\n%s", workflowRules)
	case admitted == cirules.Maybe && branchesToo:
		return forge.Found(forge.Doubtful, "the workflow gives some merge requests only a branch pipeline, "+
			"which lacks the job %s", waitJobName).Mended(useTemplateRules)
	case leftOut != "":
		return forge.Found(forge.Doubtful,
			"these jobs are for branches only, so they test no merge request: %s", leftOut).
			Mended("if they should, add the rule `if: $CI_MERGE_REQUEST_IID` to each")
	}
	return forge.Found(forge.Good, "the job %s keeps the merge blocked while the bot is down", waitJobName)
}

// withoutCIFile finds the merge closed if only the bot makes pipelines, since then there is none while it is down.
func (a *audit) withoutCIFile(ctx context.Context) error {
	latest, _, err := a.api.Pipelines.ListProjectPipelines(a.path(),
		&api.ListProjectPipelinesOptions{ListOptions: api.ListOptions{PerPage: 5}}, api.WithContext(ctx))
	if err != nil && !denied(err) {
		return explain("listing the pipelines", err)
	}
	for _, pipeline := range latest {
		jobs, err := a.statuses(ctx, commit{a.project.ID, pipeline.SHA})
		if err != nil && !denied(err) {
			return err
		}
		if i := slices.IndexFunc(jobs, countsWithoutBot); i >= 0 {
			a.openWhileDown("the job " + jobs[i].Name + " can pass a pipeline by itself")
			return nil
		}
	}
	a.add(forge.Found(forge.Good, "the project has no CI, so there is no pipeline to pass while the bot is down"))
	a.note(forge.Found(forge.Doubtful,
		"without CI, a merge request from a fork or a protected branch can never merge: "+
			"the bot cannot make its pipeline").Mended("if you have those, add the waiting job (docs/gitlab.md), "+
		"or use an approval rule and untick %q", pipelinesBox))
	return nil
}
