package diffing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/fleet"
)

// A candidate is a target of either side, while it is decided whether to evaluate it.
type candidate struct {
	Task
	// before and after are nil on a side that lacks the target.
	before, after *engine.Target
	// mayFail is set if only evaluating the target shows whether it works, touched or not.
	mayFail bool
	// visit is what its source or its record says that it asks of the fleet.
	visit *fleet.Visit
	// These are for a target that is left out, since an evaluation gives its own.
	read  []string
	notes []string
	gaps  []engine.Gap
}

// either returns the target as the base has it, or else as the head does.
func (c *candidate) either() *engine.Target { return cmp.Or(c.before, c.after) }

func (c *candidate) unevaluable() bool {
	return c.before != nil && c.before.Unevaluable || c.after != nil && (c.after.Unevaluable || c.after.Placeholder)
}

// list returns the targets of both sides, by name.
func (e *openEngine) list(ctx context.Context, oneTree bool) ([]*candidate, error) {
	var before, after []engine.Target
	var baseErr, headErr error
	var group errgroup.Group
	group.Go(func() error {
		before, baseErr = e.base.Targets(ctx)
		return nil
	})
	if !oneTree {
		after, headErr = e.head.Targets(ctx)
	}
	if _ = group.Wait(); oneTree {
		after, headErr = before, baseErr
	}
	// A side whose code cannot be listed has not lost its targets: they fail there.
	if engine.IsProblem(baseErr) && len(after) > 0 {
		before, baseErr = withoutSources(after), nil
	} else if engine.IsProblem(headErr) && len(before) > 0 {
		before, after, headErr = withoutSources(before), withoutSources(before), nil
	}
	if err := cmp.Or(headErr, baseErr); err != nil {
		return nil, fmt.Errorf("%s: %w", e.info.Name, err)
	}
	if len(before)+len(after) == 0 && e.info.NoTargets != "" {
		return nil, fmt.Errorf("%s: %s", e.info.Name, e.info.NoTargets)
	}
	return e.pair(before, after), nil
}

func withoutSources(targets []engine.Target) []engine.Target {
	bare := make([]engine.Target, len(targets))
	for i, target := range targets {
		bare[i] = engine.Target{Name: target.Name, Kind: target.Kind}
	}
	return bare
}

func (e *openEngine) pair(before, after []engine.Target) []*candidate {
	byName := func(a, b engine.Target) int { return strings.Compare(a.Name, b.Name) }
	before = slices.DeleteFunc(slices.Clone(before), func(t engine.Target) bool { return t.Placeholder })
	slices.SortFunc(before, byName)
	slices.SortFunc(after, byName)
	all := make([]*candidate, 0, len(after))
	for len(before)+len(after) > 0 {
		c := &candidate{}
		inBase := len(after) == 0 || len(before) > 0 && before[0].Name <= after[0].Name
		inHead := len(before) == 0 || len(after) > 0 && after[0].Name <= before[0].Name
		if inBase {
			c.before, before = &before[0], before[1:]
		}
		if inHead {
			c.after, after = &after[0], after[1:]
		}
		target := cmp.Or(c.after, c.before)
		c.Task = Task{
			Engine: e.info.Name, Name: target.Name, Kind: cmp.Or(target.Kind, kindOf(target.Name)), Cost: target.Cost,
			InBase: inBase, InHead: inHead, Instant: e.info.Instant, Cached: e.info.Cached,
			InFleet: len(e.info.Topics) > 0,
		}
		all = append(all, c)
	}
	return all
}
