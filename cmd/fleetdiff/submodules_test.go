package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/testenv"
)

// A diffed is what one `fleetdiff diff` left.
type diffed struct {
	report.Report
	t       *testing.T
	comment string
}

func runDiffIn(t *testing.T, dir string, exit int, args ...string) *diffed {
	t.Helper()
	out := t.TempDir()
	got := testenv.Fleetdiff(t, dir, nil, append([]string{"diff", "--format", "markdown", "--out", out}, args...)...)
	if got.Exit != exit {
		t.Fatalf("exit status %d, want %d\n%s\n%s", got.Exit, exit, got.Stdout, got.Stderr)
	}
	d := &diffed{t: t, comment: got.Stdout + got.Stderr}
	if data, err := os.ReadFile(filepath.Join(out, "report.json")); err == nil {
		if err := json.Unmarshal(data, &d.Report); err != nil {
			t.Fatal(err)
		}
	}
	return d
}

// states compares all targets, as "db1=unchanged web1=changed".
func (d *diffed) states(want string) *diffed {
	d.t.Helper()
	var got []string
	for _, target := range d.Targets {
		got = append(got, target.Key()+"="+string(target.State))
	}
	if strings.Join(got, " ") != want {
		d.t.Errorf("got %q, want %q\n%s", got, want, d.comment)
	}
	return d
}

func (d *diffed) says(texts ...string) *diffed {
	d.t.Helper()
	for _, text := range texts {
		if !strings.Contains(d.comment, text) {
			d.t.Errorf("%q is not in:\n%s", text, d.comment)
		}
	}
	return d
}

func (d *diffed) hides(text string) {
	d.t.Helper()
	if data, _ := json.Marshal(d.Report); strings.Contains(d.comment+string(data), text) {
		d.t.Errorf("%q is shown:\n%s", text, d.comment)
	}
}

// namedRepo is NewRepo in a folder of the given name, beside the test's others.
func namedRepo(t *testing.T, parent, name string, files testenv.Files) string {
	t.Helper()
	dir := filepath.Join(parent, name)
	testenv.Git(t, parent, "init", "--quiet", "-b", "main", name)
	testenv.Commit(t, dir, "Start", files)
	return dir
}

func webClass(port string) testenv.Files {
	return testenv.Files{"web.yml": "parameters:\n  port: " + port + "\n"}
}

var twoNodes = testenv.Files{"nodes/web1.yml": "classes: [system.web]\n", "nodes/db1.yml": "parameters: {size: 1}\n"}

func TestABumpOfANestedSubmoduleIsAnOrdinaryChange(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	inner := namedRepo(t, home, "inner", webClass("80"))
	classes := namedRepo(t, home, "classes", testenv.Files{"web.yml": "classes: [system.inner.web]\n"})
	fleet := namedRepo(t, home, "fleet", twoNodes)
	testenv.Pin(t, classes, "main", "inner", "../inner", testenv.Tip(t, inner, "main"))
	testenv.Pin(t, fleet, "main", "classes/system", "../classes", testenv.Tip(t, classes, "main"))
	edit := webClass("81")
	edit["docs/ports.txt"] = "81\n"
	testenv.Pin(t, classes, "next", "inner", "../inner", testenv.Branch(t, inner, "next", edit))
	testenv.Pin(t, fleet, "bump", "classes/system", "../classes", testenv.Tip(t, classes, "next"))

	d := runDiffIn(t, fleet, 0, "--head", "bump").states("db1=unchanged web1=changed").says("81")
	want := report.Cause{File: "classes/system/inner/web.yml", Line: 2, Repository: "inner"}
	if len(d.Edits) != 1 || d.Edits[0].Causes[0] != want || d.Targets[0].Evaluated || len(d.Verdict.Warnings) > 0 {
		t.Errorf("got %+v", d.Report)
	}
	if got := testenv.Fleetdiff(t, fleet, nil, "render", "--rev", "bump", "web1"); !strings.Contains(got.Stdout, "81") {
		t.Errorf("render gave %+v", got)
	}

	// What is checked out needs no fetch, and its edits count, on top of a pin that main has moved meanwhile.
	testenv.Git(t, fleet, "checkout", "--quiet", "-b", "work")
	testenv.Git(t, fleet, "-c", "protocol.file.allow=always", "submodule", "--quiet", "update", "--init", "--recursive")
	if err := os.RemoveAll(inner); err != nil {
		t.Fatal(err)
	}
	runDiffIn(t, fleet, 0).states("db1=unchanged web1=unchanged")
	testenv.Write(t, filepath.Join(fleet, "classes/system/inner"), webClass("8080"))
	runDiffIn(t, fleet, 0).states("db1=unchanged web1=changed").says("8080")
	runDiffIn(t, fleet, 0, "--head", "HEAD").states("db1=unchanged web1=unchanged")
	runDiffIn(t, fleet, 2, "--base", "bump").says("classes/system/inner", "conflicts")
}

