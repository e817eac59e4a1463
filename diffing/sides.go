package diffing

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/fleet"
)

// evaluateSides spares the head if the base's inputs and answers show that it would give the same.
func (ev *evaluation) evaluateSides(ctx context.Context) (err error) {
	if ev.Introduced != nil {
		return ev.evaluateOnce(ctx)
	}
	e, task := ev.engine, ev.task
	base := func() (err error) {
		defer recoverInto(&err)
		if task.InBase {
			ev.Before, ev.baseVisit, err = e.evaluateBase(ctx, task.Name, ev.views[fleet.Base])
		}
		return err
	}
	head := func() (err error) {
		if task.InHead {
			ev.After, err = e.head.Evaluate(ctx, engine.Request{Target: task.Name, Ask: ev.headLog.Ask})
		}
		return err
	}
	if e.info.BothAtOnce && ev.idleWorkers && task.Decided && !task.BaseOnly {
		var group errgroup.Group
		group.Go(base)
		err = head()
		return cmp.Or(group.Wait(), err)
	}
	if err := base(); err != nil {
		return err
	}
	// The head starts from the base as that has settled.
	if ev.waits = task.BaseOnly || len(ev.baseVisit.Asked) > 0 && !ev.baseSettled; ev.waits {
		return nil
	}
	if !task.Decided && task.InBase && task.InHead {
		touch, err := ev.session.touch(ctx, e, ev.Before, ev.Before.Failed())
		if err != nil {
			return err
		}
		ev.Target.Touched, ev.Target.Reason = touch.reason != "", cmp.Or(touch.reason, task.Reason)
	}
	asked := task.Requested || ev.Before != nil && ev.session.selects(ev.Before.Contents)
	if ev.Target.Touched || asked || ev.views.Differ(ctx, ev.baseVisit.Asked) {
		return head()
	}
	ev.After = ev.Before
	return nil
}

// evaluateBase takes a snapshot from the cache if a record holds, and otherwise records it.
// The visit has no exports yet.
func (e *openEngine) evaluateBase(
	ctx context.Context, target string, view *fleet.View,
) (*engine.Snapshot, fleet.Visit, error) {
	if snapshot, visit := e.cachedSnapshot(ctx, target, view); snapshot != nil {
		return snapshot, visit, nil
	}
	log := view.NewLog()
	snapshot, err := e.base.Evaluate(ctx, engine.Request{Target: target, Ask: log.Ask})
	visit := fleet.Visit{Asked: log.Asked()}
	if err == nil && e.info.Cached {
		visit.Key = e.records.Keep(ctx, target, snapshot, visit.Asked, e.secrets.Of(snapshot))
	}
	if visit.Key != "" && len(e.info.Topics) > 0 {
		e.records.KeepExports(visit.Key, exportsOf(snapshot, e.info.Topics))
	}
	return snapshot, visit, err
}

// cachedSnapshot returns nil unless a record holds with the view's answers, and the cache still has its snapshot.
func (e *openEngine) cachedSnapshot(
	ctx context.Context, target string, view *fleet.View,
) (*engine.Snapshot, fleet.Visit) {
	if !e.info.Cached {
		return nil, fleet.Visit{}
	}
	record := e.records.Find(ctx, target, view)
	if record == nil {
		return nil, fleet.Visit{}
	}
	snapshot := e.restore(ctx, target, record.SnapshotKey)
	if snapshot != nil {
		snapshot.Inputs = record.Inputs
	}
	return snapshot, fleet.Visit{Asked: record.Asked, Key: record.SnapshotKey}
}

// restore returns a snapshot of the base without its inputs, or nil if the cache has lost it.
func (e *openEngine) restore(ctx context.Context, target, key string) *engine.Snapshot {
	saved := e.records.Saved(key)
	if saved == nil {
		return nil
	}
	snapshot, err := e.base.Evaluate(ctx, engine.Request{Target: target, Saved: saved})
	if err != nil {
		return nil
	}
	return snapshot
}

// recallExports reads a cached snapshot only for a topic that no run has asked it for.
func (e *openEngine) recallExports(ctx context.Context, m *fleet.Member, topics []string) map[string][]byte {
	kept, exports := e.records.Exports(m.Base.Key), map[string][]byte{}
	var missing []string
	for _, topic := range topics {
		if data, known := kept[topic]; known {
			exports[topic] = data
		} else {
			missing = append(missing, topic)
		}
	}
	if len(missing) == 0 {
		return exports
	}
	snapshot := e.restore(ctx, m.Name, m.Base.Key)
	if snapshot == nil {
		return nil
	}
	for topic, data := range exportsOf(snapshot, missing) {
		kept[topic], exports[topic] = data, data
	}
	e.records.KeepExports(m.Base.Key, kept)
	return exports
}

// exportsOf has an entry for each topic, unless the snapshot failed.
func exportsOf(snapshot *engine.Snapshot, topics []string) map[string][]byte {
	if snapshot == nil || snapshot.Failed() {
		return nil
	}
	exports := make(map[string][]byte, len(topics))
	for _, topic := range topics {
		if exports[topic] = nil; snapshot.Exports != nil {
			exports[topic] = snapshot.Exports(topic)
		}
	}
	return exports
}
