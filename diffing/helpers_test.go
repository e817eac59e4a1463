package diffing_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
	"fleetdiff/internal/value"
)

var pillarInfo = engine.Info{Name: "pillar", Noun: "host", Unit: "key"}

// A fleet maps hosts to their pillars in YAML. A pillar that starts with "error: " does not render.
type fleet map[string]string

func pillar(text string) (*engine.Snapshot, error) {
	if message, fails := strings.CutPrefix(text, "error: "); fails {
		return &engine.Snapshot{Problems: []engine.Problem{{Message: message}}}, nil
	}
	parsed, err := value.FromYAML([]byte(text))
	return &engine.Snapshot{Items: []engine.Item{{Address: "parameters", Role: engine.Keys, Value: parsed}}}, err
}

func (f fleet) loaders() map[string]engine.Loader {
	loaders := map[string]engine.Loader{}
	for host, text := range f {
		loaders[host] = func() (*engine.Snapshot, error) { return pillar(text) }
	}
	return loaders
}

func saved(before, after fleet) engine.Finder {
	return engine.Saved(pillarInfo, before.loaders(), after.loaders())
}

func run(t testing.TB, job *diffing.Job, open engine.Finder) *report.Report {
	t.Helper()
	report, err := diffing.Run(t.Context(), job, open)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func compare(t testing.TB, before, after fleet) *report.Report {
	t.Helper()
	return run(t, &diffing.Job{}, saved(before, after))
}

func compareOne(t testing.TB, before, after string) *report.Report {
	t.Helper()
	return compare(t, fleet{"host": before}, fleet{"host": after})
}

func jobWith(t testing.TB, settings string) *diffing.Job {
	t.Helper()
	parsed, err := config.Parse("settings", []byte(settings))
	if err != nil {
		t.Fatal(err)
	}
	return &diffing.Job{Settings: *parsed}
}

// editText spells an edit as "address path" lines, each followed by its diff.
func editText(edit report.Edit) string {
	var lines []string
	for _, field := range edit.Fields {
		lines = append(append(lines, edit.Address+field.Path), field.Lines()...)
	}
	return strings.Join(lines, "\n")
}

func editsText(report *report.Report) string {
	var texts []string
	for _, edit := range report.Edits {
		texts = append(texts, editText(edit))
	}
	return strings.Join(texts, "\n")
}

func asJSON(t testing.TB, v any) string {
	t.Helper()
	data, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
