package report

import (
	"maps"
	"slices"
)

// A Reach says which targets each cause reached. An empty one means that all reached all.
type Reach []Reached

// Reached is one cause with the targets that it reached.
type Reached struct {
	Cause   Cause    `json:"cause"`
	Targets []string `json:"targets" redact:"name"`
}

// A Blame is the targets of an edit, failure or effect, and what is known of their causes.
type Blame struct {
	Targets []string
	Causes  []Cause
	Reach   Reach
}

// Blame returns the edit's targets and causes.
func (e Edit) Blame() Blame { return Blame{e.Targets, e.Causes, e.Reach} }

// Blame returns the failure's targets and causes.
func (f Failure) Blame() Blame { return Blame{f.Targets, f.Causes, f.Reach} }

// Blame returns the effect's targets and causes.
func (e Effect) Blame() Blame { return Blame{e.Targets, e.Causes, e.Reach} }

// Join adds other's targets, each with its own causes. It appends to b's lists, and the result must be settled.
func (b Blame) Join(other Blame) (targets []string, causes []Cause, reach Reach) {
	if len(b.Reach)+len(other.Reach) > 0 || !slices.Equal(b.Causes, other.Causes) {
		reach = append(b.Spelled(), other.Spelled()...)
	}
	return append(b.Targets, other.Targets...), JoinCauses(b.Causes, other.Causes), reach
}

// Spelled returns the reach of every cause, even where that is all targets.
func (b Blame) Spelled() Reach {
	if len(b.Reach) > 0 {
		return b.Reach
	}
	var reach Reach
	targets := slices.Clone(b.Targets)
	for _, cause := range b.Causes {
		reach = append(reach, Reached{cause, targets})
	}
	return reach
}

// Settled lists each cause once, and only what reached the targets, which must be sorted and distinct.
func (b Blame) Settled() (causes []Cause, reach Reach) {
	if len(b.Reach) == 0 {
		return b.Causes, nil
	}
	reached := map[Cause][]string{}
	for _, part := range b.Reach {
		for _, target := range part.Targets {
			if _, among := slices.BinarySearch(b.Targets, target); among {
				reached[part.Cause] = append(reached[part.Cause], target)
			}
		}
	}
	causes, uneven := SortCauses(slices.Collect(maps.Keys(reached))), false
	for _, cause := range causes {
		targets := slices.Compact(slices.Sorted(slices.Values(reached[cause])))
		reach = append(reach, Reached{cause, targets})
		uneven = uneven || len(targets) < len(b.Targets)
	}
	if !uneven {
		return causes, nil
	}
	return causes, reach
}

// On returns the causes that reached one target. The blame must be settled.
func (b Blame) On(target string) []Cause {
	if len(b.Reach) == 0 {
		return b.Causes
	}
	var causes []Cause
	for _, part := range b.Reach {
		if _, reached := slices.BinarySearch(part.Targets, target); reached {
			causes = append(causes, part.Cause)
		}
	}
	return causes
}
