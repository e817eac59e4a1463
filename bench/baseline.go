package main

import "fmt"

// allowedGrowth is how much more CPU or memory than the baseline a diff may take.
const allowedGrowth = 1.2

// A baseline is another fleetdiff program, which repeats every diff right after this one.
type baseline struct {
	program string
	// names keeps the order in which the diffs first ran.
	names        []string
	ours, theirs map[string][]usage
}

func newBaseline(program string) *baseline {
	return &baseline{program: program, ours: map[string][]usage{}, theirs: map[string][]usage{}}
}

// repeat runs a diff with the baseline's program, which has caches of its own, and records both usages.
func (l *baseline) repeat(b *bench, c command, ours usage) error {
	c.line = append([]string{l.program}, c.line[1:]...)
	if c.cache != "" {
		c.cache += "-baseline"
	}
	theirs, _, err := b.measureAlone(c)
	if err != nil {
		return err
	}
	if l.ours[c.diffName] == nil {
		l.names = append(l.names, c.diffName)
	}
	l.ours[c.diffName] = append(l.ours[c.diffName], ours)
	l.theirs[c.diffName] = append(l.theirs[c.diffName], theirs)
	return nil
}

// results compares the medians of the runs of each name.
func (l *baseline) results() []result {
	limit := target{fmt.Sprintf("at most %g× the CPU and memory", allowedGrowth), func(ours, theirs usage) bool {
		return ours.CPU <= theirs.times(allowedGrowth).CPU && float64(ours.Peak) <= allowedGrowth*float64(theirs.Peak)
	}}
	var results []result
	for _, name := range l.names {
		results = append(results, result{
			work:    name,
			peer:    "the baseline",
			ours:    medianOf(l.ours[name]),
			theirs:  medianOf(l.theirs[name]),
			targets: []target{limit},
		})
	}
	return results
}
