package ci_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/testenv"
)

var inventory = testenv.Files{
	"classes/db.yml":  "parameters:\n  port: 5432\n",
	"classes/web.yml": "parameters:\n  workers: 4\n",
	"nodes/web1.yml":  "classes: [web]\n",
	"nodes/db1.yml":   "classes: [db]\n",
}

func workers(value any) testenv.Files {
	return testenv.Files{"classes/web.yml": fmt.Sprintf("parameters:\n  workers: %v\n", value)}
}

func port(value any) testenv.Files {
	return testenv.Files{"classes/db.yml": fmt.Sprintf("parameters:\n  port: %v\n", value)}
}

// A job is a clone as a runner makes it, with the runner's variables.
type job struct {
	t   *testing.T
	dir string
	env []string
}

// newJob fetches one commit, 20 deep, and no branch.
func newJob(t *testing.T, origin, rev string, env ...string) *job {
	t.Helper()
	j := &job{t, t.TempDir(), env}
	j.git("init", "--quiet")
	j.git("remote", "add", "origin", "file://"+origin)
	j.git("fetch", "--quiet", "--depth=20", "origin", testenv.Git(t, origin, "rev-parse", rev))
	j.git("checkout", "--quiet", "FETCH_HEAD")
	return j
}

func mergeRequestJob(t *testing.T, origin, rev string, env ...string) *job {
	t.Helper()
	return newJob(t, origin, rev, append([]string{"GITLAB_CI=true", "CI_PIPELINE_SOURCE=merge_request_event",
		"CI_MERGE_REQUEST_IID=1", "CI_MERGE_REQUEST_PROJECT_PATH=ops/fleet", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main",
		"CI_COMMIT_SHA=" + testenv.Git(t, origin, "rev-parse", rev)}, env...)...)
}

func (j *job) git(args ...string) string {
	j.t.Helper()
	return testenv.Git(j.t, j.dir, args...)
}

// outerVariables blanks those of the CI system that these tests themselves run in.
func outerVariables() (blanked []string) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if slices.ContainsFunc([]string{"CI_", "GITLAB_", "GERRIT_", "ZUUL_", "FLEETDIFF_"},
			func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			blanked = append(blanked, name+"=")
		}
	}
	return blanked
}

func (j *job) run(exit int, args ...string) testenv.Outcome {
	j.t.Helper()
	got := testenv.Fleetdiff(j.t, j.dir, append(outerVariables(), j.env...), append([]string{"ci"}, args...)...)
	if got.Exit != exit {
		j.t.Fatalf("exit status %d, want %d\n%s\n%s", got.Exit, exit, got.Stdout, got.Stderr)
	}
	return got
}

func (j *job) artifact(name string) string {
	j.t.Helper()
	data, err := os.ReadFile(filepath.Join(j.dir, "fleetdiff-report", name))
	if err != nil {
		j.t.Fatal(err)
	}
	return string(data)
}

func (j *job) report() (report report.Report) {
	j.t.Helper()
	if err := json.Unmarshal([]byte(j.artifact("report.json")), &report); err != nil {
		j.t.Fatal(err)
	}
	return report
}

// expect compares the evaluated targets, as "db1=unchanged web1=changed".
func (j *job) expect(want string) {
	j.t.Helper()
	var got []string
	for _, target := range j.report().Targets {
		if target.Evaluated {
			got = append(got, target.Name+"="+string(target.State))
		}
	}
	if strings.Join(got, " ") != want {
		j.t.Errorf("got %q, want %q", got, want)
	}
}

// lengthen adds empty commits to a branch.
func lengthen(t *testing.T, repo, branch string, commits int) {
	t.Helper()
	tip := testenv.Git(t, repo, "rev-parse", branch)
	for i := range commits {
		tip = testenv.Git(t, repo, "commit-tree", "-p", tip, "-m", fmt.Sprint(branch, i), branch+"^{tree}")
	}
	testenv.Git(t, repo, "update-ref", "refs/heads/"+branch, tip)
}

func merge(t *testing.T, repo, first, second string) string {
	t.Helper()
	return testenv.Git(t, repo, "commit-tree", "-p", first, "-p", second, "-m", "Merge",
		testenv.Git(t, repo, "merge-tree", "--write-tree", first, second))
}

func contains(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}
