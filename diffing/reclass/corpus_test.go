package reclass_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/input"
	"fleetdiff/internal/testkit/testenv"
	"fleetdiff/internal/value"
)

func TestCornerCasesEqualReclass(t *testing.T) {
	data, err := os.ReadFile(testenv.Shared(t, "pillar/corners.json"))
	if err != nil {
		t.Fatal(err)
	}
	cases := mustJSON(t, data).Items
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	named := regexp.MustCompile(`, at (\S+),|Class (?:name )?(\S+) not|of node '(\S+)'|tag '(\S+)'`)
	for _, c := range cases {
		t.Run(c.Get("name").Text, func(t *testing.T) {
			files := testenv.Files{}
			for name, content := range c.Get("files").Entries() {
				files[name] = content.Text
			}
			got := renderFiles(t, files)[c.Get("node").Text]
			if want := c.Get("error"); want != nil {
				if got.Error == "" {
					t.Fatalf("rendered %s, want %s", got.JSON, want.Get("message").Text)
				}
				match := named.FindStringSubmatch(want.Get("message").Text)
				if kind := want.Get("kind").Text; match != nil && kind != "InfiniteRecursionError" {
					if name := strings.Join(match[1:], ""); !strings.Contains(got.Error, name) {
						t.Errorf("%q does not name %q", got.Error, name)
					}
				}
				return
			}
			if got.Error != "" {
				t.Fatal(got.Error)
			}
			for item, key := range map[string]string{"parameters": "expected", "classes": "expected_classes",
				"applications": "expected_applications", "exports": "expected_exports"} {
				if have := mustJSON(t, got.JSON).Get(item); c.Get(key) != nil && !value.Equal(have, c.Get(key)) {
					t.Errorf("%s:\n got %s\nwant %s", item, have.AppendJSON(nil), c.Get(key).AppendJSON(nil))
				}
			}
		})
	}
}

// realChanges are the branches of the real inventory.
var realChanges = map[string]struct{ touched, changed, broken int }{
	"main": {0, 0, 0}, "seed": {32, 17, 4}, "01-no-body-buffering": {4, 4, 0}, "02-apache-default-ports": {6, 3, 0},
	"03-mongodb-port": {3, 3, 0}, "04-team-member-no-effect": {41, 0, 0}, "05-drop-telegraf-key": {9, 9, 0},
	"06-keystone-region": {6, 6, 0}, "07-versions-to-defaults": {64, 58, 0}, "08-containerd-default": {20, 20, 0},
	"09-rotate-ssh-key": {63, 63, 0},
}

func TestRealInventory(t *testing.T) {
	repo := testenv.Generate(t, "pillar/mcp/make-repo")
	for branch := range realChanges {
		t.Run(branch, func(t *testing.T) {
			base, head := testenv.Trees(t, repo, "main", branch)
			checkAgainstReclass(t, branch, &diffing.Job{Base: base, Head: head})
		})
	}
}

func checkAgainstReclass(t *testing.T, branch string, job *diffing.Job) {
	t.Helper()
	stored := func(name string) *value.Value {
		data, err := input.ReadFile(filepath.Join(testenv.Shared(t, "pillar/mcp/expected"), name+".json.gz"))
		if err != nil {
			t.Fatal(err)
		}
		return mustJSON(t, data)
	}
	main, want := stored("main"), realChanges[branch]
	rendered, differing := render(t, job.Head), stored(branch)
	if len(rendered) != 64 {
		t.Fatalf("%d nodes", len(rendered))
	}
	for name, expected := range main.Entries() {
		if own := differing.Get(name); own != nil {
			expected = own
		}
		for _, reference := range expected.Get("error", "unresolved").Elements() {
			if !strings.Contains(rendered[name].Error, reference.Text) {
				t.Errorf("%s: %q does not name %s", name, rendered[name].Error, reference.Text)
			}
		}
		if expected.Get("error") == nil &&
			(rendered[name].Error != "" || !value.Equal(mustJSON(t, rendered[name].JSON), expected)) {
			t.Errorf("%s differs from reclass's answer %s", name, rendered[name].Error)
		}
	}

	result := run(t, job)
	evaluated := 0
	for _, target := range result.Targets {
		if target.Evaluated {
			evaluated++
		}
	}
	changed, broken := len(inState(result, report.Changed)), len(inState(result, report.Broken))
	if evaluated != want.touched ||
		changed != want.changed || broken != want.broken || result.Verdict.Pass != (want.broken == 0) {
		t.Errorf("%d touched, %d changed, %d broken, pass %t; want %+v", evaluated, changed, broken,
			result.Verdict.Pass, want)
	}
	job.All = true
	if all := run(t, job); outcome(all) != outcome(result) {
		t.Error("evaluating every node gives another result")
	}
	checkCauses(t, branch, result)
}

func checkCauses(t *testing.T, branch string, result *report.Report) {
	t.Helper()
	causes := map[report.Cause]bool{}
	for _, edit := range result.Edits {
		if len(edit.Causes) == 0 {
			t.Errorf("%s has no cause", edit.Address)
		}
		for _, cause := range edit.Causes {
			causes[cause] = true
		}
	}
	switch branch {
	case "03-mongodb-port":
		if len(causes) != 1 || len(result.Edits) < 7 {
			t.Errorf("%d edits come from %v, want seven keys from one line", len(result.Edits), causes)
		}
	case "09-rotate-ssh-key":
		if len(result.Edits) != 1 || len(result.Edits[0].Targets) != 63 {
			t.Errorf("%d edits, want one for 63 hosts", len(result.Edits))
		}
	case "seed":
		lines, files := map[report.Cause]bool{}, map[string]bool{}
		for _, failure := range result.Failures {
			for _, cause := range failure.Causes {
				lines[cause], files[cause.File] = true, true
			}
		}
		if len(lines) != 5 || len(files) != 2 {
			t.Errorf("broken by %v, want five lines in two files", lines)
		}
	}
}

// outcome is a report without what says how targets were chosen.
func outcome(result *report.Report) string {
	var targets []report.Target
	for _, target := range result.Targets {
		if target.State != report.Unchanged && (target.Touched || target.State != report.Failing) {
			targets = append(targets, target)
		}
	}
	data, _ := json.Marshal([]any{targets, result.Edits, result.Verdict.Reasons, result.Notes},
		json.Deterministic(true))
	return string(data)
}