func TestASubmoduleThatCannotBeHadIsAGap(t *testing.T) {
	t.Parallel()
	lost := strings.Repeat("1", 40)
	nodes := testenv.Files{"nodes/web1.yml": "classes: [site, system.web]\n",
		"classes/site.yml":   "parameters: {a: 1}\n",
		"reclass-config.yml": "ignore_class_notfound: true\n"}
	edit := testenv.Files{"classes/site.yml": "parameters: {a: 2}\n"}
	for path, want := range map[string]string{"classes/system": "unchecked", "tools/theme": "changed"} {
		fleet := testenv.NewRepo(t, nodes)
		testenv.Pin(t, fleet, "main", path, "../absent", lost)
		testenv.Branch(t, fleet, "edit", edit)
		exit := map[string]int{"unchecked": 1}[want]
		runDiffIn(t, fleet, exit, "--head", "edit").states("web1=" + want).says(path)

		testenv.Branch(t, fleet, "words", testenv.Files{"README.md": "Words\n"})
		runDiffIn(t, fleet, 0, "--head", "words").states("web1=unchanged")

		testenv.Pin(t, fleet, "bump", path, "../absent", strings.Repeat("2", 40))
		runDiffIn(t, fleet, 1, "--head", "bump").says("moves the submodule", path)
	}
}

func TestAChangeCannotNameAFolderOfTheReviewers(t *testing.T) {
	t.Parallel()
	own := testenv.NewRepo(t, webClass("private-to-the-reviewer"))
	fleet := testenv.NewRepo(t, testenv.Files{"nodes/web1.yml": "parameters: {a: 1}\n"})
	testenv.Branch(t, fleet, "reach", testenv.Files{"nodes/web1.yml": "classes: [system.web]\n"})
	testenv.Pin(t, fleet, "reach", "classes/system", own, testenv.Tip(t, own, "main"))
	runDiffIn(t, fleet, 1, "--head", "reach").states("web1=unchecked").says("only the change names").hides("private-to")
	runDiffIn(t, fleet, 0, "--head", "reach", "--allow-path", own).states("web1=changed")
}

func symlink(t *testing.T, target, dir, name string) {
	t.Helper()
	name = filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(target, name); err != nil {
		t.Fatal(err)
	}
}

func TestLinksLeadIntoGrantedPathsAndNoFurther(t *testing.T) {
	t.Parallel()
	granted, outside := t.TempDir(), t.TempDir()
	testenv.Write(t, granted, testenv.Files{"shared/client.yml": "parameters:\n  server: ${source}\n"})
	testenv.Write(t, outside, webClass("kept-outside"))
	symlink(t, "../shared/client.yml", granted, "ntp/client.yml")
	symlink(t, filepath.Join(outside, "web.yml"), granted, "ntp/escape.yml")
	node := func(class, source string) testenv.Files {
		return testenv.Files{"nodes/web1.yml": "classes: [service.ntp." + class + "]\nparameters: {source: " + source +
			"}\n"}
	}
	fleet := testenv.NewRepo(t, node("client", "a"))
	symlink(t, filepath.Join(granted, "ntp"), fleet, "classes/service/ntp")
	testenv.Commit(t, fleet, "Link", nil)
	testenv.Branch(t, fleet, "edit", node("client", "b"))
	testenv.Branch(t, fleet, "escape", node("escape", "a"))
	runDiffIn(t, fleet, 0, "--head", "edit", "--allow-path", granted).states("web1=changed").says("server")
	runDiffIn(t, fleet, 1, "--head", "edit").states("web1=failing")
	runDiffIn(t, fleet, 1, "--head", "escape", "--allow-path", granted).states("web1=broken").hides("kept-outside")
}

func TestPuppetKeepsLinkedDataPrivate(t *testing.T) {
	t.Parallel()
	testenv.Sandbox(t)
	testenv.Program(t, "puppet")
	granted := t.TempDir()
	testenv.Write(t, granted, testenv.Files{"common.yaml": "greeting: plain-looking-words\n"})
	fleet := testenv.NewRepo(t, testenv.Files{"environment.conf": "", "facts/web1.yaml": "hostname: web1\n",
		"hiera.yaml": "version: 5\nhierarchy: [{name: site, path: alias/common.yaml}]\n", "manifests/site.pp": "\n"})
	symlink(t, granted, fleet, "linked")
	symlink(t, "../linked", fleet, "data/alias")
	testenv.Commit(t, fleet, "Link", nil)
	testenv.Branch(t, fleet, "show",
		testenv.Files{"manifests/site.pp": "notify { 'a': message => lookup('greeting') }\n"})
	runDiffIn(t, fleet, 0, "--head", "show", "--allow-path", granted).states("web1=changed").hides("plain-looking")
}
