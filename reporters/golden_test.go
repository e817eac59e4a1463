package reporters_test

import (
	"bytes"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/examples"
	"fleetdiff/internal/testkit/testenv"
	"fleetdiff/reporters"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// outcomes has, for each example, the outside program that its engine runs and the exit status of its change.
var outcomes = map[string]struct {
	program string
	exit    int
}{
	"reclass": {"", 1}, "terraform": {"tofu", 1}, "puppet": {"puppet", 0}, "salt": {"salt-call", 1},
	"ansible": {"ansible-inventory", 0},
}

// TestGolden compares every file that the real program writes for each example
// with those in testdata/golden. `make golden` rewrites them.
func TestGolden(t *testing.T) {
	for _, example := range examples.All {
		t.Run(example.Name, func(t *testing.T) {
			t.Parallel()
			checkGolden(t, example.Name, reportsOf(t, example))
		})
	}
	t.Run("large", func(t *testing.T) {
		t.Parallel()
		result, linked := migration(t), reporters.Options{ReportURL: "https://fleetdiff.example.org/reports/1"}
		checkGolden(t, "large", testenv.Files{
			"report.md":  reporters.Markdown(result, reporters.Options{}),
			"gerrit.txt": reporters.Gerrit(result, linked),
		})
	})
}

func checkGolden(t *testing.T, name string, got testenv.Files) {
	dir := filepath.Join("testdata", "golden", name)
	if *update {
		if err := os.RemoveAll(dir); err != nil {
			t.Fatal(err)
		}
		testenv.Write(t, dir, got)
	}
	want := testenv.Read(t, dir)
	both := maps.Clone(want)
	maps.Copy(both, got)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if diff := udiff.Unified("golden", "got", want[name], got[name]); diff != "" {
			t.Errorf("%s differs; if that is intended, run `make golden`\n%s", name, diff)
		}
	}
}

// reportsOf runs the example as a GitLab CI job, which writes every format, and returns the files.
func reportsOf(t *testing.T, example examples.Example) testenv.Files {
	e := outcomes[example.Name]
	if e.program != "" {
		testenv.Program(t, e.program)
		testenv.Sandbox(t)
	}
	files := testenv.Read(t, "../examples/"+example.Base)
	delete(files, "README.md")
	repo := testenv.NewRepo(t, files)
	base := testenv.Git(t, repo, "rev-parse", "main")
	head := testenv.Branch(t, repo, "change", testenv.Read(t, "../examples/"+example.Change))
	out := t.TempDir()
	job := append(testenv.OutsideCI(),
		"GITLAB_CI=true",
		"CI_PROJECT_URL=https://gitlab.example.org/ops/fleet",
		"CI_MERGE_REQUEST_PROJECT_PATH=ops/fleet",
		"CI_MERGE_REQUEST_IID=7",
		"CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=change",
		"CI_MERGE_REQUEST_SOURCE_BRANCH_SHA="+head,
		"CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main",
		"CI_MERGE_REQUEST_TARGET_BRANCH_SHA="+base,
	)
	if run := testenv.Fleetdiff(t, repo, job, "ci", "--jobs", "1", "--out", out); run.Exit != e.exit {
		t.Errorf("the exit status is %d, want %d\n%s", run.Exit, e.exit, run.Stderr)
	}

	fixedIDs := strings.NewReplacer(
		base, strings.Repeat("a", 40), base[:7], "aaaaaaa",
		head, strings.Repeat("b", 40), head[:7], "bbbbbbb",
	)
	reports := testenv.Read(t, out)
	for name, content := range reports {
		reports[name] = readable(t, name, fixedIDs.Replace(content))
	}
	return reports
}

// pageAssets matches the page's own styles and script, and their hashes in its policy.
var pageAssets = regexp.MustCompile(`(?s)(<style>).*?(</style>)|(<script>).*?(</script>)|(sha256-).*?(&#39;)`)

// readable leaves the page's assets out, and indents JSON so that a difference is a few lines.
func readable(t *testing.T, name, content string) string {
	switch filepath.Ext(name) {
	case ".html":
		return pageAssets.ReplaceAllString(content, "$1$3$5…$2$4$6")
	case ".json":
		indented := jsontext.Value(content)
		if err := indented.Indent(jsontext.WithIndent("  ")); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		return string(bytes.TrimSpace(indented)) + "\n"
	}
	return content
}
