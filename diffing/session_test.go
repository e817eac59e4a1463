package diffing_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"fleetdiff/diffing"
	"fleetdiff/internal/selector"
)

// A scripted engine has the given candidates, and evaluates them with a function.
type scripted struct {
	candidates []diffing.Candidate
	evaluate   func(ctx context.Context, side diffing.Side, host string) (*diffing.Snapshot, error)
}

func (s scripted) open(*diffing.Job) ([]diffing.Engine, error) { return []diffing.Engine{s}, nil }
func (scripted) Close() error                                  { return nil }

func (scripted) Traits() diffing.Traits {
	traits := pillarTraits
	traits.Rechecks = true
	return traits
}

func (s scripted) Candidates(context.Context) ([]diffing.Candidate, error) { return s.candidates, nil }

func (s scripted) Evaluate(ctx context.Context, side diffing.Side, host string) (*diffing.Snapshot, error) {
	return s.evaluate(ctx, side, host)
}

func touched(names ...string) (candidates []diffing.Candidate) {
	for _, name := range names {
		candidates = append(candidates, diffing.Candidate{Name: name, InBase: true, InHead: true, Touched: true})
	}
	return candidates
}

func states(report *diffing.Report) string {
	var words []string
	for _, target := range report.Targets {
		words = append(words, fmt.Sprint(target.Name, ":", target.State, map[bool]string{false: "?"}[target.Evaluated]))
	}
	return strings.Join(words, " ")
}

func TestSelectorsCannotHideATouchedHost(t *testing.T) {
	engine := scripted{append(touched("a"), diffing.Candidate{Name: "b", InBase: true, InHead: true}),
		func(context.Context, diffing.Side, string) (*diffing.Snapshot, error) { return pillar("k: 1") }}
	for _, c := range []struct {
		selectors string
		only, all bool
		want      string
	}{
		{"", false, false, "a:unchanged b:unchanged?"},
		{"", false, true, "a:unchanged b:unchanged"},
		{"b", false, false, "a:unchanged b:unchanged"},
		{"b", true, false, "a:unchecked? b:unchanged"},
		{"b,auto", true, false, "a:unchanged b:unchanged"},
	} {
		selectors, _ := selector.Parse(selector.Split(c.selectors))
		report := run(t, &diffing.Job{Selectors: selectors, Only: c.only, All: c.all}, engine.open)
		if got := states(report); got != c.want || report.Verdict.Pass == strings.Contains(got, "unchecked") {
			t.Errorf("%+v gives %s and %+v", c, got, report.Verdict)
		}
	}
}

func TestTheTimeBudgetTakesOneOfEachKindFirst(t *testing.T) {
	ctx, end := context.WithCancel(t.Context())
	defer end()
	var order []string
	engine := scripted{touched("db1", "db2", "web1", "web2"), func(_ context.Context, side diffing.Side, host string) (*diffing.Snapshot, error) {
		if side == diffing.Head {
			order = append(order, host)
		}
		return pillar("k: 1")
	}}
	if _, err := diffing.Run(ctx, &diffing.Job{Jobs: 1}, engine.open); err != nil || !slices.Equal(order, []string{"db1", "web1", "db2", "web2"}) {
		t.Errorf("the order is %v, with %v", order, err)
	}
	job := jobWith(t, "time_budget: 1m")
	job.Started = time.Now().Add(-time.Hour)
	report := run(t, job, engine.open)
	if report.Verdict.Pass || len(report.Failures) != 1 || len(report.Failures[0].Targets) != 4 || !strings.Contains(report.Failures[0].Message, "time_budget") {
		t.Errorf("got %s", asJSON(t, report))
	}
}

func TestAPanicCostsOneHost(t *testing.T) {
	report := run(t, &diffing.Job{}, scripted{touched("a", "b"), func(_ context.Context, _ diffing.Side, host string) (*diffing.Snapshot, error) {
		if host == "a" {
			panic("odd input")
		}
		return pillar("k: 1")
	}}.open)
	if got := states(report); got != "a:unchecked? b:unchanged" || report.Verdict.Pass {
		t.Errorf("got %s and %+v", got, report.Verdict)
	}
}

func TestOnlyNoiseIsSetAsideAsUnstable(t *testing.T) {
	for _, c := range []struct {
		name, base, again, head string
		want                    diffing.Attribution
	}{
		{"a time", "made 10:00:01", "made 10:00:07", "made 10:00:04", diffing.Unstable},
		{"a minute that ticks over", "made 10:00:51", "made 10:00:57", "made 10:01:04", diffing.Unstable},
		{"a shuffle", "[a, b, c]", "[c, a, b]", "[b, a, c]", diffing.Unstable},
		{"a new element in a shuffle", "[a, b, c]", "[c, a, b]", "[b, a, d]", diffing.Caused},
		{"an edit beside a time", "port 80 at 1001", "port 80 at 1007", "port 81 at 1004", diffing.Caused},
		{"an edit below a time", `"at 1001\nport 80"`, `"at 1007\nport 80"`, `"at 1004\nport 81"`, diffing.Caused},
		{"a constant for a random value", "id 3f9a1c77", "id 90b2e4d1", "id none", diffing.Caused},
	} {
		report := run(t, &diffing.Job{}, scripted{touched("a"), func(_ context.Context, side diffing.Side, _ string) (*diffing.Snapshot, error) {
			return pillar("k: " + []string{diffing.Base: c.base, diffing.Head: c.head, diffing.BaseAgain: c.again}[side])
		}}.open)
		if got := report.Edits[0].Attribution; got != c.want || (report.Targets[0].State == diffing.Changed) != (got == diffing.Caused) {
			t.Errorf("%s is %s, on a host that is %s", c.name, got, report.Targets[0].State)
		}
	}
}
