package bot

import (
	"context"
	"fmt"

	"fleetdiff/bot/forge"
	"fleetdiff/bot/internal/store"
	"fleetdiff/internal/digest"
)

// verdict is what a waiting job is told.
func (r *reconciler) verdict() forge.Verdict {
	switch {
	case r.held != "":
		return forge.Block
	case r.report == nil:
		return forge.Pending
	case r.report.Verdict.Pass || r.accepted():
		return forge.Pass
	}
	return forge.Block
}

func (r *reconciler) accepted() bool {
	acceptance := r.known.Acceptance
	return acceptance.By != "" && acceptance.Findings == r.report.Verdict.Fingerprint && !r.run.Waits()
}

func (r *reconciler) publish(ctx context.Context) error {
	switch {
	case r.held != "":
		key := fmt.Sprintf("held-%.12s", r.change.Head)
		if len(r.dependencies) > 0 { // the reason may be a dependency's commit
			key += "-" + digest.Of(r.held)[:8]
		}
		if r.known.Dormant {
			key = "dormant-" + publicName(r.known.Shown)
		}
		return r.show(ctx, forge.Outcome{Stage: forge.Held, Key: key, Reason: r.held})
	case r.run == nil:
		return r.show(ctx, forge.Outcome{Stage: forge.Running, Key: fmt.Sprintf("running-%.12s", r.change.Head)})
	case r.report == nil:
		return r.show(ctx, forge.Outcome{Stage: forge.Running, Key: "running-" + publicName(r.run.ID)})
	}
	outcome := forge.Outcome{Stage: forge.Done, Key: publicName(r.run.ID), Report: r.report, Since: r.run.Since}
	if r.options.PublicURL != "" {
		outcome.ReportURL = r.reportURL(r.run.ID)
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
	if !verdict.Pass && r.accepted() {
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
	r.known.Shown = r.run.ID
	if verdict.AcceptedBy == "" && !r.run.Retry {
		*acceptance = store.Acceptance{}
	}
	return r.save(ctx, nil)
}

func (r *reconciler) show(ctx context.Context, outcome forge.Outcome) (err error) {
	outcome.Automatic = r.run != nil && r.run.Automatic
	if outcome.Memo, err = r.store.Memo(ctx, r.known.Key); err != nil {
		return err
	}
	return r.review.Publish(ctx, outcome)
}
