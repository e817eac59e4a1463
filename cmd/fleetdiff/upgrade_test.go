package main

import (
	"database/sql"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	_ "modernc.org/sqlite" // registers the driver

	"fleetdiff/internal/testkit/bottest"
	"fleetdiff/internal/testkit/gitlabfake"
	"fleetdiff/internal/testkit/testenv"
)

// releasedFiles holds what the first release wrote; its README says how.
const releasedFiles = "testdata/upgrade"

func TestAReportOfTheFirstReleaseOpensWhole(t *testing.T) {
	t.Parallel()
	old := testenv.Read(t, releasedFiles)["report.json"]
	report := func(args ...string) testenv.Outcome {
		return testenv.Fleetdiff(t, releasedFiles, nil, append([]string{"report", "report.json"}, args...)...)
	}
	got := report("--format", "json")
	if got.Exit != 1 {
		t.Fatalf("the report should block, as it did: %+v", got)
	}
	keepsEveryField(t, old, got.Stdout)

	for _, format := range []string{"terminal", "markdown", "gerrit", "html"} {
		got := report("--format", format)
		for _, part := range []string{"absent", "keepalive_timeout", "forces replacement"} {
			if got.Exit != 1 || !strings.Contains(got.Stdout, part) {
				t.Errorf("as %s, the exit status is %d, or %q is missing\n%s", format, got.Exit, part, got.Stderr)
			}
		}
	}

	// With settings, it is judged again.
	for settings, exit := range map[string]int{
		"gate: {}":                         1,
		"gate: {allow: [broken]}":          1,
		"gate: {allow: [replace]}":         1,
		"gate: {allow: [broken, replace]}": 0,
		"gate: {allow: [broken, replace], protected_resources: [workers]}": 1,
	} {
		dir := t.TempDir()
		testenv.Write(t, dir, testenv.Files{"settings.yml": settings})
		if got := report("--config", filepath.Join(dir, "settings.yml")); got.Exit != exit {
			t.Errorf("with %s, want the exit status %d: %+v", settings, exit, got)
		}
	}
}

func TestADatabaseOfTheFirstReleaseOpensWhole(t *testing.T) {
	t.Parallel()
	files := testenv.Read(t, releasedFiles)
	repo := importRepository(t, files["fleet.fast-export"])
	bot := bottest.New(t, testenv.Binary(t))
	runs := restoreDatabase(t, bot.DataDir, files["fleetdiff.sql"])
	project := bot.GitLab.AddProject("ops/fleet", repo)
	accepted, passed := project.Open("broken"), project.Open("port")
	server := bot.Serve()

	for number, shown := range map[int]string{1: "accepted by <code>maintainer</code>", 2: "6432"} {
		path := "/reports/" + runs[number]
		status, _, page := server.Get(path)
		if status != http.StatusOK || !strings.Contains(page, shown) {
			t.Errorf("the page of merge request %d has the status %d, or lacks %q", number, status, shown)
		}
		_, _, report := server.Get(path + ".json")
		keepsEveryField(t, files[fmt.Sprintf("run-%d.json", number)], report)
	}

	// This GitLab has no comments, so the acceptance can only come from the database.
	for mr, shown := range map[*gitlabfake.MergeRequest]string{accepted: "Accepted by `maintainer`", passed: "6432"} {
		mr.Touch()
		bottest.Await(t, "a result", func() bool {
			state := mr.Status().State
			return state == "success" || state == "failed"
		})
		if status := mr.Status(); status.State != "success" || !strings.HasSuffix(status.URL, runs[mr.IID]) {
			t.Fatalf("merge request %d should pass by its old run: %+v", mr.IID, status)
		}
		if summary := bot.AwaitResult(mr, "success"); !strings.Contains(summary, shown) {
			t.Errorf("the summary lacks %q:\n%s", shown, summary)
		}
	}
}

func TestARunThatTheFirstReleaseLeftUnfinishedIsDoneAgain(t *testing.T) {
	t.Parallel()
	files := testenv.Read(t, releasedFiles)
	bot := bottest.New(t, testenv.Binary(t))
	runs := restoreDatabase(t, bot.DataDir, files["fleetdiff.sql"]+"UPDATE runs SET finished = 0;")
	project := bot.GitLab.AddProject("ops/fleet", importRepository(t, files["fleet.fast-export"]))
	project.Open("broken")
	mr := project.Open("port")
	bot.GitLab.Age(time.Hour)
	bot.Serve()
	summary := bot.AwaitResult(mr, "success")
	if !strings.Contains(summary, "6432") || strings.HasSuffix(mr.Status().URL, runs[mr.IID]) {
		t.Errorf("want a new run's result, got %+v and:\n%s", mr.Status(), summary)
	}
}

func importRepository(t *testing.T, export string) string {
	t.Helper()
	dir := t.TempDir()
	testenv.Git(t, dir, "init", "--quiet", "-b", "main")
	cmd := exec.CommandContext(t.Context(), "git", "-C", dir, "fast-import", "--quiet")
	cmd.Stdin = strings.NewReader(export)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("git fast-import: %v\n%s", err, out)
	}
	return dir
}

// restoreDatabase loads a dump into a data folder, and returns each change's run by its number.
func restoreDatabase(t *testing.T, dataDir, dump string) map[int]string {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := sql.Open("sqlite", filepath.Join(dataDir, "fleetdiff.db"))
	must(err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), dump)
	must(err)
	// The bot forgets changes that it has not seen for months, and the dump grows older.
	_, err = db.ExecContext(t.Context(), "UPDATE changes SET looked = $1", time.Now().UnixMilli())
	must(err)
	runs := map[int]string{}
	for _, number := range []int{1, 2} {
		var run string
		must(db.QueryRowContext(t.Context(), "SELECT run FROM changes WHERE number = $1", number).Scan(&run))
		runs[number] = run
	}
	return runs
}

// keepsEveryField wants every value of the old JSON at the same place in the new, which may have more fields.
func keepsEveryField(t *testing.T, oldJSON, newJSON string) {
	t.Helper()
	var before, after any
	if err := json.Unmarshal([]byte(oldJSON), &before); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(newJSON), &after); err != nil {
		t.Fatalf("%v in:\n%s", err, newJSON)
	}
	var compare func(path string, before, after any)
	compare = func(path string, before, after any) {
		switch before := before.(type) {
		case map[string]any:
			fields, _ := after.(map[string]any)
			for name, value := range before {
				compare(path+"."+name, value, fields[name])
			}
		case []any:
			elements, _ := after.([]any)
			if len(elements) != len(before) {
				t.Errorf("%s had %d elements, and has %d", path, len(before), len(elements))
				return
			}
			for i, value := range before {
				compare(fmt.Sprintf("%s[%d]", path, i), value, elements[i])
			}
		default:
			if before != after {
				t.Errorf("%s was %v, and is %v", path, before, after)
			}
		}
	}
	compare("report", before, after)
}
