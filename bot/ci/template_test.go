package ci_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"fleetdiff/internal/testkit/bottest"
	fake "fleetdiff/internal/testkit/gitlabfake"
	"fleetdiff/internal/testkit/testenv"
)

func projectFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(testenv.Root(), path))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// firstExample returns the first block of YAML on a page of the manual.
func firstExample(t *testing.T, page string) string {
	t.Helper()
	found := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(projectFile(t, page))
	if found == nil {
		t.Fatalf("%s has no example", page)
	}
	return found[1]
}

// offline runs the calling test again with no network but a loopback of its own. It is true in that second run.
func offline(t *testing.T) bool {
	t.Helper()
	const marker = "FLEETDIFF_TEST_OFFLINE"
	if os.Getenv(marker) != "" {
		return true
	}
	t.Parallel()
	testenv.Program(t, "gitlab-ci-local")
	testenv.Program(t, "rsync")
	testenv.Sandbox(t)
	testenv.Binary(t)
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "bwrap"), "--dev-bind", "/", "/", "--unshare-net",
		"--die-with-parent", os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), marker+"=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
	return false
}

// pipeline runs the clone's .gitlab-ci.yml with gitlab-ci-local's shell executor.
func (j *job) pipeline(home string, args ...string) (output string, passed bool) {
	bin := j.t.TempDir()
	if err := os.Symlink(testenv.Binary(j.t), filepath.Join(bin, "fleetdiff")); err != nil {
		j.t.Fatal(err)
	}
	args = append(args, "--force-shell-executor", "--shell-isolation", "--no-color")
	for _, variable := range j.env {
		args = append(args, "--variable", variable)
	}
	cmd := exec.CommandContext(j.t.Context(), "gitlab-ci-local", args...)
	cmd.Dir, cmd.Env = j.dir, []string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + bin + ":" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}

func TestTheTemplateRunsAsTheManualSaysAndSharesNothing(t *testing.T) {
	if !offline(t) {
		return
	}
	origin, home := testenv.NewRepo(t, inventory), t.TempDir()
	testenv.Commit(t, origin, "Add the job", testenv.Files{
		".gitlab-ci.yml": firstExample(t, "docs/ci.md"), "ci/fleetdiff.yml": projectFile(t, "templates/fleetdiff.yml"),
	})
	testenv.Branch(t, origin, "topic", workers("${nothing}"))
	lengthen(t, origin, "topic", 22)
	j := mergeRequestJob(t, origin, "topic")
	output, passed := j.pipeline(home)
	if passed {
		t.Errorf("the pipeline passed:\n%s", output)
	}
	contains(t, output, "1 of 2 hosts affected (50%), 1 broken", "exported artifacts")
	contains(t, j.artifact("gitlab-code-quality.json"), "classes/web.yml")
	contains(t, j.artifact("report.html"), "web1")
	left, _ := filepath.Glob(filepath.Join(home, "*"))
	_, err := os.Stat(filepath.Join(home, ".cache", "fleetdiff"))
	if strings.Contains(output, "cache created") || len(left) > 0 || err == nil {
		t.Errorf("the job left a cache for other merge requests (%q):\n%s", left, output)
	}

	// GitLab's widget compares with a pipeline of the target branch, and shows nothing without one.
	j = newJob(t, origin, "main", "CI_PIPELINE_SOURCE=push", "CI_COMMIT_BRANCH=main", "CI_DEFAULT_BRANCH=main")
	if output, passed = j.pipeline(home); !passed {
		t.Errorf("the default branch's pipeline failed:\n%s", output)
	}
	contains(t, j.artifact("gitlab-code-quality.json"), "[]")
}

func TestTheWaitingJobAsksARealBot(t *testing.T) {
	if !offline(t) {
		return
	}
	bot, origin, home := bottest.New(t, testenv.Binary(t)), testenv.NewRepo(t, inventory), t.TempDir()
	project := bot.GitLab.AddProject("ops/fleet", origin)
	project.CI = fake.MergeRequestPipelines
	server := bot.Serve()
	example := strings.Replace(firstExample(t, "docs/gitlab.md"), "https://fleetdiff.example.com", bot.Proxy(), 1)
	testenv.Commit(t, origin, "Add the job", testenv.Files{
		".gitlab-ci.yml": example, "ci/fleetdiff-wait.yml": projectFile(t, "templates/wait.yml"),
	})
	testenv.Branch(t, origin, "topic", workers("${nothing}"))
	mr := project.Open("topic")
	j := mergeRequestJob(t, origin, "topic")
	expect := func(pass bool, text string) {
		t.Helper()
		if output, passed := j.pipeline(home); passed != pass || !strings.Contains(output, text) {
			t.Errorf("want %q, and passed to be %v:\n%s", text, pass, output)
		}
	}
	expect(false, "blocks ops/fleet!1")
	bot.AwaitResult(mr, "failed")
	mr.Comment(fake.Maintainer, "fleetdiff accept")
	bot.AwaitResult(mr, "success")
	expect(true, "passes ops/fleet!1")

	server.Kill()
	withInput := func(input string) {
		inputs := regexp.MustCompile(`(?m)^( +)bot:`).ReplaceAllString(example, "${1}"+input+"\n${1}bot:")
		testenv.Write(t, j.dir, testenv.Files{".gitlab-ci.yml": inputs[strings.Index(inputs, "include:"):]})
	}
	withInput("timeout: 1s")
	expect(false, "no verdict")

	withInput("pipelines: branch")
	for variable, want := range map[string]string{
		"CI_OPEN_MERGE_REQUESTS=ops/fleet!1": "on_success;false",
		"CI_OPEN_MERGE_REQUESTS=":            "manual;false",
		"CI_COMMIT_REF_PROTECTED=true":       "never",
	} {
		j.env = []string{"CI_PIPELINE_SOURCE=push", "CI_COMMIT_BRANCH=topic", "CI_DEFAULT_BRANCH=main", variable}
		output, _ := j.pipeline(home, "--list-csv-all")
		contains(t, output, `fleetdiff-wait;"";test;`+want, `fleetdiff-promote;"";.post;never`)
	}

	withInput("promote_from: staging|release/.*")
	for branch, want := range map[string]string{"release/1": "manual;false", "staging-2": "never"} {
		j.env = []string{"CI_PIPELINE_SOURCE=push", "CI_COMMIT_BRANCH=" + branch, "CI_COMMIT_REF_PROTECTED=true"}
		output, _ := j.pipeline(home, "--list-csv-all")
		contains(t, output, `fleetdiff-promote;"";.post;`+want)
	}
}
