package diffing

import (
	"cmp"
	"context"

	"fleetdiff/diffing/findings"
	"fleetdiff/diffing/fleet"
)

// told returns what the evaluation tells of the target's part in the fleet.
func (ev *evaluation) told(ctx context.Context, err error) *findings.Findings {
	if !ev.task.InFleet && !ev.task.Quiet {
		return &findings.Findings{}
	}
	update := fleet.Update{Name: ev.task.Name, Quiet: ev.task.Quiet}
	blobs := map[string][]byte{}
	err = cmp.Or(err, ev.fillUpdate(&update, blobs))
	if err != nil {
		update.Head, update.Lost = nil, cmp.Or(context.Cause(ctx), err).Error()
	}
	return &findings.Findings{Updates: []findings.Update{{Engine: ev.task.Engine, Update: update}}, Blobs: blobs}
}

func (ev *evaluation) fillUpdate(update *fleet.Update, blobs map[string][]byte) (err error) {
	defer recoverInto(&err)
	if ev.Before != nil {
		base := ev.baseVisit
		base.Failed, base.Exports = ev.Before.Failed(), fleet.Store(blobs, exportsOf(ev.Before, ev.topics))
		update.Base = &base
	}
	switch {
	case ev.waits || ev.headLog == nil:
	case ev.After == ev.Before:
		update.Head = &fleet.Visit{AsBase: true}
	default:
		update.Head = &fleet.Visit{Asked: ev.headLog.Asked(), Failed: ev.After.Failed(),
			Exports: fleet.Store(blobs, exportsOf(ev.After, ev.topics))}
		update.Causes, update.Through = ev.ownCauses(), ev.Target.Through
	}
	return nil
}
