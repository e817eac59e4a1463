package main

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/testkit/testenv"
)

func with(files, more testenv.Files) testenv.Files {
	all := maps.Clone(files)
	maps.Copy(all, more)
	return all
}

func TestALibraryIsJudgedByItsFleets(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	library := namedRepo(t, home, "classes", webClass("79"))
	old := testenv.Tip(t, library, "main")
	testenv.Commit(t, library, "Move on", with(webClass("80"), testenv.Files{"db.yml": "parameters: {size: 1}\n"}))
	east := namedRepo(t, home, "east", testenv.Files{"nodes/web1.yml": "classes: [system.web]\n",
		"nodes/db1.yml": "classes: [system.db]\nparameters: {password: shared-between-both}\n"})
	west := namedRepo(t, home, "west", testenv.Files{"nodes/web1.yml": "classes: [shared.web]\n",
		".fleetdiff.yml": "gate: {protected_resources: [port], block: [unread]}\n"})
	testenv.Pin(t, east, "main", "classes/system", "../classes", testenv.Tip(t, library, "main"))
	testenv.Pin(t, west, "main", "classes/shared", "https://git.example.invalid/ops/classes.git", old)
	testenv.Branch(t, library, "port", with(webClass("81"), testenv.Files{"docs/ports.txt": "81\n"}))
	testenv.Branch(t, library, "size", testenv.Files{"db.yml": "parameters: {size: 2}\n"})
	both := []string{"--used-by", "../east", "--used-by", west}

	d := runDiffIn(t, library, 1, append(both, "--head", "port")...).
		states("db1=unchanged web1@east=changed web1@west=changed").says("older commit", old[:7])
	if len(d.Edits) != 1 || !slices.Equal(d.Edits[0].Causes, []report.Cause{{File: "web.yml", Line: 2}}) {
		t.Errorf("want one edit from the library's own line, got %+v", d.Edits)
	}
	if reasons := d.Verdict.Reasons; len(reasons) != 1 || !strings.HasPrefix(reasons[0], "In `west`: ") {
		t.Errorf("only west's gate should block: %q", reasons)
	}
	if east, west := d.Fleets[0], d.Fleets[1]; !east.Pass || east.PinDiffers || west.Pass || !west.PinDiffers ||
		d.Targets[2].Name != "web1" || d.Targets[2].Fleet != "west" {
		t.Errorf("got %+v and %+v", d.Fleets, d.Targets)
	}
	files := []report.File{{Path: "docs/ports.txt", State: report.Inert}, {Path: "web.yml", State: report.Read}}
	if !slices.Equal(d.Files, files) {
		t.Errorf("the files are %+v", d.Files)
	}

	// What one fleet reads is not unread for the other, and what one calls secret is so in the other.
	runDiffIn(t, library, 0, append(both, "--head", "size")...).
		states("db1=changed web1@east=unchanged web1@west=unchanged")
	testenv.Commit(t, west, "Copy", testenv.Files{"nodes/web1.yml": "classes: [shared.web]\n" +
		"parameters: {motd: shared-between-both}\n"})
	testenv.Write(t, library, testenv.Files{"db.yml": "parameters: {size: 3}\n",
		"web.yml": "parameters: {port: 80, motd: none, banner: '${motd}'}\n"})
	runDiffIn(t, library, 0, both...).says("banner").hides("shared-between-both")
}

