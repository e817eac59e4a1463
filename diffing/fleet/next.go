package fleet

import (
	"context"
	"slices"

	"fleetdiff/internal/parallel"
)

// MaxRounds is how often the answers of one side may move before the fleet counts as not settling.
const MaxRounds = 10

// A Need is a target to evaluate in the next round.
type Need struct {
	Name string
	// BaseOnly spares the head, and Quiet the comparison: only what the target asks and exports is needed.
	BaseOnly, Quiet bool
}

// A Planner takes a State from one round to the next.
type Planner struct {
	*State
	// Views are those of the last round. The planner brings them up to date for the coming one.
	Views *Views
	// Recall returns what a snapshot in the cache exports under the topics, or nil if the cache has lost it.
	Recall func(ctx context.Context, m *Member, topics []string) map[string][]byte
	// Workers is how many members are looked at at once.
	Workers int
}

// Next returns the targets that the fleet needs evaluated. There are none once it has settled.
func (p *Planner) Next(ctx context.Context) []Need {
	p.dropUnused()
	switch {
	case p.Live:
		p.BaseSettled = true
		if !p.Asking {
			return nil
		}
		p.Views.Update(p.State)
		return p.again(Head, p.members(func(m *Member) bool { return m.Wanted && p.movedLive(ctx, m) }))
	case !p.Asking:
		return nil
	}
	if needs := p.settleBase(ctx); len(needs) > 0 {
		return needs
	}
	return p.settleHead(ctx)
}

// NextForBase is Next for a job that has no change, and settles the base alone.
func (p *Planner) NextForBase(ctx context.Context) []Need {
	if !p.Asking {
		return nil
	}
	return p.settleBase(ctx)
}

func (p *Planner) settleBase(ctx context.Context) []Need {
	if p.BaseSettled {
		return nil
	}
	moved := p.moved(ctx, Base)
	if needs := p.gatherBase(); len(needs) > 0 {
		return needs
	}
	if needs := p.again(Base, moved); len(needs) > 0 {
		return needs
	}
	p.BaseSettled = true
	for _, m := range p.Members {
		m.Moved = 0
	}
	return nil
}

func (p *Planner) settleHead(ctx context.Context) []Need {
	moved := p.moved(ctx, Head)
	needs := p.gatherBase()
	lacksHead := func(m *Member) bool { return m.InHead && m.Head != nil && m.Head.lacks(p.Topics...) }
	for _, m := range p.members(lacksHead) {
		needs = slices.DeleteFunc(needs, func(need Need) bool { return need.Name == m.Name })
		needs = append(needs, Need{Name: m.Name, Quiet: !m.Wanted || !m.Asks()})
	}
	if len(needs) > 0 {
		return needs
	}
	// Those that the change touches come first, so that their readers are evaluated once.
	for _, m := range p.members(func(m *Member) bool { return m.Head == nil }) {
		needs = append(needs, Need{Name: m.Name, Quiet: !m.Wanted})
	}
	if len(needs) > 0 {
		return needs
	}
	return p.again(Head, moved)
}

// lacksBase reports whether a target's exports on the base are not all known.
func (s *State) lacksBase(m *Member) bool {
	return m.InBase && (m.Base == nil || m.Base.lacks(s.Topics...))
}

func (p *Planner) gatherBase() (needs []Need) {
	for _, m := range p.members(p.lacksBase) {
		needs = append(needs, Need{Name: m.Name, BaseOnly: true, Quiet: true})
	}
	return needs
}

// ask returns what question says of each member, and nothing for those that can no longer be evaluated.
// It must be safe for concurrent use.
func ask[T any](p *Planner, question func(*Member) T) []T {
	answers := make([]T, len(p.Members))
	parallel.Times(p.Workers, len(answers), func(i int) {
		if p.Members[i].active() {
			answers[i] = question(p.Members[i])
		}
	})
	return answers
}

// members returns those that pick wants, as ask does.
func (p *Planner) members(pick func(*Member) bool) (picked []*Member) {
	for i, wanted := range ask(p, pick) {
		if wanted {
			picked = append(picked, p.Members[i])
		}
	}
	return picked
}

// moved returns the targets whose answers on a side are no longer those that they got.
// Answering shows which topics are needed, and the cache may have those.
func (p *Planner) moved(ctx context.Context, side Side) []*Member {
	for {
		p.recall(ctx)
		p.Views.Update(p.State)
		moved := p.members(func(m *Member) bool { return !p.Views[side].Holds(ctx, m.asked(side)) })
		known := len(p.Topics)
		p.Topics = slices.Compact(slices.Sorted(slices.Values(append(p.Views[side].missedTopics(), p.Topics...))))
		if len(p.Topics) == known {
			return moved
		}
	}
}

func (p *Planner) recall(ctx context.Context) {
	lacking := p.members(func(m *Member) bool { return m.Base != nil && m.Base.Key != "" && m.Base.lacks(p.Topics...) })
	// In batches, since hosts of a role mostly export the same, which is then held once.
	for batch := range slices.Chunk(lacking, 64) {
		found := make([]map[string][]byte, len(batch))
		parallel.Times(p.Workers, len(batch), func(i int) { found[i] = p.Recall(ctx, batch[i], p.Topics) })
		for i, m := range batch {
			if found[i] == nil {
				m.Base.Key = ""
			}
			m.Base.addTopics(&Visit{Exports: Store(p.blobs(), found[i])})
		}
	}
}

// movedLive also serves a target that was never evaluated, whose questions come from its source.
func (p *Planner) movedLive(ctx context.Context, m *Member) bool {
	if m.Head != nil && m.Head.AsBase {
		return p.Views.Differ(ctx, m.asked(Base))
	}
	return m.Head != nil && (!p.Views[Base].Holds(ctx, m.asked(Base)) || !p.Views[Head].Holds(ctx, m.asked(Head)))
}

// again returns the next round of a side, unless it has had all its rounds.
func (p *Planner) again(side Side, moved []*Member) (needs []Need) {
	if len(moved) == 0 {
		return nil
	}
	p.Rounds[side]++
	for _, m := range moved {
		m.Moved = p.Rounds[side]
		needs = append(needs, Need{Name: m.Name, BaseOnly: side == Base, Quiet: side == Base || !m.Wanted})
	}
	if p.Rounds[side] <= MaxRounds {
		return needs
	}
	// Targets that feed each other take turns, so the round before counts too.
	for _, m := range p.Members {
		m.Unsettled = m.Unsettled || m.Moved >= MaxRounds
	}
	return nil
}
