package learn

import (
	"slices"

	"fleetdiff/diffing/compare"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// A learner teaches a redactor the secrets of snapshots, so that their copies are hidden too.
type learner struct {
	*secrets.Redactor
	// recent are the last few kinds of host that it has read, the latest last. What another shares with one is skipped.
	recent []example
}

// An example has a host's trees of keys and its lists, by address.
type example struct {
	classes []string
	trees   map[string]*value.Value
}

const maxExamples = 8

// learn reads snapshots, which may be nil.
func (l *learner) learn(snapshots ...*engine.Snapshot) {
	for _, snapshot := range snapshots {
		if snapshot == nil {
			continue
		}
		l.Known.Add(snapshot.Secrets...)
		if len(snapshot.Items) == 0 {
			continue
		}
		trees := map[string]*value.Value{}
		seen := l.swapExample(example{snapshot.Contents.Classes, trees})
		for _, item := range snapshot.Items {
			scope := compare.ScopeOf(l.Rules, &item)
			l.LearnName(item.Address)
			l.Learn(item.Value, seen[item.Address], scope)
			if item.Role == engine.Keys || item.Value.Is(value.List) {
				trees[item.Address] = item.Value
			}
			if item.Planned != nil {
				l.Learn(item.Planned.Prior, nil, scope)
			}
		}
	}
}

// swapExample keeps next, and returns the trees of a host with the same classes, or else of the latest.
func (l *learner) swapExample(next example) (trees map[string]*value.Value) {
	at := slices.IndexFunc(l.recent, func(e example) bool { return slices.Equal(e.classes, next.classes) })
	if at >= 0 {
		trees = l.recent[at].trees
		l.recent = slices.Delete(l.recent, at, at+1)
	} else if len(l.recent) > 0 {
		trees = l.recent[len(l.recent)-1].trees
	}
	if l.recent = append(l.recent, next); len(l.recent) > maxExamples {
		l.recent = slices.Delete(l.recent, 0, 1)
	}
	return trees
}
