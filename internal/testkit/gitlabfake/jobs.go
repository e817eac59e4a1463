package gitlabfake

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// A Job is one of the project's CI file. Both functions get GitLab's predefined variables.
type Job struct {
	Name string
	// When stands for the job's rules, and returns "on_success", "manual" or "never". If nil, the job always runs.
	When func(variables map[string]string) string
	// Run is the runner, and is called in a goroutine of its own.
	Run func(variables map[string]string) (passed bool)
}

// variables are worked out anew for each attempt at a job, as in GitLab.
func (p *pipeline) variables() map[string]string {
	all := map[string]string{
		"GITLAB_CI": "true", "CI_PIPELINE_SOURCE": p.source, "CI_PROJECT_PATH": p.project.Path,
		"CI_COMMIT_SHA": p.sha, "CI_DEFAULT_BRANCH": "main",
		"CI_COMMIT_REF_PROTECTED": strconv.FormatBool(p.project.protects(p.ref)),
	}
	if mr := p.of; mr != nil {
		all["CI_MERGE_REQUEST_IID"], all["CI_MERGE_REQUEST_PROJECT_PATH"] = strconv.Itoa(mr.IID), mr.Project.Path
		all["CI_MERGE_REQUEST_TARGET_BRANCH_NAME"] = mr.target
		if p.sha != p.head {
			all["CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"] = p.head
		}
		return all
	}
	var open []string
	for _, project := range p.project.server.projects {
		for _, mr := range project.requests {
			if mr.from == p.project && mr.source == p.ref && mr.state == "opened" {
				open = append(open, fmt.Sprintf("%s!%d", project.Path, mr.IID))
			}
		}
	}
	all["CI_COMMIT_BRANCH"], all["CI_OPEN_MERGE_REQUESTS"] = p.ref, strings.Join(open, ",")
	return all
}

func (p *pipeline) startJobs(mr *MergeRequest) {
	for _, job := range mr.Project.Jobs {
		when := "on_success"
		if job.When != nil {
			when = job.When(p.variables())
		}
		if when == "never" {
			continue
		}
		build := &Status{Name: job.Name, State: "manual", Author: mr.author, build: true}
		p.add(build)
		if when != "manual" {
			p.run(build, job)
		}
	}
}

func (p *pipeline) run(build *Status, job Job) {
	s, variables := p.project.server, p.variables()
	build.State = "running"
	s.runners.Go(func() {
		passed := job.Run(variables)
		defer s.lock()()
		build.State = map[bool]string{true: "success", false: "failed"}[passed]
		p.process()
	})
}

// restart plays a manual job, or retries a finished one.
func (p *pipeline) restart(by User, build *Status) *Status {
	if build.State != "manual" {
		build = &Status{Name: build.Name, Author: by, build: true}
		p.add(build)
	}
	jobs := p.project.Jobs
	p.run(build, jobs[slices.IndexFunc(jobs, func(job Job) bool { return job.Name == build.Name })])
	p.process()
	return build
}

// RetryJob is somebody who may do so pressing Retry or Run on a job of the pipeline that counts.
func (mr *MergeRequest) RetryJob(name string) {
	defer mr.Project.server.lock()()
	head, _ := mr.headPipeline()
	for _, job := range head.latest() {
		if job.Name == name {
			head.restart(mr.author, job)
		}
	}
}

func (s *Server) jobRoutes() {
	s.Handle("POST /projects/{id}/jobs/{job}/{action}", func(c *Call) (int, any) {
		for _, p := range s.pipelines {
			i := slices.IndexFunc(p.jobs, func(job *Status) bool { return job.ID == c.number("job") && job.build })
			if i < 0 || p.project != c.Project {
				continue
			}
			job, plays := p.jobs[i], c.PathValue("action") == "play"
			switch {
			case p.project.fork || !p.project.mayUpdate(s.self, p.ref) || p.archived:
				return http.StatusForbidden, forbidden
			case plays && job.State != "manual":
				return http.StatusBadRequest, message("400 Bad request - Unplayable Job")
			case !plays && (job.retried || job.unfinished() || job.State == "manual"):
				return http.StatusForbidden, message("403 Forbidden - Job is not retryable")
			}
			return http.StatusCreated, Object{"id": p.restart(s.self, job).ID}
		}
		return http.StatusNotFound, message("404 Not found")
	})
}
