package diffing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"fleetdiff/diffing/findings"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/selector"
)

// A Selection says what to evaluate. It survives a trip through JSON.
type Selection struct {
	// Work is that of the round in hand, in the best order.
	Work []Task
	// LeftOut are the other targets, as the report will list them.
	LeftOut []report.Target
	// Known is what sources, records and earlier rounds have told.
	Known  *findings.Findings
	Rounds *Rounds
	Notes  []string
	Errors []string
	// RoutineNotes are those that every change to the target branch gets.
	RoutineNotes []string
}

// A Task is one target to evaluate.
type Task struct {
	Engine, Name, Kind string
	InBase, InHead     bool
	// Decided is set if the target's inputs are known, so that Touched is final.
	// Otherwise Touched is set until the base's evaluation tells.
	Decided, Touched bool
	// Requested is set if both sides must be evaluated even if the target is not touched.
	Requested bool
	// Reason completes "selected because …". `Backticks` mark names.
	Reason string
	Cost   float64
	// Neighbours are the hosts that an added one is most likely to resemble.
	Neighbours []string
	// Instant and Cached repeat the engine's Info.
	Instant, Cached bool
	// InFleet is set if the engine's targets may read from each other, and Asks if this one is known to.
	InFleet, Asks bool
	// Quiet is set if only what the target asks and exports is needed, and BaseOnly if only on the base.
	Quiet, BaseOnly bool
}

func (t Task) target() report.Target {
	return report.Target{Name: t.Name, Engine: t.Engine, Kind: t.Kind, State: report.Unchanged,
		Touched: t.Touched, Reason: t.Reason, Asks: t.Asks}
}

// Select decides which targets to evaluate. It fails only if no engine can list its targets.
func (s *Session) Select(ctx context.Context) (*Selection, error) {
	selection, known := &Selection{Rounds: &Rounds{Engines: map[string]*Round{}}}, findings.NewCollector()
	if cause := s.job.Unopened; cause != nil {
		selection.Known, selection.Errors = known.Findings(), []string{"Nothing could be checked: " + cause.Error()}
		return selection, nil
	}
	matched := make([]bool, len(s.job.Selectors))
	failures := slices.Clone(s.failures)
	for _, e := range s.engines {
		candidates, err := s.candidates(ctx, e)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		s.findNeighbours(e, candidates)
		for _, c := range candidates {
			c.Requested = matchName(s.job.Selectors, c.Name, matched) || c.Requested
		}
		s.selectAmong(ctx, e, candidates, selection, known)
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if len(failures) == len(s.failures)+len(s.engines) {
		return nil, s.sources.HideInError(s.blameMissing(errors.Join(failures...)))
	}
	for _, err := range failures {
		selection.Errors = append(selection.Errors, "One engine could not run. "+err.Error())
	}
	for i, one := range s.job.Selectors {
		if one.ByName() && !matched[i] {
			selection.Notes = append(selection.Notes, fmt.Sprintf("The selector `%s` matches no target.", one))
		}
	}
	selection.Errors = append(selection.Errors, s.parseUnread(ctx, known)...)
	selection.Known = s.withSecrets(known.Findings())
	selection.order()
	s.checkOtherFiles(selection)
	return selection, nil
}

// Touched returns the tasks of the targets that the change may touch directly, in whichever round they come.
func (s *Selection) Touched() (tasks []Task) {
	for _, task := range s.Work {
		if task.Touched && !task.InFleet {
			tasks = append(tasks, task)
		}
	}
	for _, round := range s.Rounds.Engines {
		for _, task := range round.Tasks {
			if task.Touched {
				tasks = append(tasks, task)
			}
		}
	}
	return tasks
}

// selectAmong adds one engine's candidates to the selection.
func (s *Session) selectAmong(
	ctx context.Context, e *openEngine, candidates []*candidate, selection *Selection, known *findings.Collector,
) {
	var work []Task
	selection.LeftOut = slices.Grow(selection.LeftOut, len(candidates))
	for _, c := range candidates {
		wanted := s.isWanted(c)
		// What is known of a target that reads from others holds only until a round reaches it.
		own, provisional := known, c.Asks && c.InFleet && !c.unevaluable()
		if provisional {
			own = findings.NewCollector()
		}
		if c.either().Source != nil { // whose files no answer can change
			known.AddRead(c.read)
		} else {
			own.AddRead(c.read)
		}
		if wanted {
			work = append(work, c.Task)
			continue
		}
		switch target, listed := s.leaveOut(ctx, e, c, own); {
		case provisional:
			own.AddTargets(target)
			known.AddProvisional(own.Findings())
		case listed:
			selection.LeftOut = append(selection.LeftOut, target)
		}
	}
	if round := s.newRound(e, candidates); round != nil {
		selection.Rounds.Engines[e.info.Name], work = round, s.firstRound(ctx, e, round, work, known)
	}
	selection.Work = append(selection.Work, work...)
}

func (s *Session) isAutomatic() bool { return !s.job.Only || s.job.Selectors.Auto() }

// matchName reports whether any selector picks name, and notes in matched which do.
func matchName(selectors selector.Set, name string, matched []bool) (picked bool) {
	for i, one := range selectors {
		if one.MatchName(name) {
			picked, matched[i] = true, true
		}
	}
	return picked
}

// isWanted reports whether to evaluate a candidate, and if so leaves the reason in it.
func (s *Session) isWanted(c *candidate) bool {
	automatic := s.isAutomatic()
	switch {
	case c.unevaluable():
		return false
	case automatic && c.Touched:
	case c.Requested:
		c.Reason = "it was asked for"
	case s.job.All:
		c.Reason = "all targets were asked for"
	case automatic && c.mayFail:
		c.Reason = "its code cannot all be read"
	default:
		return false
	}
	c.Requested = c.Requested || s.job.All
	return true
}

// leaveOut adds what is known of a target that is not evaluated, and returns it as the report lists it, if at all.
func (s *Session) leaveOut(
	ctx context.Context, e *openEngine, c *candidate, known *findings.Collector,
) (_ report.Target, listed bool) {
	target, gaps := c.target(), s.gapsHit(ctx, e, c.Name, c.gaps)
	if !c.unevaluable() {
		gaps = append(gaps, s.gapsHit(ctx, e, c.Name, submoduleGaps(s.missingFor(ctx, e, nil)))...)
	}
	if !c.InBase && c.after.Placeholder {
		for i := range gaps {
			gaps[i].Placeholder = true
		}
		known.AddGaps(gaps)
		return target, false
	}
	if c.Touched {
		target.State = report.Unchecked
		target.Reason = "the change may touch it, but the selectors leave it out; add `auto` to them"
		known.AddFailure(report.Failure{Engine: c.Engine, State: report.Unchecked, Targets: []string{c.Name},
			Message: target.Reason})
	}
	known.AddGaps(gaps)
	known.AddNotes(c.Name, c.notes)
	return target, true
}

// order puts one target of each kind first, in case time runs out, and then
// the dearest, so that the workers finish together.
func (s *Selection) order() {
	slices.SortFunc(s.Work, func(a, b Task) int {
		return cmp.Or(cmp.Compare(b.Cost, a.Cost), strings.Compare(a.Engine, b.Engine), strings.Compare(a.Name, b.Name))
	})
	var first, rest []Task
	seen := map[[2]string]bool{}
	for _, task := range s.Work {
		if kind := [2]string{task.Engine, task.Kind}; seen[kind] {
			rest = append(rest, task)
		} else {
			first, seen[kind] = append(first, task), true
		}
	}
	s.Work = append(first, rest...)
}
