package diffing

import (
	"context"
	"errors"
	"slices"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/findings"
	"fleetdiff/diffing/fleet"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
)

// ErrNothingToPlan is returned for a tree without Terraform.
var ErrNothingToPlan = errors.New("found no Terraform root or Terragrunt unit; " +
	"say where they are in .fleetdiff.yml (`fleetdiff init` writes one)")

// Pending plans every root of the job's base, a commit of repo, once. In its report each edit has the
// line that was changed last among those that it comes from, and the verdict passes if all plans are empty.
func Pending(ctx context.Context, job *Job, repo *git.Repo, planner engine.Finder) (*report.Report, error) {
	own := *job
	own.Head, own.All, own.Selectors = own.Base, true, nil
	own.Change.Head, own.Change.HeadName = own.Change.Base, ""
	session, err := Open(ctx, &own, planner)
	if errors.Is(err, ErrNothingToCompare) {
		return nil, ErrNothingToPlan
	} else if err != nil {
		return nil, err
	}
	defer session.Close()
	session.options.Introduced = (&blamer{ctx: ctx, repo: repo, commit: own.Change.Base}).cause
	selection, err := session.Select(ctx)
	if err != nil {
		return nil, err
	}
	known := findings.NewCollector()
	known.Add(selection.Known)
	for _, target := range selection.LeftOut {
		bare := report.Target{Engine: target.Engine, Name: target.Name, Kind: target.Kind}
		known.Add(findings.Unchecked(bare, "fleetdiff cannot plan it"))
	}
	selection.Known, selection.LeftOut = known.Findings(), nil
	if err := session.Settle(ctx, selection); err != nil {
		return nil, err
	}
	return judgeBranch(session.Join(selection)), context.Cause(ctx)
}

// Unplanned returns the report of a branch that Pending gave an error for. One without Terraform is clean.
func Unplanned(cause error) *report.Report {
	result := Failed(report.Change{}, cause, config.Gate{})
	if errors.Is(cause, ErrNothingToPlan) {
		result.Errors = nil
	}
	return judgeBranch(result)
}

func judgeBranch(result *report.Report) *report.Report {
	planned := func(edit report.Edit) bool { return edit.Attribution == report.Pending }
	clean := len(result.Errors)+len(result.Failures) == 0 && !slices.ContainsFunc(result.Edits, planned)
	result.Verdict = report.Verdict{Pass: clean, OnBranch: true, Reasons: append([]string{}, result.Errors...)}
	return result
}

// evaluateOnce is for Pending. Any line that the target reads may be the cause of an edit.
func (ev *evaluation) evaluateOnce(ctx context.Context) (err error) {
	e := ev.engine
	if ev.Before, ev.baseVisit, err = e.evaluateBase(ctx, ev.task.Name, ev.views[fleet.Base]); err != nil {
		return err
	}
	ev.After = ev.Before
	for _, file := range e.base.FilesRead(ctx, ev.Before) {
		ev.Edited = append(ev.Edited, engine.Part{File: file})
	}
	return nil
}
