package fleet

import (
	"context"
	"fmt"
	"slices"
)

const leftOut = "the change may reach it through other targets, but the selectors leave it out; add `auto` to them"

// A Doubt says why the last result of a target that reads from others cannot be trusted.
type Doubt struct {
	Name, Message string
	// Void is set if what was found for the target means nothing.
	Void bool
}

// Doubts is for a fleet that needs no more rounds.
func (p *Planner) Doubts(ctx context.Context) (doubts []Doubt) {
	if !p.Asking && !slices.ContainsFunc(p.Members, (*Member).Asks) {
		return nil
	}
	// The selectors may have left out every target that asks, so that no round has looked at their answers.
	if p.Views.Update(p.State); !p.Live {
		p.moved(ctx, Head)
	}
	// unseen holds the targets whose exports on the head are anybody's guess.
	unseen := map[*Member]bool{}
	for _, m := range p.Members {
		if m.Unsettled || m.InHead && (m.Head == nil || m.Lost != "" && !m.Head.AsBase) {
			unseen[m] = true
		}
		switch {
		case m.Lost != "":
			doubts = append(doubts, Doubt{Name: m.Name, Void: true, Message: m.Lost})
		case m.Unsettled:
			doubts = append(doubts, Doubt{Name: m.Name, Void: true, Message: fmt.Sprintf(
				"what it reads from other targets still moved after %d rounds; "+
					"look for exports that depend on each other, or on a random value", MaxRounds)})
		case !m.Wanted && m.Head != nil && !m.Head.AsBase: // evaluated for the sake of others, and not compared
			doubts = append(doubts, Doubt{Name: m.Name, Message: leftOut})
		}
	}
	// Nothing tells whose answers such a target has a share in.
	unknown := slices.IndexFunc(p.Members, func(m *Member) bool { return !p.Live && p.lacksBase(m) })
	for {
		messages := ask(p, func(m *Member) string {
			switch {
			case unseen[m] || !m.Asks() || !m.InHead:
				return ""
			case unknown >= 0:
				return fmt.Sprintf("it may read from `%s`, which was not checked", p.Members[unknown].Name)
			}
			return p.doubt(ctx, m, unseen)
		})
		known := len(doubts)
		for i, m := range p.Members {
			if messages[i] != "" {
				doubts, unseen[m] = append(doubts, Doubt{Name: m.Name, Message: messages[i]}), true
			}
		}
		if len(doubts) == known {
			return doubts
		}
	}
}

func (p *Planner) doubt(ctx context.Context, m *Member, unseen map[*Member]bool) string {
	if !m.Wanted && m.Head.AsBase && p.Views.Differ(ctx, m.asked(Base)) {
		return leftOut
	}
	if len(unseen) == 0 {
		return ""
	}
	if other := p.readsFrom(ctx, m, unseen); other != "" {
		return fmt.Sprintf("it reads from `%s`, which was not checked", other)
	}
	return ""
}

// readsFrom returns the first target by name that has a share in m's answers and is unseen, if any.
func (p *Planner) readsFrom(ctx context.Context, m *Member, unseen map[*Member]bool) (first string) {
	for _, asked := range m.asked(Head) {
		for name := range p.Views[Head].from(ctx, asked.Question) {
			if other := p.Member(name); other != m && unseen[other] && (first == "" || name < first) {
				first = name
			}
		}
	}
	return first
}
