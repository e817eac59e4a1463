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
	ID          int64  `json:"id"`
	Name        string `json:"name"`
	State       string `json:"status"`
	Description string `json:"description"`
	URL         string `json:"target_url"`
	SHA         string `json:"sha"`
	Ref         string `json:"ref"`
	Pipeline    int64  `json:"pipeline_id"`
	Author      User   `json:"author"`
}

func (s *Status) unfinished() bool { return s.State == "pending" || s.State == "running" }

type pipeline struct {
	id               int64
	project          *Project
	sha, ref, source string
	// A merge request pipeline is of one merge request, at one head.
	of   *MergeRequest
	head string
	jobs []*Status // the latest of each name
}

func (p *pipeline) state() string {
	for _, state := range []string{"running", "pending", "failed", "canceled", "success"} {
		if slices.ContainsFunc(p.jobs, func(job *Status) bool { return job.State == state }) {
			return state
		}
	}
	return "skipped"
}

func (p *pipeline) object() Object {
	return Object{
		"id": p.id, "project_id": p.project.ID, "sha": p.sha, "ref": p.ref, "source": p.source, "status": p.state(),
	}
}

func (p *pipeline) changed() {
	hook := Object{
		"object_kind": "pipeline", "object_attributes": p.object(), "project": p.project.object(), "merge_request": nil,
	}
	if p.of != nil {
		hook["merge_request"] = Object{"iid": p.of.IID}
	}
	if !p.project.fork { // a fork has no webhook to the bot
		p.project.server.send("Pipeline Hook", hook)
	}
}

// StartPipeline starts a pipeline for the head, as "Run pipeline" or a late CI does.
func (mr *MergeRequest) StartPipeline(kind CI) {
	defer mr.Project.server.lock()()
	mr.startPipeline(kind)
}

func (mr *MergeRequest) startPipeline(kind CI) {
	s := mr.Project.server
	started := &pipeline{
		id: s.nextID(), project: mr.from, sha: mr.head, ref: mr.ref("head"), source: "merge_request_event", of: mr,
		head: mr.head,
	}
	switch kind {
	case NoCI:
		return
	case BranchPipelines:
		started.ref, started.source, started.of = mr.source, "push", nil
	case MergedResultsPipelines:
		target := "refs/heads/" + mr.target
		if tree, err := mr.Project.tryGit("merge-tree", "--write-tree", target, mr.head); err == nil {
			started.sha, started.ref = mr.Project.git("commit-tree", "-p", target, "-p", mr.head, "-m", "Merge", tree),
				mr.ref("merge")
		}
	case MergeRequestPipelines:
	}
	started.jobs = []*Status{
		{ID: s.nextID(), Name: "test", State: "success", SHA: started.sha, Ref: started.ref, Pipeline: started.id,
			Author: mr.author},
	}
	s.pipelines = append(s.pipelines, started)
	started.changed()
}

// headPipeline returns the pipeline that counts. Until the head has one, that of an earlier push stays.
func (mr *MergeRequest) headPipeline() (head *pipeline, current bool) {
	for _, p := range mr.Project.server.pipelines {
		own := p.of == mr && p.head == mr.head
		if own || p.project == mr.from && p.ref == mr.source && p.sha == mr.head && (head == nil || head.of == nil) {
			head = p
		}
	}
	mr.lastPipeline = cmp.Or(head, mr.lastPipeline)
	return mr.lastPipeline, head != nil
}

// Mergeable reports whether GitLab would let the merge request merge now.
func (mr *MergeRequest) Mergeable() bool {
	defer mr.Project.server.lock()()
	head, current := mr.headPipeline()
	openThread := slices.ContainsFunc(mr.notes, func(note *Note) bool { return note.Resolvable && !note.Resolved })
	return mr.state == "opened" && current && head.state() == "success" &&
		(!mr.Project.ThreadsMustBeResolved || !openThread)
}

// Status returns the bot's status for the merge request in the pipeline that counts, or the zero Status.
func (mr *MergeRequest) Status() Status {
	defer mr.Project.server.lock()()
	if head, current := mr.headPipeline(); current {
		for _, job := range head.jobs {
			if job.Name == fmt.Sprintf("fleetdiff !%d", mr.IID) {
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
		for _, job := range p.jobs {
			if job.Author == Bot {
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

func (p *Project) findPipeline(sha string, request statusRequest) (*pipeline, string) {
	for _, found := range slices.Backward(p.server.pipelines) {
		if found.project == p && found.sha == sha && cmp.Or(request.Ref, found.ref) == found.ref &&
			cmp.Or(request.Pipeline, found.id) == found.id {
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
	external := &pipeline{id: p.server.nextID(), project: p, sha: sha, ref: ref, source: "external"}
	p.server.pipelines = append(p.server.pipelines, external)
	return external, ""
}

func (p *Project) postStatus(by User, sha string, request statusRequest) (int, any) {
	switch {
	case p.fork && by == Bot:
		return http.StatusForbidden, message("403 Forbidden")
	case !slices.Contains([]string{"pending", "running", "success", "failed", "canceled", "skipped"}, request.State):
		return http.StatusBadRequest, Object{"error": "state does not have a valid value"}
	case max(utf8.RuneCountInString(request.Description), len(request.URL), len(request.Ref)) > 255:
		return http.StatusBadRequest,
			Object{"message": Object{"description": []string{"is too long (maximum is 255 characters)"}}}
	}
	in, missing := p.findPipeline(sha, request)
	if in == nil {
		return http.StatusNotFound, message(missing)
	}
	before := in.state()
	job := &Status{ID: p.server.nextID(), Name: request.Name, SHA: sha, Ref: in.ref, Pipeline: in.id, Author: by}
	for _, old := range in.jobs {
		if old.Name == request.Name && old.Author == by && old.unfinished() {
			job = old
		}
	}
	if job.unfinished() && (request.State == "pending" ||
		job.State == "running" && (request.State == "running" || request.State == "skipped")) {
		return http.StatusBadRequest, message(fmt.Sprintf(
			"Cannot transition status via :enqueue from :%s (Reason(s): Status cannot transition)", job.State))
	}
	job.State, job.Description, job.URL = request.State, request.Description, request.URL
	if in.jobs = append(slices.DeleteFunc(in.jobs, func(old *Status) bool { return old.Name == job.Name }),
		job); in.state() != before {
		in.changed()
	}
	return http.StatusCreated, job
}

func (s *Server) statusRoutes() {
	s.Handle("POST /projects/{id}/statuses/{sha}", func(c *Call) (int, any) {
		var request statusRequest
		c.decode(&request)
		return c.Project.postStatus(Bot, c.PathValue("sha"), request)
	})
	s.Handle("GET /projects/{id}/repository/commits/{sha}/statuses", func(c *Call) (int, any) {
		var jobs []*Status
		for _, p := range s.pipelines {
			if p.project == c.Project && p.sha == c.PathValue("sha") {
				jobs = append(jobs, p.jobs...)
			}
		}
		return http.StatusOK, Page(c, jobs)
	})
}
