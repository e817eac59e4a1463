package command

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
	"fleetdiff/internal/testkit/testenv"
)

// compare commits edits on a branch of repo and compares it with main.
func compare(t *testing.T, repo string, edits testenv.Files) (*report.Report, error) {
	t.Helper()
	testenv.Sandbox(t)
	testenv.Branch(t, repo, "edit", edits)
	base, head := testenv.Trees(t, repo, "main", "edit")
	settings, err := config.Load(base)
	if err != nil {
		t.Fatal(err)
	}
	return diffing.Run(t.Context(), &diffing.Job{Base: base, Head: head, Settings: *settings}, Find)
}

func summary(result *report.Report, err error) string {
	if err != nil {
		return err.Error()
	}
	lines := []string{fmt.Sprint("pass ", result.Verdict.Pass)}
	for _, failure := range result.Failures {
		lines = append(lines, fmt.Sprint(failure.State, " ", failure.Targets, " ",
			engine.Problem{Message: failure.Message, File: failure.File, Line: failure.Line}))
	}
	slices.SortFunc(result.Edits, func(a, b report.Edit) int { return strings.Compare(a.Address, b.Address) })
	for _, edit := range result.Edits {
		lines = append(lines, fmt.Sprint(edit.Attribution, " ", edit.Action, " ", edit.Address, " ", edit.Targets))
	}
	for _, target := range result.Targets {
		if target.State == report.Added || target.State == report.Removed {
			lines = append(lines, fmt.Sprint(target.State, " ", target.Name))
		}
	}
	return regexp.MustCompile(`/\S*/cat:`).ReplaceAllString(strings.Join(lines, "\n"), "cat:")
}

// The engine only makes snapshots; the gate, grouping and redaction here are the core's work.
func TestAnsibleExample(t *testing.T) {
	testenv.Program(t, "ansible-inventory")
	repo := testenv.NewRepo(t, nil)
	if err := os.CopyFS(repo, os.DirFS(filepath.Join(testenv.Root(), "examples", "ansible"))); err != nil {
		t.Fatal(err)
	}
	testenv.Commit(t, repo, "Add the example", nil)

	report, err := compare(t, repo, testenv.Files{
		"group_vars/web.yml": "nginx_workers: 8\n",
		"group_vars/db.yml":  "postgres_max_connections: 200\npostgres_password: another-password\n",
	})
	want := "pass true\ncaused update nginx_workers [web01.example.org web02.example.org]\n" +
		"caused update postgres_password [db01.example.org db02.example.org]"
	if got := summary(report, err); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if encoded, _ := json.Marshal(report); strings.Contains(string(encoded), "-password") {
		t.Errorf("the report shows a password: %s", encoded)
	}

	got := summary(compare(t, repo, testenv.Files{"group_vars/db.yml": "a: 1\npostgres_password: new-hunter2: x\n"}))
	if !strings.HasPrefix(got, "pass false\nbroken [db01") || !strings.Contains(got, "group_vars/db.yml:2: ") ||
		strings.Contains(got, "hunter2") {
		t.Errorf("a broken inventory gave\n%s", got)
	}
}

func TestListAndShow(t *testing.T) {
	const settings = "commands:\n  - name: files\n    list: [ls]\n    show: [cat, '{target}']\n    dir: hosts\n"
	repo := testenv.NewRepo(t, testenv.Files{config.FileName: settings, "hosts/a": "x: 1\n",
		"hosts/b c;$(d)": `{"x": 1}`})
	for name, test := range map[string]struct {
		edits testenv.Files
		want  string
	}{
		"YAML and JSON alike": {testenv.Files{"hosts/a": `{"x": 2}`, "hosts/b c;$(d)": "x: 2\n"},
			"pass true\ncaused update x [a b c;$(d)]"},
		"no effect":        {testenv.Files{"hosts/a": "# A comment.\nx: 1\n"}, "pass true"},
		"a removed target": {testenv.Files{"hosts/a": testenv.Deleted}, "pass true\nremoved a"},
		"an added target": {testenv.Files{"hosts/n": "[1]"},
			"pass true\ndistinct create value [n]\ndistinct delete x [n]\nadded n"},
		"no output": {testenv.Files{"hosts/a": ""}, "pass false\nbroken [a] `cat` printed nothing"},
		"cut-off output": {testenv.Files{"hosts/a": "{\n\"password\": \"hunter2"},
			"pass false\n" +
				"broken [a] what `cat` printed is not JSON or YAML: line 2: the JSON is cut short at column 21"},
		"a name like an option": {testenv.Files{"hosts/--version": "x: 1"},
			"pass false\nunchecked [--version] `cat` would take its name for an option"},
		"a show that fails": {testenv.Files{"hosts/folder/x": ""},
			"pass false\nbroken [folder] `cat` exited with status 1: cat: folder: Is a directory"},
		"a list that cannot work": {testenv.Files{"hosts": testenv.Deleted},
			"pass false\nbroken [a b c;$(d)] the folder `hosts` does not exist"},
	} {
		if got := summary(compare(t, repo, test.edits)); got != test.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, test.want)
		}
	}
}