func TestASavedReportIsJudgedFleetByFleet(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	library := namedRepo(t, home, "classes", webClass("80"))
	testenv.Branch(t, library, "port", webClass("81"))
	web := testenv.Files{"nodes/web1.yml": "classes: [system.web]\n"}
	small := namedRepo(t, home, "small", web)
	large := namedRepo(t, home, "large", with(web, testenv.Files{"nodes/db1.yml": "{}\n", "nodes/db2.yml": "{}\n"}))
	testenv.Fleetdiff(t, library, nil, "diff", "--head", "port", "--out", home,
		"--used-by", small+":classes/system", "--used-by", large+":classes/system")

	// Two of all four hosts are within the limit, but not the small fleet's only one.
	testenv.Write(t, home, testenv.Files{"gate.yml": "gate: {max_fleet_percent: 50}\n"})
	got := testenv.Fleetdiff(t, home, nil, "report", "report.json", "--config", "gate.yml", "--format", "json")
	var judged report.Report
	if err := json.Unmarshal([]byte(got.Stdout), &judged); err != nil {
		t.Fatal(err, got.Stderr)
	}
	if got.Exit != 1 || judged.Fleets[0].Pass || !judged.Fleets[1].Pass ||
		!strings.HasPrefix(judged.Verdict.Reasons[0], "In `small`: 100% of the hosts") {
		t.Errorf("exit status %d for %+v and %+v", got.Exit, judged.Verdict, judged.Fleets)
	}
}

func TestALibraryNeedsAPlace(t *testing.T) {
	t.Parallel()
	library := testenv.NewRepo(t, webClass("80"))
	testenv.Branch(t, library, "port", webClass("81"))
	testenv.Branch(t, library, "gone", testenv.Files{"web.yml": testenv.Deleted, "other.yml": ""})
	fleet := testenv.NewRepo(t, with(twoNodes, testenv.Files{"classes/system/web.yml": "parameters: {port: 1}\n"}))
	usedBy := func(exit int, head, use string) *diffed {
		return runDiffIn(t, library, exit, "--head", head, "--used-by", use)
	}
	usedBy(0, "port", "file://"+fleet+":classes/system/").states("db1=unchanged web1=changed").says("80", "81")
	usedBy(1, "gone", fleet+":classes/system").states("db1=unchanged web1=broken")
	usedBy(1, "port", fleet+":classes/sistem").says("Is that where the library belongs?")
	usedBy(2, "port", fleet).says("say where it belongs")
	usedBy(2, "port", fleet+":../outside").says("must be a folder inside")
	usedBy(2, "port", filepath.Join(fleet, "nodes")).says("not the top folder")
	usedBy(2, "port", "absent").says("neither a folder nor a URL")
}

func TestAFleetThatCannotBeOpenedBlocksAndTheOthersReport(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	library := namedRepo(t, home, "classes", webClass("80"))
	testenv.Branch(t, library, "port", webClass("81"))
	namedRepo(t, home, "east", twoNodes)
	namedRepo(t, home, "placeless", twoNodes)
	namedRepo(t, home, "invalid", with(twoNodes, testenv.Files{".fleetdiff.yml": "gate: [\n"}))
	namedRepo(t, home, "empty", testenv.Files{".fleetdiff.yml": "gate: {comment_only: true}\n"})
	for use, reason := range map[string]string{
		"../absent":          "In `../absent`: Nothing could be checked: it is neither a folder nor a URL",
		"../placeless":       "In `placeless`: Nothing could be checked: placeless has no submodule",
		"../invalid:classes": "In `invalid`: Nothing could be checked: .fleetdiff.yml",
		"../empty:system":    "In `empty`: Nothing could be checked: found no reclass inventory",
	} {
		d := runDiffIn(t, library, 1, "--head", "port", "--used-by", use, "--used-by", "../east:classes/system").
			states("db1=unchanged web1=changed")
		reasons := d.Verdict.Reasons
		if len(reasons) != 1 || !strings.HasPrefix(reasons[0], reason) || d.Fleets[0].Pass || !d.Fleets[1].Pass {
			t.Errorf("with %s, got %q and %+v", use, reasons, d.Fleets)
		}
	}
	runDiffIn(t, library, 2, "--head", "port", "--used-by", "../absent", "--used-by", "../placeless").says("absent")
}

func clockModule(message string) testenv.Files {
	return testenv.Files{"manifests/init.pp": "class clock {\n  notify { 'clock': message => '" + message + "' }\n}\n"}
}

func controlRepo(t *testing.T, puppetfile string) string {
	t.Helper()
	testenv.Sandbox(t)
	testenv.Program(t, "puppet")
	return testenv.NewRepo(t, testenv.Files{"environment.conf": "modulepath = modules\n", "Puppetfile": puppetfile,
		"facts/web1.yaml": "hostname: web1\n", "manifests/site.pp": "include clock\n"})
}

