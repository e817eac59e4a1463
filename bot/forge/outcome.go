package forge

import (
	"context"

	"fleetdiff/diffing/report"
	"fleetdiff/reporters"
)

// Stage is how far the bot has got with a change's head.
type Stage int

// The stages. Only Done with a passing verdict may let a change merge.
const (
	// Held: nothing runs until somebody gives the command. Reason says why.
	Held Stage = iota
	// Running: an earlier result no longer counts.
	Running
	// Done: Report is set. A run that could not be done has one too, which blocks.
	Done
	// Closed: the change was merged or abandoned; leave nothing looking unfinished.
	Closed
	// Unavailable: the bot cannot store its work. Block, and leave nothing that would have to be remembered.
	Unavailable
)

// An Outcome is what a change should show for its head.
type Outcome struct {
	Stage Stage
	// Key is short, made of letters, digits and dashes, and differs whenever a
	// forge that cannot edit should post anew: for each run, stage and acceptance.
	Key string
	// Reason is a sentence of Markdown for Held.
	Reason string
	Report *report.Report
	// ReportURL links to the full report, and may be empty.
	ReportURL string
	// Since says in one line how the effect differs from the last run's, and may be empty.
	Since string
	// Automatic is set if the run only repeats an earlier one, and nobody asked for it.
	Automatic bool
	// Unattended is set by a CI job: no bot hears commands, and on GitLab the job is the status.
	Unattended bool
	// Memo may be nil.
	Memo Memo
}

// A Memo keeps a forge's own notes on one change between calls, as JSON.
type Memo interface {
	// Load leaves into as it is if nothing was saved.
	Load(into any) error
	Save(ctx context.Context, from any) error
}

// Passes reports whether the change may merge.
func (o Outcome) Passes() bool { return o.Stage == Done && o.Report.Verdict.Pass }

// Quiet reports whether a finished run found nothing to say: it needs a status or vote, but no new comment.
func (o Outcome) Quiet() bool {
	result := o.Report
	if !result.Verdict.Pass || len(result.Verdict.Reasons)+len(result.Verdict.Warnings)+len(result.Errors) > 0 {
		return false
	}
	for _, target := range result.Targets {
		if target.State != report.Unchanged {
			return false
		}
	}
	return true
}

// Options returns what the outcome's comment says beyond its report.
func (o Outcome) Options(budget int) reporters.Options {
	return reporters.Options{ReportURL: o.ReportURL, Commands: !o.Unattended, Since: o.Since, Budget: budget}
}
