package words_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"fleetdiff/internal/words"
)

func TestHostsFold(t *testing.T) {
	for names, want := range map[string]string{
		"ctl01.x ctl02.x ctl03.x": "`ctl[01-03].x`",
		"web9 web10 web12":        "`web[9-10,12]`",
		"a1.d1 a1.d2 a2.d1 a2.d2": "`a[1-2].d[1-2]`",
		"a b c1 c2 d":             "`a`, `b` and 3 more",
	} {
		if got := words.Hosts(strings.Fields(names), 2); got != want {
			t.Errorf("%s gave %s, want %s", names, got, want)
		}
	}
}

func expand(fold string) (names []string) {
	start, rest, found := strings.Cut(fold, "[")
	if !found {
		return []string{fold}
	}
	ranges, rest, _ := strings.Cut(rest, "]")
	for part := range strings.SplitSeq(ranges, ",") {
		bounds := strings.Split(part, "-")
		first, _ := strconv.Atoi(bounds[0])
		last, _ := strconv.Atoi(bounds[len(bounds)-1])
		for n := first; n <= last; n++ {
			names = append(names, expand(fmt.Sprintf("%s%0*d%s", start, len(bounds[0]), n, rest))...)
		}
	}
	return names
}

func TestFoldsExpandToExactlyTheirNames(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 300 {
		set := map[string]bool{}
		for range random.IntN(40) {
			set[fmt.Sprintf("%c%0*d.dc%d", 'a'+random.IntN(2), random.IntN(3), random.IntN(12), random.IntN(3))] = true
		}
		names := slices.Sorted(maps.Keys(set))
		var got []string
		for _, fold := range words.FoldHosts(names) {
			if got = append(got, expand(fold.Text)...); fold.Count != len(expand(fold.Text)) {
				t.Fatalf("%+v is counted wrongly", fold)
			}
		}
		if slices.Sort(got); !slices.Equal(got, names) {
			t.Fatalf("%v came back as %v", names, got)
		}
	}
}

func TestPercentNeverRoundsToNothingOrAll(t *testing.T) {
	for percent, want := range map[float64]string{
		0: "0%", 0.01: "0.01%", 3.3: "3.3%", 32.81: "33%", 99.99: "99.99%", 100: "100%",
	} {
		if got := words.Percent(percent); got != want {
			t.Errorf("%v gave %s, want %s", percent, got, want)
		}
	}
}

func TestAddressesFoldInNumericOrder(t *testing.T) {
	addresses := []string{"disk[10]", "vm", "disk[9]", `disk["a"]`}
	if got := words.Addresses(addresses, 5); got != "`disk[9-10]`, `disk[\"a\"]`, `vm`" {
		t.Error(got)
	}
}

func TestPrintableSpellsOutWhatSteersATerminal(t *testing.T) {
	if got := words.Printable("é\x1b[2J\r\u202e"); got != `é\x1b[2J\r\u202e` {
		t.Error(got)
	}
}
