// Package ci does what a run inside a CI job needs beyond a diff: it learns the
// change from the job's variables, completes the job's clone, and publishes.
package ci

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"fleetdiff/bot/forge"
	"fleetdiff/bot/gitlab"
)

// System is a kind of CI.
type System string

// The systems whose variables are understood.
const (
	GitLab  System = "GitLab CI"
	Jenkins System = "Jenkins"
	Zuul    System = "Zuul"
)

// A Pipeline is what a job's variables say of its change.
type Pipeline struct {
	System System
	// ID has no Number in a branch pipeline without one open merge request.
	forge.ID
	// Target is the branch that the change merges into, and Source what people call the change.
	Target, Source string
	// Head names the change's commit.
	Head        string
	Description string
	FileURL     string
	// Notes are for the report. RoutineNotes are those that every such pipeline has.
	Notes, RoutineNotes []string

	env func(string) string
	// base, if set, is the commit that the pipeline has merged the change into.
	base string
	// mergeBase is that of forge.Change.
	mergeBase string
	// headRef is what to fetch Head by, if its id will not do.
	headRef string
	// upstream is set if origin is a fork.
	upstream *forge.Repository
	// train is the merge of the change into those ahead of it on a merge train.
	train string
}

// Detect reads a job's variables.
func Detect(env func(string) string) (*Pipeline, error) {
	var p *Pipeline
	var err error
	switch {
	case env("CI_MERGE_REQUEST_IID") != "":
		p, err = mergeRequestPipeline(env)
	case env("GERRIT_CHANGE_NUMBER") != "":
		p, err = jenkinsJob(env)
	case env("ZUUL_CHANGE") != "":
		p, err = zuulJob(env)
	case env("GITLAB_CI") != "":
		p, err = branchPipeline(env)
	default:
		err = errors.New(`no change is named by the variables of GitLab CI, Jenkins Gerrit Trigger or Zuul; ` +
			`elsewhere, use "fleetdiff diff --base REV --head REV"`)
	}
	if err != nil {
		return nil, err
	}
	p.env = env
	return p, nil
}

// named starts a Pipeline from the variables that hold its project, number and target.
func named(system System, env func(string) string, project, number, target string) (*Pipeline, error) {
	p := &Pipeline{System: system, ID: forge.ID{Project: env(project)}, Target: env(target)}
	var err error
	if p.Number, err = strconv.Atoi(env(number)); err != nil {
		return nil, fmt.Errorf("%s is %q, which is not a number", number, env(number))
	}
	if p.Target == "" {
		return nil, fmt.Errorf("%s is set, but %s is not", number, target)
	}
	return p, nil
}

func mergeRequestPipeline(env func(string) string) (*Pipeline, error) {
	p, err := named(GitLab, env, "CI_MERGE_REQUEST_PROJECT_PATH", "CI_MERGE_REQUEST_IID",
		"CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
	if err != nil {
		return nil, err
	}
	p.Project = cmp.Or(p.Project, env("CI_PROJECT_PATH"))
	p.Source, p.Description = env("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME"), env("CI_MERGE_REQUEST_DESCRIPTION")
	// With merged results, the two are set and CI_COMMIT_SHA is their merge.
	p.Head = cmp.Or(env("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"), env("CI_COMMIT_SHA"), "HEAD")
	p.base = env("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")
	if env("CI_MERGE_REQUEST_EVENT_TYPE") == "merge_train" {
		p.train = env("CI_COMMIT_SHA")
	}
	if env("CI_MERGE_REQUEST_DESCRIPTION_IS_TRUNCATED") == "true" {
		p.Notes = append(p.Notes, truncatedNote)
	}
	projectURL := env("CI_MERGE_REQUEST_PROJECT_URL")
	p.FileURL = gitlab.FileURL(cmp.Or(projectURL, env("CI_PROJECT_URL")))
	target, here := env("CI_MERGE_REQUEST_PROJECT_ID"), env("CI_PROJECT_ID")
	if projectURL != "" && target != "" && target != here {
		p.upstream = &forge.Repository{URL: projectURL + ".git", User: "gitlab-ci-token", Password: env("CI_JOB_TOKEN")}
	}
	return p, nil
}

const (
	truncatedNote = "GitLab gave the job only the start of the description, " +
		"so a `Hosts:` line further down was not read."
	assumedNote = "A branch pipeline does not know its merge request's target, " +
		"so the default branch was taken for it."
)

func branchPipeline(env func(string) string) (*Pipeline, error) {
	p := &Pipeline{System: GitLab, ID: forge.ID{Project: env("CI_PROJECT_PATH")}, RoutineNotes: []string{assumedNote},
		Target: env("CI_DEFAULT_BRANCH"), Source: cmp.Or(env("CI_COMMIT_BRANCH"), env("CI_COMMIT_REF_NAME")),
		Head: cmp.Or(env("CI_COMMIT_SHA"), "HEAD"), FileURL: gitlab.FileURL(env("CI_PROJECT_URL"))}
	if p.Target == "" || p.Source == p.Target || env("CI_COMMIT_TAG") != "" {
		return nil, errors.New(`this pipeline is not for a change; ` +
			`give the job the rule 'if: $CI_PIPELINE_SOURCE == "merge_request_event"'`)
	}
	if number, ok := strings.CutPrefix(env("CI_OPEN_MERGE_REQUESTS"), p.Project+"!"); ok {
		// A list of several is no number, and none of them is commented on.
		p.Number, _ = strconv.Atoi(number)
	}
	return p, nil
}

func jenkinsJob(env func(string) string) (*Pipeline, error) {
	p, err := named(Jenkins, env, "GERRIT_PROJECT", "GERRIT_CHANGE_NUMBER", "GERRIT_BRANCH")
	if err != nil {
		return nil, err
	}
	// HEAD is no stand-in: a job that checks out the branch would show no change.
	p.Head, p.headRef = env("GERRIT_PATCHSET_REVISION"), env("GERRIT_REFSPEC")
	if p.Head == "" {
		return nil, errors.New("GERRIT_CHANGE_NUMBER is set, but GERRIT_PATCHSET_REVISION is not")
	}
	p.Source = strings.TrimSpace("patch set " + env("GERRIT_PATCHSET_NUMBER"))
	return p, nil
}

func zuulJob(env func(string) string) (*Pipeline, error) {
	p, err := named(Zuul, env, "ZUUL_PROJECT", "ZUUL_CHANGE", "ZUUL_BRANCH")
	if err != nil {
		return nil, err
	}
	p.Head, p.Source = cmp.Or(env("ZUUL_COMMIT"), "HEAD"), strings.TrimSpace("patch set "+env("ZUUL_PATCHSET"))
	if env("ZUUL_URL") == "" {
		// From Zuul 3, origin cannot be fetched from, and its branches hold the state just before this change.
		p.base = "refs/remotes/origin/" + p.Target
	}
	return p, nil
}

// ArtifactURL returns where a file that the job keeps will be found, or "".
func (p *Pipeline) ArtifactURL(file string) string {
	job, root, route := p.env("CI_JOB_URL"), p.env("CI_PROJECT_DIR"), "/artifacts/file/"
	if p.System != GitLab {
		job, root, route = p.env("BUILD_URL"), p.env("WORKSPACE"), "/artifact/"
	}
	absolute, _ := filepath.Abs(file)
	relative, err := filepath.Rel(root, absolute)
	if job == "" || err != nil || !filepath.IsLocal(relative) {
		return ""
	}
	return strings.TrimSuffix(job, "/") + route + (&url.URL{Path: filepath.ToSlash(relative)}).EscapedPath()
}
