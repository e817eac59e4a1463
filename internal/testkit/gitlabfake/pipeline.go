package gitlabfake

import (
	"cmp"
	"net/http"
	"slices"
	"time"
)

// CI is the kind of pipeline that a push starts.
type CI int

// The kinds of pipeline. The first three have a job that passes at once, and the project's Jobs.
const (
	NoCI CI = iota
	BranchPipelines
	MergeRequestPipelines
	MergedResultsPipelines
	// InvalidCI is a branch pipeline that failed without a job, as for an error in the CI file.
	InvalidCI
	// SkippedCI is a branch pipeline that was skipped without a job, as for [skip ci].
	SkippedCI
	// ManualCI is a branch pipeline whose only job is manual and optional, which GitLab calls skipped.
	ManualCI
	trainPipeline
)

func (c CI) forMergeRequest() bool {
	return c == MergeRequestPipelines || c == MergedResultsPipelines || c == trainPipeline
}

type pipeline struct {
	id               int64
	project          *Project
	sha, ref, source string
	// state is kept, not derived: a pipeline without jobs has one too.
	state, yamlErrors string
	archived          bool
	created, updated  time.Time
	// A merge request pipeline is of one merge request, at one head.
	of   *MergeRequest
	head string
	jobs []*Status // with those that were retried
}

func (p *Project) newPipeline(sha, ref, source string) *pipeline {
	s := p.server
	return &pipeline{
		id: s.nextID(), project: p, sha: sha, ref: ref, source: source,
		state: "created", created: s.now(), updated: s.now(),
	}
}

func (p *pipeline) latest() []*Status {
	return slices.DeleteFunc(slices.Clone(p.jobs), func(job *Status) bool { return job.retried })
}

// composite follows lib/gitlab/ci/status/composite.rb.
func (p *pipeline) composite() string {
	var states []string
	for _, job := range p.latest() {
		if job.State != "skipped" && (job.State != "manual" || !job.AllowFailure) {
			states = append(states, job.State)
		}
	}
	onlyOf := func(allowed ...string) bool {
		return !slices.ContainsFunc(states, func(state string) bool { return !slices.Contains(allowed, state) })
	}
	switch {
	case len(states) == 0:
		return "skipped"
	case onlyOf("success"):
		return "success"
	case onlyOf("canceled", "success"):
		return "canceled"
	case onlyOf("pending"):
		return "pending"
	case slices.Contains(states, "running") || slices.Contains(states, "pending"):
		return "running"
	case slices.Contains(states, "manual"):
		return "manual"
	}
	return "failed"
}

// process works the state out from the jobs alone, whatever it was before.
func (p *pipeline) process() {
	if state := p.composite(); state != p.state {
		p.state = state
		p.changed()
	}
}

func (p *pipeline) object() Object {
	return Object{
		"id": p.id, "project_id": p.project.ID, "sha": p.sha, "ref": p.ref, "source": p.source, "status": p.state,
		"yaml_errors": p.yamlErrors, "archived": p.archived, "created_at": p.created, "updated_at": p.updated,
	}
}

func (p *pipeline) changed() {
	p.updated = p.project.server.now()
	hook := Object{
		"object_kind": "pipeline", "object_attributes": p.object(), "project": p.project.object(), "merge_request": nil,
	}
	if p.of != nil {
		hook["merge_request"] = Object{"iid": p.of.IID}
		p.of.refreshTrain(p)
	}
	if !p.project.fork { // a fork has no webhook to the bot
		p.project.server.send("Pipeline Hook", hook)
	}
}

// StartPipeline starts a pipeline for the head, as "Run pipeline" or a late CI does.
func (mr *MergeRequest) StartPipeline(kind CI) { mr.BeginPipeline(kind)() }

// BeginPipeline gives a pipeline its id. Nobody sees it until commit is called, as with GitLab's transaction.
func (mr *MergeRequest) BeginPipeline(kind CI) (commit func()) {
	defer mr.Project.server.lock()()
	start := mr.buildPipeline(kind)
	return func() {
		defer mr.Project.server.lock()()
		start()
	}
}

func (mr *MergeRequest) buildPipeline(kind CI) (start func()) {
	if kind == NoCI {
		return func() {}
	}
	p := mr.from.newPipeline(mr.head, mr.source, "push")
	p.head = mr.head
	if kind.forMergeRequest() {
		p.ref, p.source, p.of = mr.ref("head"), "merge_request_event", mr
	}
	if kind == MergedResultsPipelines || kind == trainPipeline {
		mr.mergeFor(p, kind)
	}
	return func() {
		s := mr.Project.server
		s.pipelines = append(s.pipelines, p)
		slices.SortFunc(s.pipelines, func(a, b *pipeline) int { return cmp.Compare(a.id, b.id) })
		switch kind {
		case InvalidCI:
			p.state, p.yamlErrors = "failed", "jobs:test config contains unknown keys: scrip"
		case SkippedCI:
			p.state = "skipped"
		case ManualCI:
			p.add(&Status{Name: "deploy", State: "manual", AllowFailure: true, Author: mr.author, build: true})
			p.state = p.composite()
		default:
			p.add(&Status{Name: "test", State: "success", Author: mr.author, build: true})
			p.startJobs(mr)
			p.state = p.composite()
		}
		p.changed()
	}
}

// mergeFor moves a pipeline to the merged result. A train squashes, so its commit does not have the head as a parent.
func (mr *MergeRequest) mergeFor(p *pipeline, kind CI) {
	target := "refs/heads/" + mr.target
	tree, err := mr.Project.tryGit("merge-tree", "--write-tree", target, mr.head)
	switch {
	case err != nil:
	case kind == trainPipeline:
		p.sha, p.ref = mr.Project.git("commit-tree", "-p", target, "-m", "Squashed", tree), mr.ref("train")
		p.project, mr.train = mr.Project, p
	default:
		p.sha, p.ref = mr.Project.git("commit-tree", "-p", target, "-p", mr.head, "-m", "Merge", tree), mr.ref("merge")
	}
}

// headPipeline returns the pipeline that counts. Until the head has one, that of an earlier push stays.
func (mr *MergeRequest) headPipeline() (head *pipeline, current bool) {
	for _, p := range mr.Project.server.pipelines {
		own := p.of == mr && p.head == mr.head
		ofBranch := p.project == mr.from && p.ref == mr.source && p.sha == mr.head
		if own || ofBranch && (head == nil || head.of == nil) {
			head = p
		}
	}
	mr.lastPipeline = cmp.Or(head, mr.lastPipeline)
	return mr.lastPipeline, head != nil
}

// ArchivePipeline archives the pipeline that counts, as GitLab does with old ones.
func (mr *MergeRequest) ArchivePipeline() {
	defer mr.Project.server.lock()()
	head, _ := mr.headPipeline()
	head.archived = true
}

// Pipelines returns the source and state of each of the server's pipelines, such as "push success", oldest first.
func (s *Server) Pipelines() (all []string) {
	defer s.lock()()
	for _, p := range s.pipelines {
		all = append(all, p.source+" "+p.state)
	}
	return all
}

func (s *Server) pipelineRoutes() {
	s.Handle("GET /projects/{id}/pipelines", func(c *Call) (int, any) {
		after, _ := time.Parse(time.RFC3339, c.FormValue("updated_after"))
		var found []Object
		for _, p := range slices.Backward(s.pipelines) {
			if p.project == c.Project && c.matches("sha", p.sha) && c.matches("ref", p.ref) && p.updated.After(after) {
				found = append(found, p.object())
			}
		}
		return http.StatusOK, Page(c, found)
	})
}
