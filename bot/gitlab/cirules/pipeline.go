package cirules

import (
	"fmt"
	"maps"
	"strings"
)

// A Pipeline stands for all of one kind.
type Pipeline struct {
	variables map[string]value
	// keywords are those of "only" and "except" that name it.
	keywords []string
}

const sourceBranch = "any-topic"

func everyPipeline(source, target string) map[string]value {
	return map[string]value{
		"CI": text("true"), "GITLAB_CI": text("true"), "CI_PIPELINE_SOURCE": text(source),
		"CI_DEFAULT_BRANCH": text(target), "CI_COMMIT_REF_NAME": text(sourceBranch),
		"CI_COMMIT_REF_SLUG": text(sourceBranch), "CI_COMMIT_REF_PROTECTED": text("false"),
		"CI_OPEN_MERGE_REQUESTS": text("group/project!1"), "CI_COMMIT_TAG": null, "CI_COMMIT_BRANCH": null,
		"CI_PIPELINE_TRIGGERED": null, "CI_EXTERNAL_PULL_REQUEST_IID": null,
	}
}

// MergeRequest returns the merge request pipeline of an everyday change to the default branch.
func MergeRequest(target string) Pipeline {
	variables := everyPipeline("merge_request_event", target)
	maps.Copy(variables, map[string]value{
		"CI_MERGE_REQUEST_ID": text("1"), "CI_MERGE_REQUEST_IID": text("1"),
		"CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": text(sourceBranch), "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": text(target),
	})
	return Pipeline{variables, []string{"merge_requests"}}
}

// Branch returns the pipeline of a push to that change's branch.
func Branch(target string) Pipeline {
	variables := everyPipeline("push", target)
	variables["CI_COMMIT_BRANCH"] = text(sourceBranch)
	return Pipeline{variables, []string{"branches", "pushes"}}
}

// ProtectedBranch returns the pipeline of a push to a protected branch that has no merge request yet.
func ProtectedBranch(name, defaultBranch string) Pipeline {
	p := Branch(defaultBranch)
	maps.Copy(p.variables, map[string]value{
		"CI_COMMIT_BRANCH": text(name), "CI_COMMIT_REF_NAME": text(name), "CI_COMMIT_REF_SLUG": unknown,
		"CI_COMMIT_REF_PROTECTED": text("true"), "CI_OPEN_MERGE_REQUESTS": null,
	})
	return p
}

func (p Pipeline) forMergeRequest() bool { return p.variables["CI_COMMIT_BRANCH"] == null }

// with adds the variables that a configuration or a job defines.
func (p Pipeline) with(defined any) Pipeline {
	p.variables = maps.Clone(p.variables)
	for name, given := range mapping(defined) {
		if described := mapping(given); described != nil {
			given = described["value"]
		}
		p.variables[name] = text(fmt.Sprint(given))
	}
	return p
}

// lookUp takes a variable that is neither GitLab's nor the configuration's for not set.
func (p Pipeline) lookUp(name string) value {
	if known, has := p.variables[name]; has {
		return known
	}
	predefined := strings.HasPrefix(name, "CI_") || strings.HasPrefix(name, "GITLAB_")
	if !predefined || strings.HasPrefix(name, "CI_MERGE_REQUEST_") && !p.forMergeRequest() {
		return null
	}
	return unknown
}
