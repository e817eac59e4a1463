package gitlab

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	api "gitlab.com/gitlab-org/api/client-go/v3"

	"fleetdiff/bot/forge"
	"fleetdiff/reporters"
)

const (
	// Merge requests from one branch share a pipeline, so each has a status of its own name.
	statusPrefix = "fleetdiff !"
	maxField     = 255
)

// A job is one of a pipeline: a job of the CI file, or a commit status.
type job = api.CommitStatus

func isBotStatus(one *job) bool { return strings.HasPrefix(one.Name, statusPrefix) }

func unfinished(one *job) bool {
	return one.Status == string(api.Pending) || one.Status == string(api.Running)
}

// A location is where a status goes: a pipeline or, without one, the newest of a ref.
type location struct {
	commit
	pipeline int64
	ref      string
}

func (l location) holds(one *job) bool {
	if l.pipeline != 0 {
		return one.PipelineID == l.pipeline
	}
	return one.Ref == l.ref
}

func (l location) jobsIn(jobs []*job) []*job {
	return slices.DeleteFunc(slices.Clone(jobs), func(one *job) bool { return !l.holds(one) })
}

// A status is what the bot's job in a pipeline says.
type status struct {
	state            api.BuildStateValue
	description, url string
}

func (r *request) statusName() string { return statusPrefix + strconv.FormatInt(r.IID, 10) }

func (r *request) statusFor(outcome forge.Outcome) status {
	switch {
	case outcome.Stage == forge.Held && r.skipped():
		return status{state: api.Failed, description: "Has not run: the merge request is a draft"}
	case outcome.Stage == forge.Held:
		return status{state: api.Failed, description: "Has not run: a Developer must comment `fleetdiff rerun`"}
	case outcome.Stage == forge.Unavailable:
		return status{state: api.Failed, description: "Has not run: the bot's disk is full, or its database is down"}
	case outcome.Stage == forge.Running:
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

// statuses returns the latest of each job in each pipeline of a commit, the newest first.
func (c *Client) statuses(ctx context.Context, of commit) ([]*job, error) {
	options := &api.GetCommitStatusesOptions{ListOptions: fullPages}
	all, err := everyPage(ctx, func(with ...api.RequestOptionFunc) ([]*job, *api.Response, error) {
		return c.api.Commits.GetCommitStatuses(of.Project, of.SHA, options, with...)
	})
	slices.SortFunc(all, func(a, b *job) int { return cmp.Compare(b.ID, a.ID) })
	return all, explain("reading the commit's statuses", err)
}

// shown returns the job that has the merge request's status name, whoever posted it, or an empty one.
func (r *request) shown(at location, jobs []*job) *job {
	for _, one := range at.jobsIn(jobs) {
		if one.Name == r.statusName() {
			return one
		}
	}
	return &job{}
}

// setStatus also puts the status back if somebody else, as any Developer can, has replaced it.
func (r *request) setStatus(ctx context.Context, memo *state, at location, jobs []*job, wanted status) error {
	if wanted.state == api.Pending && !slices.Contains(memo.Started, at.commit) {
		memo.Started = append(memo.Started, at.commit)
	}
	// A block is posted even if it cannot be remembered.
	saveErr := memo.save(ctx)
	shown := r.shown(at, jobs)
	same := wanted == status{api.BuildStateValue(shown.Status), shown.Description, shown.TargetURL} ||
		wanted.state == api.Pending && unfinished(shown)
	var err error
	if !same || shown.Author.ID != r.self.Load() {
		shown, err = r.replace(ctx, at, shown, wanted)
	}
	if err != nil {
		return err
	}
	at.pipeline = cmp.Or(at.pipeline, shown.PipelineID)
	if wanted.state == api.Success || wanted.state == api.Skipped {
		err = r.retireSiblings(ctx, at, jobs)
	}
	if err := errors.Join(saveErr, err, r.endPending(ctx, jobs, at, api.Skipped)); err != nil {
		return err
	}
	if wanted.state != api.Pending {
		memo.forget(at.commit)
	}
	return r.endOnOtherCommits(ctx, memo, at.commit)
}

// replace posts a status in place of the one shown. Somebody else's status hides the bot's pending one, but
// GitLab still applies the bot's next post to that hidden job, to no effect on the pipeline. So it is ended first.
func (r *request) replace(ctx context.Context, at location, shown *job, wanted status) (*job, error) {
	posted, err := r.post(ctx, at, r.statusName(), wanted)
	switch {
	case badRequest(err, "configuration errors"): // GitLab 19 keeps such a pipeline failed
		return shown, nil
	case badRequest(err, "Cannot transition status") && wanted.state == api.Pending:
		if _, err := r.post(ctx, at, r.statusName(), status{state: api.Canceled, description: "Replaced"}); err != nil {
			return nil, err
		}
	case err != nil || posted.ID >= shown.ID:
		return posted, err
	}
	return r.post(ctx, at, r.statusName(), wanted)
}

func badRequest(err error, text string) bool {
	return statusOf(err) == http.StatusBadRequest && strings.Contains(err.Error(), text)
}

func (r *request) post(ctx context.Context, at location, name string, wanted status) (*job, error) {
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
	return posted, explain("setting the commit status", err)
}
