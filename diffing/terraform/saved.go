package terraform

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
)

// Saved returns an engine for plans that were made elsewhere, by the name of their root.
//
// A plan of the target branch goes with the plan whose name ends most like its own. A plan
// without one is compared with a clean plan, so all that it does counts as the change's.
func Saved(plans, targetBranch map[string]*engine.Snapshot) (engine.Finder, error) {
	before, after := map[string]engine.Loader{}, map[string]engine.Loader{}
	names := slices.Sorted(maps.Keys(plans))
	for _, baseName := range slices.Sorted(maps.Keys(targetBranch)) {
		name, err := counterpart(baseName, names)
		if len(plans) == 1 && len(targetBranch) == 1 {
			name = names[0]
		}
		if err == nil && before[name] != nil {
			err = fmt.Errorf("two plans of the target branch go with %s", name)
		}
		if err != nil {
			return nil, fmt.Errorf("%w; name both plans of a root alike, as in ROOT=FILE", err)
		}
		before[name] = loaded(targetBranch[baseName])
		after[name] = func() (*engine.Snapshot, error) {
			return nil, errors.New("the target branch's plan was given, but not the change's")
		}
	}
	for name, plan := range plans {
		if before[name] == nil {
			before[name] = func() (*engine.Snapshot, error) { return &engine.Snapshot{}, nil }
			acts := func(item engine.Item) bool { return item.Planned.Action != "" }
			if plan != nil && len(plan.Problems) == 0 && slices.ContainsFunc(plan.Items, acts) {
				noted := *plan
				noted.Notes = append(slices.Clone(plan.Notes),
					"With no plan of the target branch to compare, what was already pending counts as this change's.")
				plan = &noted
			}
		}
		after[name] = loaded(plan)
	}
	return withRepository(engine.Saved(info, before, after), slices.Collect(maps.Keys(after))), nil
}

// loaded takes nil for a root that a log speaks of, but has no plan for.
func loaded(plan *engine.Snapshot) engine.Loader {
	return func() (*engine.Snapshot, error) {
		if plan == nil {
			return nil, errors.New("the log ends before this root's plan, or the root did not run")
		}
		return plan, nil
	}
}

// counterpart returns the name that shares the most final path elements with baseName, or else baseName.
func counterpart(baseName string, names []string) (string, error) {
	if slices.Contains(names, baseName) {
		return baseName, nil
	}
	best, most, tied := baseName, 0, false
	own := strings.Split(baseName, "/")
	for _, name := range names {
		other, shared := strings.Split(name, "/"), 0
		for shared < min(len(own), len(other)) && own[len(own)-1-shared] == other[len(other)-1-shared] {
			shared++
		}
		if shared > most {
			best, most, tied = name, shared, false
		} else if shared == most && most > 0 {
			tied = true
		}
	}
	if tied {
		return "", fmt.Errorf("the target branch's plan %s could go with several plans", baseName)
	}
	return best, nil
}