func TestScriptsAndFailures(t *testing.T) {
	t.Setenv("FLEETDIFF_GITLAB_TOKEN", "not-for-scripts")
	const script = "#!/bin/sh\n" +
		"echo \"a: {site: $SITE, at: $PWD, nonce: $(cat /proc/sys/kernel/random/uuid | md5sum | tr -dc 0-9a-f)x}\"\n"
	for name, test := range map[string]struct{ settings, edited, want string }{
		"a script of the repository": {"list: [./print], env: {SITE: x}",
			script + `echo "b$FLEETDIFF_GITLAB_TOKEN: {}"`,
			"pass true\ndistinct delete at [b]\ndistinct delete nonce [b]\nunstable update nonce [a]\n" +
				"distinct delete site [b]\nadded b"},
		"a deleted script": {"list: [./print]", testenv.Deleted,
			"pass false\nbroken [a] `print` does not exist, or is not executable"},
		"a missing program": {"list: [no-such-tool]", script, "own: no-such-tool is not installed, or not on the PATH"},
		"too slow":          {"list: [sleep, '600'], timeout: 50ms", script, "own: sleep did not finish within 50ms"},
		"no targets":        {"list: [echo, '{}']", script, "own: `echo` lists no targets"},
		"a wrong list_at": {"list: [./print], list_at: [hosts]", script,
			"own: `./print` did not print a map from each target to its data at `hosts`"},
	} {
		repo := testenv.NewRepo(t, testenv.Files{config.FileName: "commands: [{name: own, " + test.settings + "}]",
			"print": script})
		if err := os.Chmod(repo+"/print", 0o755); err != nil {
			t.Fatal(err)
		}
		testenv.Commit(t, repo, "Make it executable", nil)
		if got := summary(compare(t, repo, testenv.Files{"print": test.edited})); got != test.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, test.want)
		}
	}
}

func TestListings(t *testing.T) {
	for output, want := range map[string]string{
		"a\r\n\r\nb\r\n": "a b", "010\n1.10\n": "010 1.10", `["a", "b"]`: "a b", "- a\n- b\n": "a b",
		"a: {}\nb:\n": "a b", "": "",
		`["a", "b`: "problem", `[{"name": "a"}]`: "problem",
	} {
		settings := config.Command{List: []string{"list"}, Show: []string{"show"}}
		listed, err := readListing(t.Context(), settings, []byte(output))
		if err != nil {
			t.Fatal(err)
		}
		got := strings.Join(slices.Sorted(maps.Keys(listed.targets)), " ")
		if listed.problem != nil {
			got = "problem"
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", output, got, want)
		}
	}
}

func FuzzListing(f *testing.F) {
	for _, seed := range []string{"a\r\nb\n", `["a", 1]`, "- a\n- b\n", `{"hosts": {"a": {"x": [1]}}} {"b": null}`,
		"hosts: [a]"} {
		f.Add([]byte(seed))
	}
	list, show, at := []string{"list"}, []string{"show"}, []string{"hosts"}
	all := []config.Command{{List: list}, {List: list, Show: show}, {List: list, ListAt: at},
		{List: list, Show: show, ListAt: at}}
	f.Fuzz(func(t *testing.T, output []byte) {
		for _, settings := range all {
			listed, err := readListing(t.Context(), settings, output)
			if err != nil {
				continue
			}
			if (listed.problem == nil) == (listed.targets == nil) {
				t.Fatalf("got the targets %v and the problem %v", listed.targets, listed.problem)
			}
			for name, data := range listed.targets {
				if data.Kind() == 0 {
					t.Errorf("the data of %q is %q, which is not JSON", name, data)
				}
			}
		}
	})
}
