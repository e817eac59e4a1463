package diffing

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"fleetdiff/diffing/compare"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/fleet"
	"fleetdiff/diffing/redact"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/value"
)

// A KeyHistory is a value at the head, redacted, with the places that made it in order.
type KeyHistory struct {
	Lines   []string
	Origins []engine.Origin
}

// ExplainTarget returns the targets of that name as a run would report them. It evaluates others only if one asks.
func (s *Session) ExplainTarget(ctx context.Context, name string) ([]report.Target, error) {
	selection, err := s.Select(ctx)
	if err != nil {
		return nil, err
	}
	selection.Work = slices.DeleteFunc(selection.Work, func(task Task) bool { return task.Name != name })
	for _, round := range selection.Rounds.Engines {
		round.State.WantOnly(name)
	}
	if err := s.Settle(ctx, selection); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(s.Join(selection).Targets, func(t report.Target) bool { return t.Name != name }), nil
}

// ExplainKey tells where a target gets a pillar key, written a:b:c, or a resource.
// It comes after ExplainTarget, which has the fleet settle.
func (s *Session) ExplainKey(ctx context.Context, engineName, target, key string) (*KeyHistory, error) {
	e, err := s.engine(engineName)
	if err != nil {
		return nil, err
	}
	snapshot, err := e.evaluateHead(ctx, target, e.views[fleet.Head].Ask)
	redactor := s.secrets.Redactor(snapshot)
	if err != nil {
		return nil, fmt.Errorf("%s does not render:\n%s", target, redactor.Message(err.Error()))
	}
	for _, item := range snapshot.Items {
		var keys []string
		if rest, found := strings.CutPrefix(key, item.Address+":"); found {
			keys = splitKeys(item.Value, rest)
		} else if item.Address == "parameters" {
			keys = splitKeys(item.Value, key)
		}
		if keys == nil && item.Address != key {
			continue
		}
		v, scope := item.Value, compare.ScopeOf(redactor.Rules, &item)
		for _, name := range keys {
			v, scope = v.Get(name), redactor.Enter(scope, v, name)
		}
		history := &KeyHistory{Lines: redact.Lines(redactor, v, scope)}
		if snapshot.Origins != nil {
			difference, err := e.comparer.Compare(ctx, snapshot.Inputs...)
			history.Origins = slices.DeleteFunc(slices.Clone(snapshot.Origins(item.Address, keys, difference.Parts())),
				func(origin engine.Origin) bool { return origin.Relation == engine.Lacks })
			return history, err
		}
		return history, nil
	}
	return nil, fmt.Errorf("%s has no %q; `fleetdiff render %s` shows what it has", target, key, target)
}

// splitKeys finds the path that a:b:c spells in v, whose keys may hold colons themselves.
func splitKeys(v *value.Value, path string) []string {
	for key, inner := range v.Entries() {
		for _, spelling := range []string{key, strconv.Quote(key)} {
			if path == spelling {
				return []string{key}
			}
			if rest, found := strings.CutPrefix(path, spelling+":"); found {
				if keys := splitKeys(inner, rest); keys != nil {
					return append([]string{key}, keys...)
				}
			}
		}
	}
	return nil
}
