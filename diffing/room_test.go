package diffing_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/value"
)

// editedFleet has hosts on which every key gets the value that after returns.
func editedFleet(hosts, keys int, after func(host int) string) engine.Finder {
	pillar := func(text string) engine.Loader {
		entries := map[string]*value.Value{}
		for key := range keys {
			entries[fmt.Sprint("key", key)] = value.NewString(text)
		}
		item := engine.Item{Address: "parameters", Role: engine.Keys, Value: value.NewMap(entries)}
		return func() (*engine.Snapshot, error) { return &engine.Snapshot{Items: []engine.Item{item}}, nil }
	}
	old, current := map[string]engine.Loader{}, map[string]engine.Loader{}
	for host := range hosts {
		name := fmt.Sprint("web", host)
		old[name], current[name] = pillar("old"), pillar(after(host))
	}
	return engine.Saved(engine.Info{Name: "pillar", Noun: "host", Unit: "key"}, old, current)
}

func TestDifferencesThatDoNotFitLeaveTargetsUnchecked(t *testing.T) {
	alike := func(int) string { return "new" }
	apart := func(host int) string { return strings.Repeat("n", host+1) }
	for name, test := range map[string]struct {
		fleet              engine.Finder
		changed, unchecked bool
	}{
		"one host with too many": {editedFleet(1, 1000, alike), false, true},
		"a value of many lines": {editedFleet(1, 1, func(int) string { return strings.Repeat("\n", 1<<15) }), false,
			true},
		"hosts with their own":      {editedFleet(50, 100, apart), true, true},
		"hosts that share them all": {editedFleet(50, 100, alike), true, false},
	} {
		result := run(t, &diffing.Job{Room: 1 << 20, Jobs: 1}, test.fleet)
		states := map[report.State]bool{}
		for _, target := range result.Targets {
			states[target.State] = true
		}
		if states[report.Changed] != test.changed || states[report.Unchecked] != test.unchecked ||
			states[report.Unchanged] || result.Verdict.Pass == test.unchecked {
			t.Errorf("%s: got the states %v and the verdict %v", name, states, result.Verdict)
		}
		if test.unchecked && !strings.Contains(result.Failures[0].Message, "limit of 1 MiB") {
			t.Errorf("%s: got %q", name, result.Failures[0].Message)
		}
	}
}

func TestAReportThatIsCutShortBlocks(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	session, err := diffing.Open(ctx, &diffing.Job{}, editedFleet(1, 1, func(int) string { return "new" }))
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	selection, err := session.Select(ctx)
	if err != nil {
		t.Fatal(err)
	}
	if err := session.Settle(ctx, selection); err != nil {
		t.Fatal(err)
	}
	cancel()
	if result := session.Join(selection); result.Verdict.Pass || len(result.Errors) != 1 {
		t.Errorf("got the verdict %v and the errors %v", result.Verdict, result.Errors)
	}
}
