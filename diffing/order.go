package diffing

import (
	"cmp"
	"slices"
	"strings"

	"fleetdiff/internal/words"
)

func finishEdits(edits []Edit) []Edit {
	for i := range edits {
		edits[i].Targets = distinct(edits[i].Targets)
	}
	edits = joinByHostName(edits, (*Edit).absorb)
	for i := range edits {
		edit := &edits[i]
		edit.Targets, edit.Causes = distinct(edit.Targets), sortCauses(slices.Clone(edit.Causes))
		slices.SortFunc(edit.Resources, func(a, b Location) int {
			return cmp.Or(strings.Compare(a.Target, b.Target), words.CompareAddresses(a.Address, b.Address))
		})
		if len(edit.Resources) > 0 {
			edit.Address = edit.Resources[0].Address
		}
		edit.ID = digest(edit.identity())[:12]
		for j := range edit.Fields {
			edit.Fields[j].Diff = polish(edit.Fields[j].Diff)
		}
	}
	slices.SortFunc(edits, func(a, b Edit) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), compareBools(b.isForced(), a.isForced()), cmp.Compare(b.reach(), a.reach()),
			slices.Compare(a.Targets, b.Targets), words.CompareAddresses(a.Address, b.Address), strings.Compare(a.ID, b.ID))
	})
	return edits
}

// rank orders edits by danger, the worst lowest.
func (e Edit) rank() int {
	rank := 3
	if len(e.Resources) > 0 && e.Attribution != Resolved {
		if danger := slices.Index([]Action{Delete, Replace, Forget}, e.Action); danger >= 0 {
			rank = danger
		}
	}
	switch {
	case e.Cosmetic != "":
		rank = 6
	case e.PassThrough:
		rank = 5
	case e.Attribution == Resolved:
		rank = 4
	}
	if !e.Destroys {
		rank += 3
	}
	return rank + 10*(1+slices.Index([]Attribution{Pending, Drift, Unstable}, e.Attribution))
}

func finishFailures(failures []Failure) []Failure {
	for i := range failures {
		failures[i].Targets = distinct(failures[i].Targets)
	}
	failures = joinByHostName(failures, (*Failure).absorb)
	for i := range failures {
		failures[i].Targets = distinct(failures[i].Targets)
		failures[i].Message = shortenMessage(failures[i].Message)
	}
	states := []State{Broken, Failing, Unchecked, Fixed}
	slices.SortFunc(failures, func(a, b Failure) int {
		return cmp.Or(cmp.Compare(slices.Index(states, a.State), slices.Index(states, b.State)), cmp.Compare(len(b.Targets), len(a.Targets)),
			slices.Compare(a.Targets, b.Targets), strings.Compare(a.Message, b.Message), strings.Compare(a.File, b.File),
			cmp.Compare(a.Line, b.Line), strings.Compare(a.Key, b.Key), strings.Compare(a.Engine, b.Engine))
	})
	return failures
}
