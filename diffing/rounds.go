package diffing

import (
	"context"
	"maps"
	"slices"

	"fleetdiff/diffing/findings"
	"fleetdiff/diffing/fleet"
	"fleetdiff/internal/memory"
	"fleetdiff/internal/packed"
)

// Rounds holds, by engine, the targets that may read from each other. It is private, like Findings.
type Rounds struct{ Engines map[string]*Round }

// A Round is where one engine's targets stand.
type Round struct {
	State *fleet.State
	// Tasks holds the task that would evaluate each target again.
	Tasks map[string]Task
}

// MarshalText uses gob, since exports may hold any bytes.
func (r *Rounds) MarshalText() ([]byte, error) { return packed.Marshal(r.Engines) }

// UnmarshalText undoes MarshalText.
func (r *Rounds) UnmarshalText(text []byte) error { return packed.Unmarshal(text, &r.Engines) }

func (r *Rounds) states() findings.States {
	states := findings.States{}
	for name, round := range r.Engines {
		states[name] = round.State
	}
	return states
}

// newRound returns nil for an engine whose targets do not read from each other.
func (s *Session) newRound(e *openEngine, candidates []*candidate) *Round {
	if len(e.info.Topics) == 0 {
		return nil
	}
	round := &Round{Tasks: map[string]Task{}, State: &fleet.State{
		Live: e.info.Plans, Topics: slices.Sorted(slices.Values(e.info.Topics)),
	}}
	for _, c := range candidates {
		if c.unevaluable() {
			continue
		}
		m := &fleet.Member{Name: c.Name, InBase: c.InBase, InHead: c.InHead, Wanted: s.isAutomatic() || c.Requested}
		if c.InBase {
			m.Base = c.visit
		}
		if c.Decided && !c.Touched && !c.Requested {
			m.Head = &fleet.Visit{AsBase: true}
		}
		round.State.Add(m)
		task := c.Task
		// With other answers a target may read other files, which only its record or its evaluation tells.
		task.Decided = task.Decided && (c.either().Source != nil || c.InBase != c.InHead)
		round.Tasks[c.Name] = task
	}
	return round
}

func (s *Session) planner(e *openEngine, round *Round) *fleet.Planner {
	e.holdFleet(round)
	return &fleet.Planner{State: round.State, Views: &e.views, Recall: e.recallExports, Workers: s.job.Workers()}
}

// holdFleet has memory spared from when targets ask, since their exports then stay for the whole run.
func (e *openEngine) holdFleet(round *Round) {
	if round.State.Asking && e.stopSparing == nil {
		e.stopSparing = memory.Spare()
	}
}

// tasks returns the work that the needs call for.
func (r *Round) tasks(needs []fleet.Need) (work []Task) {
	for _, need := range needs {
		task := r.Tasks[need.Name]
		task.BaseOnly, task.Quiet = need.BaseOnly, need.Quiet
		work = append(work, task)
	}
	return work
}

// firstRound adds what the fleet needs to the targets that the change touches. Those
// that read from others wait until the base has settled, and then the fleet asks for them.
func (s *Session) firstRound(
	ctx context.Context, e *openEngine, round *Round, touched []Task, known *findings.Collector,
) []Task {
	needs := s.planner(e, round).Next(ctx)
	var work []Task
	taken := map[string]bool{}
	for _, task := range touched {
		if m := round.State.Member(task.Name); m.Asks() && !round.State.BaseSettled {
			m.Head = nil
			known.AddProvisional(waiting(task))
		} else {
			work, taken[task.Name] = append(work, task), true
		}
	}
	needs = slices.DeleteFunc(needs, func(need fleet.Need) bool { return taken[need.Name] })
	return append(work, round.tasks(needs)...)
}

// Next takes in the findings of all of the selection's work, and leaves the next round's work in it.
// The run is done when there is none. A task that no part holds is unchecked. It fails only if ctx ends.
func (s *Session) Next(ctx context.Context, selection *Selection, parts ...*findings.Findings) error {
	all := findings.NewCollector()
	all.Add(selection.Known)
	for _, part := range slices.Concat(parts, undone(selection.Work, parts)) {
		all.Add(part)
	}
	selection.Work = nil
	all.ApplyUpdates(selection.Rounds.states())
	for _, name := range slices.Sorted(maps.Keys(selection.Rounds.Engines)) {
		e, err := s.engine(name)
		if err != nil {
			return err
		}
		round := selection.Rounds.Engines[name]
		selection.Work = append(selection.Work, round.tasks(s.planner(e, round).Next(ctx))...)
	}
	if len(selection.Work) == 0 {
		s.endRounds(ctx, selection, all)
	}
	selection.Known = all.Findings()
	selection.order()
	return context.Cause(ctx)
}

// endRounds makes the last results of the targets that read from others final.
func (s *Session) endRounds(ctx context.Context, selection *Selection, all *findings.Collector) {
	for _, e := range s.engines {
		if round := selection.Rounds.Engines[e.info.Name]; round != nil {
			for _, doubt := range s.planner(e, round).Doubts(ctx) {
				all.Doubt(e.info.Name, doubt)
			}
		}
	}
	all.Finalise(selection.Rounds.states())
}

// Settle does all the rounds of a selection on this machine.
func (s *Session) Settle(ctx context.Context, selection *Selection) error {
	for {
		found, err := s.Evaluate(ctx, selection, selection.Work)
		if err != nil {
			return err
		}
		if err := s.Next(ctx, selection, found); err != nil || len(selection.Work) == 0 {
			return err
		}
	}
}

// waiting returns what a target comes to if no later round evaluates it.
func waiting(task Task) *findings.Findings {
	return findings.Unchecked(task.target(), "its turn never came; run again")
}

// undone explains the tasks that should have been evaluated, and that no part holds.
func undone(work []Task, parts []*findings.Findings) (missing []*findings.Findings) {
	const why = "its share of the run did not finish; run again"
	done := make(map[[2]string]bool, len(work))
	for _, part := range parts {
		for _, target := range part.Targets {
			done[[2]string{target.Engine, target.Name}] = true
		}
		for _, update := range part.Updates {
			done[[2]string{update.Engine, update.Name}] = true
		}
	}
	for _, task := range work {
		if done[[2]string{task.Engine, task.Name}] {
			continue
		}
		found := &findings.Findings{}
		if !task.Quiet {
			found = findings.Unchecked(task.target(), why)
		}
		if task.InFleet {
			found.Updates = []findings.Update{{Engine: task.Engine, Update: fleet.Update{Name: task.Name, Lost: why}}}
		}
		missing = append(missing, found)
	}
	return missing
}
