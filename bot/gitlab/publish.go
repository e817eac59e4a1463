package gitlab

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"fleetdiff/bot/forge"
	"fleetdiff/reporters"
)

// Publish makes a merge request show an outcome: the comment, the status and the threads.
func (r *request) Publish(ctx context.Context, outcome forge.Outcome) error {
	memo, err := loadState(outcome.Memo)
	if err != nil {
		return err
	}
	switch {
	case outcome.Stage == forge.Closed:
		return r.cancelOnOtherCommits(ctx, memo, commit{})
	case outcome.Stage != forge.Done:
		return errors.Join(r.gate(ctx, outcome, memo), r.summarise(ctx, outcome))
	}
	// The comment comes first, so that whoever sees the status finds the reason.
	// But a comment that GitLab will never take must not leave the status pending.
	err = r.summarise(ctx, outcome)
	if err != nil && (outcome.Unattended || !denied(err) && statusOf(err) != http.StatusBadRequest) {
		return err
	}
	if !outcome.Unattended {
		err = errors.Join(err, r.gate(ctx, outcome, memo))
	}
	return errors.Join(err, r.remark(ctx, outcome.Report, memo))
}

const (
	summaryMark  = "summary"
	outdated     = "> :hourglass: **fleetdiff is running again.** What follows is the result of an earlier run.\n\n"
	heldTitle    = "### :pause_button: fleetdiff has not run\n\n"
	runningTitle = "### :hourglass: fleetdiff is running"
	// An administrator can lower GitLab's limit on notes to almost anything.
	smallBudget = 4000
)

func (r *request) summarise(ctx context.Context, outcome forge.Outcome) error {
	note, err := r.own(ctx, summaryMark)
	if err != nil {
		return err
	}
	switch {
	case outcome.Stage == forge.Held:
		return r.write(ctx, note, marked(heldTitle+outcome.Reason, summaryMark))
	case outcome.Stage == forge.Running && note == nil, outcome.Stage == forge.Done && note == nil && outcome.Quiet():
		return nil
	case outcome.Stage == forge.Running && strings.HasPrefix(note.Body, heldTitle):
		return r.write(ctx, note, marked(runningTitle, summaryMark))
	case outcome.Stage == forge.Running && strings.HasPrefix(note.Body, runningTitle):
		return nil
	case outcome.Stage == forge.Running:
		// Somebody may have edited the note, so its text goes through marked again.
		earlier := strings.TrimPrefix(note.Body[:strings.LastIndex(note.Body, markerStart)], outdated)
		if err := r.write(ctx, note, marked(outdated+earlier, summaryMark)); statusOf(err) != http.StatusBadRequest {
			return err
		}
		return r.write(ctx, note, marked(runningTitle, summaryMark))
	}
	err = r.write(ctx, note, marked(reporters.Markdown(outcome.Report, outcome.Options(0)), summaryMark))
	if statusOf(err) == http.StatusBadRequest {
		err = r.write(ctx, note, marked(reporters.Markdown(outcome.Report, outcome.Options(smallBudget)), summaryMark))
	}
	return err
}
