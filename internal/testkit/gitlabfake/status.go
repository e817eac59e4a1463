package gitlabfake

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Status is one job of a pipeline.
type Status struct {
	ID           int64  `json:"id"`
	Name         string `json:"name"`
	State        string `json:"status"`
	Description  string `json:"description"`
	URL          string `json:"target_url"`
	SHA          string `json:"sha"`
	Ref          string `json:"ref"`
	Pipeline     int64  `json:"pipeline_id"`
	Author       User   `json:"author"`
	AllowFailure bool   `json:"allow_failure"`
	// A build is a job of the CI file. A retried job is hidden by a later write to its name, and keeps its state.
	build, retried bool
}

func (s *Status) unfinished() bool { return s.State == "pending" || s.State == "running" }

// add stores a job, which may be there already, and hides the others of its name.
func (p *pipeline) add(job *Status) {
	if job.ID == 0 {
		job.ID, job.SHA, job.Ref, job.Pipeline = p.project.server.nextID(), p.sha, p.ref, p.id
		p.jobs = append(p.jobs, job)
	}
	for _, other := range p.jobs {
		other.retried = other.retried || other != job && other.Name == job.Name
	}
}

// Status returns the bot's status for the merge request in the pipeline that counts, or the zero Status.
func (mr *MergeRequest) Status() Status { return mr.Job(fmt.Sprintf("fleetdiff !%d", mr.IID)) }

// Job returns a job of the pipeline that counts, or the zero Status.
func (mr *MergeRequest) Job(name string) Status {
	defer mr.Project.server.lock()()
	if head, current := mr.headPipeline(); current {
		for _, job := range head.latest() {
			if job.Name == name {
				return *job
			}
		}
	}
	return Status{}
}

// Statuses returns the bot's latest status of each name in each of the server's pipelines.
func (s *Server) Statuses() (all []Status) {
	defer s.lock()()
	for _, p := range s.pipelines {
		for _, job := range p.latest() {
			if job.Author == s.self && !job.build {
				all = append(all, *job)
			}
		}
	}
	return all
}

// Unfinished returns the bot's statuses that keep a pipeline running.
func (s *Server) Unfinished() []Status {
	return slices.DeleteFunc(s.Statuses(), func(job Status) bool { return !job.unfinished() })
}

type statusRequest struct {
	State, Name, Description, Ref string
	URL                           string `json:"target_url"`
	Pipeline                      int64  `json:"pipeline_id"`
}

// PostStatus posts a status on the head as somebody else, naming the source branch.
func (mr *MergeRequest) PostStatus(by User, name, state string) {
	defer mr.Project.server.lock()()
	mr.from.postStatus(by, mr.head, statusRequest{State: state, Name: name, Ref: mr.source})
}

func (p *Project) findOrCreatePipeline(sha string, request statusRequest) (found *pipeline, missing string) {
	for _, found := range slices.Backward(p.server.pipelines) {
		named := cmp.Or(request.Ref, found.ref) == found.ref && cmp.Or(request.Pipeline, found.id) == found.id
		if found.project == p && found.sha == sha && named && !found.archived {
			return found, ""
		}
	}
	branches, err := p.tryGit("for-each-ref", "--format=%(refname:short)", "--contains", sha, "refs/heads")
	ref, _, _ := strings.Cut(cmp.Or(request.Ref, branches), "\n")
	switch {
	case err != nil:
		return nil, "404 Commit Not Found"
	case request.Pipeline != 0:
		return nil, "404 Pipeline for pipeline_id, sha and ref Not Found"
	case ref == "":
		return nil, "404 References for commit Not Found"
	}
	external := p.newPipeline(sha, ref, "external")
	p.server.pipelines = append(p.server.pipelines, external)
	return external, ""
}

var (
	statusStates = []string{"pending", "running", "success", "failed", "canceled", "skipped"}
	forbidden    = message("403 Forbidden")
)

// postStatus follows app/services/ci/create_commit_status_service.rb.
func (p *Project) postStatus(by User, sha string, request statusRequest) (int, any) {
	switch {
	case p.fork && by == p.server.self:
		return http.StatusForbidden, forbidden
	case !slices.Contains(statusStates, request.State):
		return http.StatusBadRequest, Object{"error": "state does not have a valid value"}
	case max(utf8.RuneCountInString(request.Description), len(request.URL), len(request.Ref)) > 255:
		return http.StatusBadRequest, message("description is too long (maximum is 255 characters)")
	}
	in, missing := p.findOrCreatePipeline(sha, request)
	switch {
	case in == nil:
		return http.StatusNotFound, message(missing)
	case in.yamlErrors != "" && request.Pipeline != 0 && strings.HasPrefix(p.server.Version, "19."):
		return http.StatusBadRequest, message("Cannot add status to pipeline with configuration errors")
	case !p.mayUpdate(by, in.ref): // a new pipeline stays, empty
		return http.StatusForbidden, forbidden
	}
	job := &Status{Name: request.Name, Author: by}
	for _, old := range in.jobs { // retried ones too
		if old.Name == request.Name && old.Author == by && old.unfinished() {
			job = old
		}
	}
	backwards := job.State == "running" && (request.State == "running" || request.State == "skipped")
	if job.unfinished() && request.State == "pending" || backwards {
		return http.StatusBadRequest, message("Cannot transition status via :enqueue from :" + job.State)
	}
	job.State, job.Description, job.URL = request.State, request.Description, request.URL
	in.add(job)
	if !job.retried {
		in.process()
	}
	return http.StatusCreated, job
}

func (s *Server) statusRoutes() {
	s.Handle("POST /projects/{id}/statuses/{sha}", func(c *Call) (int, any) {
		var request statusRequest
		c.decode(&request)
		return c.Project.postStatus(s.self, c.PathValue("sha"), request)
	})
	s.Handle("GET /projects/{id}/repository/commits/{sha}/statuses", func(c *Call) (int, any) {
		var jobs []*Status
		for _, p := range s.pipelines {
			if p.project == c.Project && p.sha == c.PathValue("sha") {
				jobs = append(jobs, p.latest()...)
			}
		}
		return http.StatusOK, Page(c, jobs)
	})
}
