package bot

import (
	"context"
	"fmt"

	"fleetdiff/bot/forge"
	"fleetdiff/bot/internal/store"
)

func (l *look) publish(ctx context.Context) error {
	switch {
	case l.held != "":
		return l.show(ctx, forge.Outcome{Stage: forge.Held, Key: fmt.Sprintf("held-%.12s", l.change.Head), Reason: l.held})
	case l.run == nil:
		return l.show(ctx, forge.Outcome{Stage: forge.Running, Key: fmt.Sprintf("running-%.12s", l.change.Head)})
	case l.report == nil:
		return l.show(ctx, forge.Outcome{Stage: forge.Running, Key: "running-" + publicName(l.run.ID)})
	}
	outcome := forge.Outcome{Stage: forge.Done, Key: publicName(l.run.ID), Report: l.report, Since: l.run.Since}
	if l.options.PublicURL != "" {
		outcome.ReportURL = l.options.PublicURL + "/reports/" + l.run.ID
	}
	if err := l.settle(ctx); err != nil {
		return err
	}
	if l.report.Verdict.AcceptedBy != "" {
		outcome.Key += "-accepted"
	}
	return l.show(ctx, outcome)
}

// settle applies an acceptance to the report, or drops it for good if the findings are no longer the same.
func (l *look) settle(ctx context.Context) error {
	verdict, acceptance := &l.report.Verdict, &l.known.Acceptance
	if !verdict.Pass && acceptance.By != "" && acceptance.Findings == verdict.Fingerprint {
		verdict.Pass, verdict.AcceptedBy = true, acceptance.By
	}
	if l.run.AcceptedBy != verdict.AcceptedBy {
		if err := l.store.MarkAccepted(ctx, l.run.ID, verdict.AcceptedBy); err != nil {
			return err
		}
	}
	if l.known.Shown == l.run.ID {
		return nil
	}
	if l.known.Shown = l.run.ID; verdict.AcceptedBy == "" && !l.run.Retry {
		*acceptance = store.Acceptance{}
	}
	return l.save(ctx, nil)
}

func (l *look) show(ctx context.Context, outcome forge.Outcome) (err error) {
	if outcome.Memo, err = l.store.Memo(ctx, l.known.Key); err != nil {
		return err
	}
	return l.forge.Publish(ctx, l.change, outcome)
}
