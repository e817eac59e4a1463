package diffing

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"fleetdiff/diffing/compare"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/fleet"
	"fleetdiff/internal/align"
	"fleetdiff/internal/parallel"
)

const (
	// maxNeighbours is how many hosts an added one is compared with.
	maxNeighbours = 3
	// maxPairs bounds the search for those. Past it, only the hosts nearest in name order are looked at.
	maxPairs   = 200_000
	nearByName = 10
)

// findNeighbours gives each added host those that are most like it in their
// classes, where the source tells them, and then in their names. It uses no record, so the cache has no say.
func (s *Session) findNeighbours(e *openEngine, candidates []*candidate) {
	var added, kept []*candidate
	for _, c := range candidates {
		switch {
		case e.info.Plans || !c.InHead || c.unevaluable():
		case c.InBase:
			kept = append(kept, c)
		default:
			added = append(added, c)
		}
	}
	parallel.Each(s.job.Workers(), added, func(c *candidate) {
		pool := kept
		if len(added)*len(kept) > maxPairs {
			at, _ := slices.BinarySearchFunc(kept, c.Name, func(c *candidate, name string) int {
				return strings.Compare(c.Name, name)
			})
			pool = kept[max(at-nearByName, 0):min(at+nearByName, len(kept))]
		}
		c.Neighbours = mostSimilar(c, pool)
	})
}

func mostSimilar(c *candidate, pool []*candidate) (names []string) {
	own := map[string]bool{}
	for _, class := range c.headClasses() {
		own[class] = true
	}
	type score struct {
		name                   string
		otherClasses, sameText int
	}
	scores := make([]score, len(pool))
	for i, other := range pool {
		scores[i] = score{name: other.Name, otherClasses: len(own), sameText: align.Likeness(c.Name, other.Name)}
		for _, class := range other.headClasses() {
			if own[class] {
				scores[i].otherClasses--
			} else {
				scores[i].otherClasses++
			}
		}
	}
	slices.SortStableFunc(scores, func(a, b score) int {
		return cmp.Or(cmp.Compare(a.otherClasses, b.otherClasses), cmp.Compare(b.sameText, a.sameText))
	})
	for _, best := range scores[:min(len(scores), maxNeighbours)] {
		names = append(names, best.name)
	}
	return names
}

func (c *candidate) headClasses() []string {
	if c.after.Source == nil {
		return nil
	}
	source, _ := c.after.Source(c.Name) // without classes, names decide
	return source.Contents.Classes
}

// A neighbour is a host at the head, with what it asked of the fleet.
type neighbour struct {
	snapshot *engine.Snapshot
	asked    []fleet.Asked
}

// A neighbourKey names a host in one state of the fleet.
type neighbourKey struct {
	name string
	view *fleet.View
}

// evaluateNeighbours leaves out those that do not render. Their questions
// count as the added host's, so that it is compared with them as they settle.
func (ev *evaluation) evaluateNeighbours(ctx context.Context) (neighbours []compare.Neighbour) {
	e, view := ev.engine, ev.views[fleet.Head]
	for _, name := range ev.task.Neighbours {
		found := e.neighbours.Get(neighbourKey{name, view}, func() neighbour {
			log := view.NewLog()
			snapshot, _ := e.head.Evaluate(ctx, engine.Request{Target: name, Ask: log.Ask})
			return neighbour{snapshot, log.Asked()}
		})
		ev.headLog.Add(found.asked...)
		ev.Target.Asks = ev.Target.Asks || len(found.asked) > 0
		if found.snapshot != nil && !found.snapshot.Failed() && found.snapshot.Unfinished == "" {
			neighbours = append(neighbours, compare.Neighbour{Name: name, Snapshot: found.snapshot})
		}
	}
	return neighbours
}
