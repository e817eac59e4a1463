package diffing

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/findings"
	"fleetdiff/diffing/group"
	"fleetdiff/diffing/redact"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
)

// RunFleets does the jobs of one change, one after the other: that of its own
// repository, or one for each fleet that uses the library which it edits.
// It fails only if no fleet can be opened: one that cannot blocks the change, and the others still report.
func RunFleets(ctx context.Context, jobs []*Job, finders ...engine.Finder) (*report.Report, error) {
	runs := make([]Settled, len(jobs))
	for i, job := range jobs {
		var err error
		if runs[i], err = settle(ctx, job, finders); err != nil && len(jobs) > 1 && ctx.Err() == nil {
			runs[i], err = settle(ctx, Unopened(job.Fleet.Name, job.Change, err), nil)
		}
		if err != nil {
			return nil, InFleet(job.Fleet, err)
		}
	}
	if !slices.ContainsFunc(runs, func(run Settled) bool { return run.Session.job.Unopened == nil }) {
		first := runs[0].Session.job
		return nil, InFleet(first.Fleet, first.Unopened)
	}
	result := JoinFleets(runs...)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return result, nil
}

func settle(ctx context.Context, job *Job, finders []engine.Finder) (Settled, error) {
	session, err := Open(ctx, job, finders...)
	if err != nil {
		return Settled{}, err
	}
	defer session.Close()
	selection, err := session.Select(ctx)
	if err == nil {
		err = session.Settle(ctx, selection)
	}
	return Settled{session, selection}, err
}

// Unopened returns the job of a library's fleet that could not be opened. It has none of
// the fleet's settings, so it blocks even if those only comment.
func Unopened(fleet string, change report.Change, cause error) *Job {
	return &Job{Change: change, Fleet: &report.Fleet{Name: fleet}, Unopened: cause}
}

// InFleet says which fleet of a library an error is about, if it is about one.
func InFleet(fleet *report.Fleet, err error) error {
	if fleet == nil || err == nil {
		return err
	}
	return fmt.Errorf("in the fleet `%s`: %w", fleet.Name, err)
}

// Settled is a selection that has no work left, and its session, which may be closed.
type Settled struct {
	Session   *Session
	Selection *Selection
}

// JoinFleets is Join for all the jobs of a change. Each is judged by its own settings, and hides the secrets of all.
func JoinFleets(runs ...Settled) *report.Report {
	first := runs[0].Session
	failed := func(err error) *report.Report {
		if len(runs) > 1 {
			return Failed(first.job.Change, err, config.Gate{})
		}
		return Failed(first.job.Change, err, first.job.Settings.Gate)
	}
	drafts, finds := make([]*redact.Draft, len(runs)), make([]*findings.Findings, len(runs))
	for i, run := range runs {
		var err error
		if drafts[i], finds[i], err = run.Session.draft(run.Selection); err != nil {
			return failed(err)
		}
	}
	shareReadFiles(drafts)
	ctx := first.ctx
	results := make([]*report.Report, len(runs))
	for i, run := range runs {
		found := *finds[i]
		for _, other := range slices.Concat(finds[:i], finds[i+1:]) {
			found.OtherSecrets = slices.Concat(found.OtherSecrets, other.Secrets, other.OtherSecrets)
		}
		publisher, steady := run.Session.publishers(drafts[i], &found)
		results[i] = judge(drafts[i], run.Session.job.Settings.Gate, publisher, steady)
	}
	result := group.Fleets(results)
	group.Report(ctx, result)
	if ctx.Err() != nil { // some steps were cut short
		return failed(context.Cause(ctx))
	}
	return result
}

// shareReadFiles keeps a fleet from calling a file unread that another reads.
func shareReadFiles(drafts []*redact.Draft) {
	read := map[string]bool{}
	for _, draft := range drafts {
		for _, file := range draft.Files {
			read[file.Path] = read[file.Path] || file.State == report.Read
		}
	}
	for _, draft := range drafts {
		for i, file := range draft.Files {
			if read[file.Path] {
				draft.Files[i].State = report.Read
			}
		}
	}
}

// nameRepositories says in a draft which repository each thing is from.
func (s *Session) nameRepositories(draft *redact.Draft) {
	job := s.job
	draft.Dependencies = slices.Clone(job.Dependencies)
	s.nameFleet(draft)
	if len(job.Base.Mounts())+len(job.Head.Mounts()) == 0 {
		return
	}
	for _, d := range draft.Differences {
		d.Causes, d.Reach = s.locate(d.Causes), s.locateReach(d.Reach)
	}
	for i, failure := range draft.Failures {
		draft.Failures[i].Causes, draft.Failures[i].Reach = s.locate(failure.Causes), s.locateReach(failure.Reach)
	}
}

func (s *Session) nameFleet(draft *redact.Draft) {
	if s.job.Fleet == nil {
		return
	}
	fleet := *s.job.Fleet
	fleet.Paths = slices.Clone(fleet.Paths)
	draft.Fleets = []report.Fleet{fleet}
	for i := range draft.Targets {
		draft.Targets[i].Fleet = fleet.Name
	}
	draft.Errors = append(draft.Errors, s.misplaced(draft.Files)...)
	for i, file := range draft.Files {
		draft.Files[i].Path = s.inLibrary(file.Path)
	}
	draft.Files = group.Files(draft.Files)
}

// misplaced keeps a mistake in a library's path from passing for a change without effect.
func (s *Session) misplaced(files []report.File) []string {
	has := func(state report.FileState) bool {
		return slices.ContainsFunc(files, func(file report.File) bool { return file.State == state })
	}
	if s.job.NewPlace == "" || has(report.Read) || !has(report.Unread) {
		return nil
	}
	return []string{fmt.Sprintf("The fleet has nothing at `%s`, and reads none of the changed files there. "+
		"Is that where the library belongs?", s.job.NewPlace)}
}

// inLibrary returns a path of the fleet as the library has it, if it lies in there.
func (s *Session) inLibrary(name string) string {
	if s.job.Fleet != nil {
		for _, place := range s.job.Fleet.Paths {
			if inner, inside := strings.CutPrefix(name, place+"/"); inside {
				return inner
			}
		}
	}
	return name
}

func (s *Session) locate(causes []report.Cause) []report.Cause {
	located := slices.Clone(causes)
	for i, cause := range causes {
		located[i] = s.locateOne(cause)
	}
	return report.SortCauses(located)
}

func (s *Session) locateReach(reach report.Reach) report.Reach {
	located := slices.Clone(reach)
	for i, reached := range reach {
		located[i].Cause = s.locateOne(reached.Cause)
	}
	return located
}

func (s *Session) locateOne(cause report.Cause) report.Cause {
	tree := s.job.Head
	if cause.Removed {
		tree = s.job.Base
	}
	origin, inner := tree.Locate(cause.File)
	cause.File, cause.Repository = s.inLibrary(cause.File), origin.Repository
	if cause.Repository != "" && origin.FileURL != "" {
		cause.URL = report.LineURL(origin.FileURL, origin.Commit, inner, cause.Line)
	}
	return cause
}
