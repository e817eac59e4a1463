package diffing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/selector"
)

// A Selection is the outcome of selection. It survives a trip through JSON.
type Selection struct {
	// Work is what to evaluate, in the best order.
	Work []Task
	// LeftOut are the other targets, as the report will list them.
	LeftOut []Target
	Notes   []string
	Errors  []string
}

// A Task is one target to evaluate.
type Task struct {
	Engine string
	Candidate
	// Instant repeats the engine's trait.
	Instant bool
}

// Select decides which targets to evaluate.
func (s *Session) Select(ctx context.Context) (*Selection, error) {
	plan := &Selection{}
	matched := make([]bool, len(s.job.Selectors))
	for _, engine := range s.engines {
		traits := engine.Traits()
		candidates, err := engine.Candidates(ctx)
		if err != nil {
			return nil, s.redactError(fmt.Errorf("%s: %w", traits.Name, err))
		}
		plan.LeftOut = slices.Grow(plan.LeftOut, len(candidates))
		for _, candidate := range candidates {
			candidate.Requested = matchName(s.job.Selectors, candidate.Name, matched) || candidate.Requested
			candidate.Kind = cmp.Or(candidate.Kind, kindOf(candidate.Name))
			s.place(plan, Task{traits.Name, candidate, traits.Instant})
		}
	}
	plan.noteUnmatched(s.job.Selectors, matched)
	plan.order()
	if s.job.Base != nil {
		s.checkOtherFiles(plan)
	}
	return plan, nil
}

// matchName reports whether any selector picks name, and notes in matched which do.
func matchName(selectors selector.Set, name string, matched []bool) (picked bool) {
	for i, one := range selectors {
		if one.MatchName(name) {
			picked, matched[i] = true, true
		}
	}
	return picked
}

const leftOutBySelectors = "the change may touch it, but the selectors leave it out; add `auto` to them"

func (s *Session) place(plan *Selection, task Task) {
	task.Touched = task.Touched || task.InBase != task.InHead
	automatic := task.Touched && (!s.job.Only || s.job.Selectors.Auto())
	switch {
	case automatic:
	case task.Requested:
		task.Reason = "it was asked for"
	case s.job.All:
		task.Reason = "all targets were asked for"
	default:
		target := task.target()
		if task.Touched {
			target.State, target.Reason = Unchecked, leftOutBySelectors
		}
		if task.Note != "" && !slices.Contains(plan.Notes, task.Note) {
			plan.Notes = append(plan.Notes, task.Note)
		}
		plan.LeftOut = append(plan.LeftOut, target)
		return
	}
	plan.Work = append(plan.Work, task)
}

func (t Task) target() Target {
	return Target{Name: t.Name, Engine: t.Engine, Kind: t.Kind, State: Unchanged, Touched: t.Touched, Reason: t.Reason}
}

// kindOf takes hosts that differ only from their number on to be alike.
func kindOf(name string) string {
	if end := strings.IndexAny(name, "0123456789."); end > 0 {
		return cmp.Or(strings.TrimRight(name[:end], "-_"), name)
	}
	return name
}

func (p *Selection) noteUnmatched(selectors selector.Set, matched []bool) {
	for i, one := range selectors {
		if one.ByName() && !matched[i] {
			p.Notes = append(p.Notes, fmt.Sprintf("The selector `%s` matches no target.", one))
		}
	}
}

// order puts one target of each kind first, in case time runs out, and then
// the dearest, so that the workers finish together.
func (p *Selection) order() {
	slices.SortFunc(p.Work, func(a, b Task) int {
		return cmp.Or(cmp.Compare(b.Cost, a.Cost), strings.Compare(a.Engine, b.Engine), strings.Compare(a.Name, b.Name))
	})
	var first, rest []Task
	seen := map[[2]string]bool{}
	for _, task := range p.Work {
		if kind := [2]string{task.Engine, task.Kind}; seen[kind] {
			rest = append(rest, task)
		} else {
			first, seen[kind] = append(first, task), true
		}
	}
	p.Work = append(first, rest...)
}

// checkOtherFiles looks at the changes that no engine can judge.
func (s *Session) checkOtherFiles(plan *Selection) {
	for _, change := range git.Changes(s.job.Base, s.job.Head) {
		switch {
		case change.Before.Mode == git.Submodule || change.After.Mode == git.Submodule:
			plan.Errors = append(plan.Errors,
				fmt.Sprintf("The submodule `%s` changed, and fleetdiff cannot see inside submodules; review it by other means.", change.Path))
		case change.After.Mode == git.Symlink:
			plan.Notes = append(plan.Notes, fmt.Sprintf("The symlink `%s` leads to no file of the repository, and was not followed.", change.Path))
		case slices.Contains(config.FileNames, change.Path):
			if _, err := config.Load(s.job.Head); err != nil {
				plan.Errors = append(plan.Errors, "The new settings are not valid: "+err.Error())
			}
			plan.Notes = append(plan.Notes, fmt.Sprintf("This change edits `%s`. It is judged by the settings as they were before.", change.Path))
		}
	}
}
