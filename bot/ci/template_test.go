package ci_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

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

// TestTheTemplateRunsAsTheManualSays runs the manual's first example with gitlab-ci-local, without a network.
func TestTheTemplateRunsAsTheManualSays(t *testing.T) {
	t.Parallel()
	runner, bubblewrap := testenv.Program(t, "gitlab-ci-local"), testenv.Program(t, "bwrap")
	testenv.Program(t, "rsync")
	testenv.Sandbox(t)
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(projectFile(t, "docs/ci.md"))[1]
	origin := testenv.NewRepo(t, inventory)
	testenv.Commit(t, origin, "Add the job",
		testenv.Files{".gitlab-ci.yml": example, "ci/fleetdiff.yml": projectFile(t, "templates/fleetdiff.yml")})
	testenv.Branch(t, origin, "topic", workers("${nothing}"))
	lengthen(t, origin, "topic", 22)
	j, bin := mergeRequestJob(t, origin, "topic"), t.TempDir()
	if err := os.Symlink(testenv.Binary(t), filepath.Join(bin, "fleetdiff")); err != nil {
		t.Fatal(err)
	}
	pipeline := func() (output string, passed bool) {
		args := []string{
			"--dev-bind", "/", "/", "--unshare-net", runner, "--force-shell-executor",
			"--shell-isolation", "--no-color",
		}
		for _, variable := range j.env {
			args = append(args, "--variable", variable)
		}
		cmd := exec.CommandContext(t.Context(), bubblewrap, args...)
		cmd.Dir, cmd.Env = j.dir, []string{"HOME=" + t.TempDir(), "PATH=" + bin + ":" + os.Getenv("PATH")}
		out, err := cmd.CombinedOutput()
		return string(out), err == nil
	}

	output, passed := pipeline()
	if passed {
		t.Errorf("the pipeline passed:\n%s", output)
	}
	contains(t, output, "1 of 2 hosts affected (50%), 1 broken", "cache created", "exported artifacts")
	contains(t, j.artifact("gitlab-code-quality.json"), "classes/web.yml")
	contains(t, j.artifact("report.html"), "web1")

	testenv.Branch(t, origin, "topic", workers(8))
	j.git("fetch", "--quiet", "--depth=20", "origin", "topic")
	j.git("checkout", "--quiet", "FETCH_HEAD")
	j.env = append(j.env, "CI_COMMIT_SHA="+j.git("rev-parse", "HEAD"))
	if output, passed = pipeline(); !passed || !strings.Contains(output, "imported cache") {
		t.Errorf("the mended change did not pass with the kept cache:\n%s", output)
	}
	j.expect("web1=changed")
}
