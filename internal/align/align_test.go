package align_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"fleetdiff/internal/align"
)

func apply(before, after []string, hunks []align.Hunk) []string {
	var out []string
	done := 0
	for _, h := range hunks {
		out, done = slices.Concat(out, before[done:h.Start], after[h.ReplStart:h.ReplEnd]), h.End
	}
	return append(out, before[done:]...)
}

func TestHunksTurnOneSideIntoTheOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	lines := func(kinds int) (all []string) {
		for range random.IntN(300) {
			all = append(all, fmt.Sprint(random.IntN(kinds)))
		}
		return all
	}
	for round := range 300 {
		before, after := lines(2+round*2), lines(2+round*2)
		if got := apply(before, after, align.Hunks(before, after)); !slices.Equal(got, after) {
			t.Fatalf("%v to %v gave %v", before, after, got)
		}
	}
}

func TestScatteredEditsInAHugeFileStaySeparate(t *testing.T) {
	before := make([]string, 100_000)
	for i := range before {
		before[i] = fmt.Sprint("line ", i)
	}
	after := slices.Clone(before)
	for i := 50; i < len(after); i += 100 {
		after[i] = "edited"
	}
	if hunks := align.Hunks(before, after); len(hunks) != 1000 {
		t.Errorf("%d hunks, want 1000", len(hunks))
	}
}

func TestSplitAtWordLeavesLongerWordsAlone(t *testing.T) {
	got := align.SplitAtWord("web1 web10 xweb1 web1.a", "web1")
	if !slices.Equal(got, []string{"", " web10 xweb1 ", ".a"}) {
		t.Errorf("got %q", got)
	}
}