func TestAPuppetModuleIsALibrary(t *testing.T) {
	t.Parallel()
	fleet := controlRepo(t, "mod 'clock',\n  :git => 'git@git.example.invalid:ops/puppet-clock.git',\n  :tag => 'v1'\n")
	module := testenv.NewRepo(t, clockModule("one"))
	testenv.Git(t, module, "remote", "add", "origin", "https://git.example.invalid/ops/puppet-clock")
	testenv.Branch(t, module, "two", clockModule("two"))
	d := runDiffIn(t, module, 0, "--head", "two", "--used-by", fleet).states("web1=changed").
		says("two", "only with its bump")
	if causes := d.Edits[0].Causes; len(causes) != 1 ||
		causes[0] != (report.Cause{File: "manifests/init.pp", Line: 2}) {
		t.Errorf("the causes are %+v", causes)
	}
}

func TestAModuleFollowsTheControlBranch(t *testing.T) {
	t.Parallel()
	module := testenv.NewRepo(t, clockModule("default"))
	testenv.Branch(t, module, "production", clockModule("deployed"))
	testenv.Git(t, module, "checkout", "--quiet", "-b", "topic", "production")
	testenv.Commit(t, module, "Reword", clockModule("proposed"))
	fleet := controlRepo(t, "mod 'clock', git: '"+module+"', branch: :control_branch, default_branch: 'main'\n")
	testenv.Git(t, fleet, "branch", "production")
	testenv.Branch(t, fleet, "topic", testenv.Files{"README.md": "Words\n"})
	args := []string{"--base", "production", "--head", "topic", "--allow-path", module}
	runDiffIn(t, fleet, 1, args...).states("web1=changed").says("deployed", "proposed", "clock:topic")

	testenv.Git(t, module, "branch", "--force", "production", "topic")
	runDiffIn(t, fleet, 0, args...).states("web1=unchanged")
}

func TestPrivateDataIsALibrary(t *testing.T) {
	t.Parallel()
	data := testenv.NewRepo(t, testenv.Files{"common.yaml": "greeting: first-private-words\n"})
	testenv.Branch(t, data, "next", testenv.Files{"common.yaml": "greeting: second-private-words\n"})
	fleet := controlRepo(t, "")
	testenv.Commit(t, fleet, "Look up",
		testenv.Files{"manifests/site.pp": "notify { 'a': message => lookup('greeting') }\n",
			"hiera.yaml": "version: 5\nhierarchy: [{name: private, datadir: /srv/private, path: common.yaml}]\n"})
	grants := t.TempDir()
	testenv.Write(t, grants, testenv.Files{"g.yml": "- puppet: {repositories: [{url: " + data +
		", path: /srv/private}]}\n"})
	runDiffIn(t, data, 0, "--head", "next", "--used-by", fleet, "--grants", filepath.Join(grants, "g.yml")).
		states("web1=changed").hides("private-words")
}

func TestASaltFormulaIsALibrary(t *testing.T) {
	t.Parallel()
	testenv.Sandbox(t)
	testenv.Program(t, "salt-call")
	state := func(name string) testenv.Files {
		return testenv.Files{"ntp/init.sls": "ntp:\n  pkg.installed:\n    - name: " + name + "\n"}
	}
	formula := testenv.NewRepo(t, with(state("ntp"),
		testenv.Files{"test/salt/pillar/top.sls": "base: {'*': [absent]}\n"}))
	testenv.Branch(t, formula, "chrony", state("chrony"))
	fleet := testenv.NewRepo(t, testenv.Files{"grains/web1.yml": "role: web\n", "grains/db1.yml": "role: db\n",
		"pillar/top.sls": "base: {'*': [all]}\n", "pillar/all.sls": "a: 1\n", "salt/top.sls": "base: {'web*': [ntp]}\n",
		".fleetdiff.yml": "salt: {file_roots: {base: [salt, formulas/ntp]}}\n"})
	testenv.Pin(t, fleet, "main", "formulas/ntp", formula, testenv.Tip(t, formula, "main"))
	d := runDiffIn(t, formula, 0, "--head", "chrony", "--used-by", fleet).says("chrony")
	if len(d.Edits) == 0 || !slices.Equal(d.Edits[0].Targets, []string{"web1"}) {
		t.Errorf("got %+v", d.Edits)
	}
}

