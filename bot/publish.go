package bot

import (
	"context"
	"fmt"

	"fleetdiff/bot/forge"
	"fleetdiff/bot/internal/store"
)

func (r *reconciler) publish(ctx context.Context) error {
	switch {
	case r.held != "":
		return r.show(ctx, forge.Outcome{Stage: forge.Held, Key: fmt.Sprintf("held-%.12s", r.change.Head),
			Reason: r.held})
	case r.run == nil:
		return r.show(ctx, forge.Outcome{Stage: forge.Running, Key: fmt.Sprintf("running-%.12s", r.change.Head)})
	case r.report == nil:
		return r.show(ctx, forge.Outcome{Stage: forge.Running, Key: "running-" + publicName(r.run.ID)})
	}
	outcome := forge.Outcome{Stage: forge.Done, Key: publicName(r.run.ID), Report: r.report, Since: r.run.Since}
	if r.options.PublicURL != "" {
		outcome.ReportURL = r.options.PublicURL + "/reports/" + r.run.ID
	}
	if err := r.applyAcceptance(ctx); err != nil {
		return err
	}
	if r.report.Verdict.AcceptedBy != "" {
		outcome.Key += "-accepted"
	}
	return r.show(ctx, outcome)
}

// applyAcceptance applies an acceptance to the report, or drops it for good if the findings are no longer the same.
func (r *reconciler) applyAcceptance(ctx context.Context) error {
	verdict, acceptance := &r.report.Verdict, &r.known.Acceptance
	if !verdict.Pass && acceptance.By != "" && acceptance.Findings == verdict.Fingerprint {
		verdict.Pass, verdict.AcceptedBy = true, acceptance.By
	}
	if r.run.AcceptedBy != verdict.AcceptedBy {
		if err := r.store.MarkAccepted(ctx, r.run.ID, verdict.AcceptedBy); err != nil {
			return err
		}
	}
	if r.known.Shown == r.run.ID {
		return nil
	}
	if r.known.Shown = r.run.ID; verdict.AcceptedBy == "" && !r.run.Retry {
		*acceptance = store.Acceptance{}
	}
	return r.save(ctx, nil)
}

func (r *reconciler) show(ctx context.Context, outcome forge.Outcome) (err error) {
	if outcome.Memo, err = r.store.Memo(ctx, r.known.Key); err != nil {
		return err
	}
	return r.review.Publish(ctx, outcome)
}
