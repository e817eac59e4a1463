// Package align finds what differs between two sequences of lines, words or
// list elements, in near-linear time whatever they hold.
package align

import (
	"slices"
	"sort"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// A Hunk replaces before[Start:End] with after[ReplStart:ReplEnd].
type Hunk = lcs.Diff

// searchDepth is about how many edits the library finds before it settles for a coarse answer.
const searchDepth = 80

// Hunks returns the differences in order. No two of them touch.
func Hunks(before, after []string) []Hunk {
	hunks := lcs.DiffLines(before, after)
	size := 0
	for _, h := range hunks {
		size += h.End - h.Start + h.ReplEnd - h.ReplStart
	}
	if size > searchDepth {
		hunks = betweenAnchors(before, after)
	}
	var joined []Hunk
	for _, h := range hunks {
		if last := len(joined) - 1; last >= 0 && joined[last].End == h.Start {
			joined[last].End, joined[last].ReplEnd = h.End, h.ReplEnd
		} else {
			joined = append(joined, h)
		}
	}
	return joined
}

// betweenAnchors cuts the work at lines that each side holds once, so that
// many scattered edits stay separate.
func betweenAnchors(before, after []string) []Hunk {
	var hunks []Hunk
	i, j := 0, 0
	for _, next := range append(anchors(before, after), anchor{len(before), len(after)}) {
		if next.before > i || next.after > j {
			for _, h := range lcs.DiffLines(before[i:next.before], after[j:next.after]) {
				hunks = append(hunks,
					Hunk{Start: h.Start + i, End: h.End + i, ReplStart: h.ReplStart + j, ReplEnd: h.ReplEnd + j})
			}
		}
		i, j = next.before+1, next.after+1
	}
	return hunks
}

type anchor struct{ before, after int }

// anchors returns the longest run of unique common lines that is in order on both sides.
func anchors(before, after []string) []anchor {
	inBefore, inAfter := uniquePositions(before), uniquePositions(after)
	var common []anchor
	var previous, tails []int
	for i, line := range before {
		j, found := inAfter[line]
		if !found || j < 0 || inBefore[line] < 0 {
			continue
		}
		length := sort.Search(len(tails), func(n int) bool { return common[tails[n]].after > j })
		if length == len(tails) {
			tails = append(tails, 0)
		}
		tails[length] = len(common)
		common, previous = append(common, anchor{i, j}), append(previous, tails[max(length-1, 0)])
	}
	run := make([]anchor, 0, len(tails))
	for n := 0; len(run) < len(tails); n = previous[n] {
		if len(run) == 0 {
			n = tails[len(tails)-1]
		}
		run = append(run, common[n])
	}
	slices.Reverse(run)
	return run
}

// uniquePositions maps each line to its index, or to -1 if it repeats.
func uniquePositions(lines []string) map[string]int {
	positions := make(map[string]int, len(lines))
	for i, line := range lines {
		if _, seen := positions[line]; seen {
			i = -1
		}
		positions[line] = i
	}
	return positions
}
