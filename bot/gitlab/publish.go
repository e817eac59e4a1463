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
	if _, err := r.selfID(ctx); err != nil {
		return err
	}
	switch {
	case outcome.Stage == forge.Closed:
		return r.endOnOtherCommits(ctx, memo, commit{})
	case outcome.Stage == forge.Unavailable:
		return r.gate(ctx, outcome, memo)
	case outcome.Unattended:
		if err := r.summarise(ctx, outcome, ""); err != nil {
			return err
		}
		return r.remark(ctx, outcome.Report, memo)
	case outcome.Stage == forge.Done:
		err = r.publishResult(ctx, outcome, memo)
	default:
		err = r.gate(ctx, outcome, memo)
		err = errors.Join(err, r.summarise(ctx, outcome, notice(outcome, memo)))
	}
	if err != nil && !forge.OnlyWaiting(err) {
		return err // a former user's thread may be all that blocks
	}
	return errors.Join(err, r.retireFormerUser(ctx, memo))
}

// publishResult posts the comment first, so that whoever sees the status finds the reason.
// But a block does not wait for its comment, nor a pass for one that GitLab will never take.
func (r *request) publishResult(ctx context.Context, outcome forge.Outcome, memo *state) error {
	memo.noteHead(r.SHA)
	said := notice(outcome, memo)
	commentErr := r.summarise(ctx, outcome, said)
	if commentErr != nil && outcome.Passes() && !denied(commentErr) && statusOf(commentErr) != http.StatusBadRequest {
		return commentErr
	}
	gateErr := r.gate(ctx, outcome, memo)
	if learnt := notice(outcome, memo); learnt != said && commentErr == nil {
		r.notes = nil // they lack what was just written
		commentErr = r.summarise(ctx, outcome, learnt)
	}
	return errors.Join(commentErr, gateErr, r.remark(ctx, outcome.Report, memo))
}

// notice is what the summary must say of the gate itself, if anything.
func notice(outcome forge.Outcome, memo *state) string {
	switch {
	case outcome.Passes() && memo.RefusedJob != "":
		return "\n\n:information_source: Run the job `" + memo.RefusedJob +
			"` to merge. GitLab does not let the bot do that here."
	case !outcome.Passes() && memo.StatusRefused:
		return "\n\n:warning: fleetdiff could not set its status in this pipeline, which is a fork's, a protected " +
			"branch's or archived. So the pipeline may be green although the change must not merge."
	}
	return ""
}

const (
	summaryMark  = "summary"
	outdated     = "> :hourglass: **fleetdiff is running again.** What follows is the result of an earlier run.\n\n"
	heldTitle    = "### :pause_button: fleetdiff has not run\n\n"
	runningTitle = "### :hourglass: fleetdiff is running"
	// An administrator can lower GitLab's limit on notes to almost anything.
	smallBudget = 4000
)

func (r *request) summarise(ctx context.Context, outcome forge.Outcome, notice string) error {
	note, err := r.own(ctx, summaryMark)
	if err != nil {
		return err
	}
	switch {
	case outcome.Stage == forge.Held:
		return r.write(ctx, note, marked(heldTitle+outcome.Reason+notice, summaryMark))
	case note == nil && (outcome.Stage == forge.Running || outcome.Quiet() && notice == ""):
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
	body := func(budget int) string {
		text := reporters.Markdown(outcome.Report, outcome.Options(budget))
		return marked(strings.TrimSpace(text)+notice, summaryMark)
	}
	err = r.write(ctx, note, body(0))
	if statusOf(err) == http.StatusBadRequest {
		err = r.write(ctx, note, body(smallBudget))
	}
	return err
}