func TestATerraformModuleIsALibrary(t *testing.T) {
	t.Parallel()
	testenv.Sandbox(t)
	testenv.Program(t, "tofu")
	resource := testenv.Files{"app/main.tf": "resource \"terraform_data\" \"app\" {\n  input = \"two\"\n}\n"}
	example := testenv.Files{"examples/demo/main.tf": "terraform {\n  backend \"http\" {}\n}\n",
		"spare/main.tf": "locals {}\n"}
	module := testenv.NewRepo(t, with(testenv.Files{"app/main.tf": "locals {}\n"}, example))
	testenv.Git(t, module, "remote", "add", "origin", "git@git.example.invalid:ops/modules.git")
	testenv.Branch(t, module, "two", resource)
	home := t.TempDir()
	east := namedRepo(t, home, "east",
		testenv.Files{"prod/main.tf": "module \"app\" {\n  source = \"../shared/app\"\n}\n"})
	testenv.Pin(t, east, "main", "shared", module, testenv.Tip(t, module, "main"))
	west := namedRepo(t, home, "west", testenv.Files{"prod/main.tf": "module \"app\" {\n" +
		"  source = \"git::https://git.example.invalid/ops/modules.git//app?ref=v1.2\"\n}\n"})
	d := runDiffIn(t, module, 0, "--head", "two", "--used-by", east, "--used-by", west).
		states("prod@east=changed prod@west=changed").says("two")
	if len(d.Edits) != 1 || len(d.Edits[0].Resources) != 2 || d.Fleets[1].Pin != "v1.2" {
		t.Errorf("got %+v", d.Edits)
	}
}

func TestTerragruntUnitsGetTheirLibrarysChange(t *testing.T) {
	t.Parallel()
	testenv.Sandbox(t)
	testenv.Program(t, "tofu")
	testenv.Program(t, "terragrunt")
	const url = "git@git.example.invalid:ops/modules.git"
	module := testenv.NewRepo(t, testenv.Files{"app/main.tf": "locals {}\n", "db/main.tf": "locals {}\n"})
	testenv.Git(t, module, "remote", "add", "origin", url)
	testenv.Branch(t, module, "two", testenv.Files{"app/main.tf": `resource "terraform_data" "app" {}`})
	unit := func(source string) string { return "terraform {\n  source = \"" + source + "\"\n}\n" }
	const common = "include \"app\" {\n  path = \"../../common/app.hcl\"\n  expose = true\n}\n"
	fleet := testenv.NewRepo(t, testenv.Files{
		"live/plain/terragrunt.hcl": unit("git::" + url + "//app?ref=v1"),
		"live/other/terragrunt.hcl": unit("git::"+url+"//db?ref=v1") + "inputs = { home = \"" + url + "\" }\n",
		"live/ref/terragrunt.hcl":   "locals { v = \"v1\" }\n" + unit(url+"//app?ref=${local.v}"),
		"common/app.hcl":            "locals { url = \"git::" + url + "//app\" }\n",
		"live/built/terragrunt.hcl": common + unit("${include.app.locals.url}?ref=v1"),
		"json/main.tf.json":         `{"module": {"app": {"source": "git::` + url + `//app?ref=v1"}}}`,
	})
	runDiffIn(t, module, 0, "--head", "two", "--used-by", fleet).says("only with its bump").
		states("json=changed live/built=changed live/other=unchanged live/plain=changed live/ref=changed")

	testenv.Commit(t, fleet, "Build a source from a bare URL", testenv.Files{
		"live/bare/terragrunt.hcl": "locals { url = \"" + url + "\" }\n" + unit("git::${local.url}//app?ref=v1"),
	})
	runDiffIn(t, module, 2, "--head", "two", "--used-by", fleet).says("`url` in live/bare/terragrunt.hcl")
}
