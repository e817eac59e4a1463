package diffing_test

import (
	"slices"
	"strings"
	"testing"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
)

// flawed returns a host whose pillar has one value, and that has a fault or a warning for each word.
func flawed(content, faults, warnings string) engine.Loader {
	problems := func(text string) (all []engine.Problem) {
		for i, word := range strings.Fields(text) {
			all = append(all, engine.Problem{Message: word, File: "site.pp", Line: i + 1})
		}
		return all
	}
	return func() (*engine.Snapshot, error) {
		snapshot, err := pillar("key: " + content)
		snapshot.Faults, snapshot.Warnings = problems(faults), problems(warnings)
		return snapshot, err
	}
}

func TestOnlyNewFaultsAndWarningsAreTheChanges(t *testing.T) {
	finder := engine.Saved(pillarInfo,
		map[string]engine.Loader{"db1": flawed("a", "", ""), "web1": flawed("a", "cycle", "old")},
		map[string]engine.Loader{
			"db1": flawed("a", "mode", ""), "web1": flawed("b", "cycle", "typo old"),
			"web2": flawed("b", "cycle", "old"),
		})
	result := run(t, jobWith(t, ""), finder)
	for i, want := range []report.State{report.Broken, report.Changed, report.Added} {
		if got := result.Targets[i]; got.State != want {
			t.Errorf("%s is %s, want %s", got.Name, got.State, want)
		}
	}
	const typo = "New warning on `web1` at `site.pp:1`: typo."
	warnings := result.Verdict.Warnings
	if len(warnings) != 2 || warnings[0] != typo || !strings.HasSuffix(warnings[1], "at `site.pp:1`: cycle.") {
		t.Errorf("got %q", warnings)
	}
	result = run(t, jobWith(t, "gate: {allow: [broken], block: [warning]}"), finder)
	if result.Verdict.Pass || !slices.Equal(result.Verdict.Reasons, []string{typo}) {
		t.Errorf("got %+v", result.Verdict)
	}
}
