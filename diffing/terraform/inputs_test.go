package terraform_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/report"
	"fleetdiff/diffing/terraform"
	"fleetdiff/internal/config"
	"fleetdiff/internal/testkit/enginetest"
	"fleetdiff/internal/testkit/testenv"
)

const localBackend = "terraform {\n  backend \"local\" {}\n}\n"

func candidates(t *testing.T, repo, branch, settings string) map[string]diffing.Task {
	t.Helper()
	parsed, err := config.Parse("settings", []byte(settings))
	if err != nil {
		t.Fatal(err)
	}
	job := &diffing.Job{Settings: *parsed}
	job.Base, job.Head = testenv.Trees(t, repo, "main", branch)
	selection := enginetest.Select(t, job, terraform.Find)
	byName := map[string]diffing.Task{}
	for _, task := range selection.Work {
		byName[task.Name] = task
	}
	leftOut := selection.LeftOut
	for _, reader := range selection.Known.Provisional {
		leftOut = append(leftOut, reader.Found.Targets...)
	}
	for _, target := range leftOut {
		byName[target.Name] = diffing.Task{InBase: true, InHead: true, Reason: target.Reason}
	}
	return byName
}

func TestRootsAreFound(t *testing.T) {
	repo := testenv.NewRepo(t, testenv.Files{
		"live/backend/main.tf":           localBackend + `module "m" { source = "../../lib/called" }`,
		"live/json/main.tf.json":         `{"terraform": {"backend": {"local": {}}}, "variable": {"x": {}}}`,
		"live/tofu/main.tofu":            `resource "terraform_data" "a" {}`,
		"live/vars/main.tf":              `variable "x" {}`,
		"live/vars/a.auto.tfvars":        `x = 1`,
		"live/provider/main.tf":          "variable \"x\" {}\nprovider \"aws\" {}",
		"live/grunt/terragrunt.hcl":      "",
		"modules/with-state/main.tf":     localBackend,
		"lib/called/main.tf":             `resource "terraform_data" "a" {}`,
		"lib/library/main.tf":            `variable "x" {}`,
		"modules/unused/main.tf":         `resource "terraform_data" "a" {}`,
		"examples/basic/main.tf":         `provider "aws" {}`,
		"live/vars/.terraform/m/main.tf": localBackend,
	})
	names := func(settings string) []string { return slices.Sorted(maps.Keys(candidates(t, repo, "main", settings))) }
	same(t, "by layout", names(""), []string{"live/backend", "live/grunt", "live/json", "live/provider", "live/tofu",
		"live/vars", "modules/with-state"})
	same(t, "excluded", names("terraform: {exclude: [live]}"), []string{"modules/with-state"})
	same(t, "listed", names("terraform: {roots: [lib/library/, {path: 'live/[bj]*', workspaces: [a, b]}, {path: "+
		"live/vars, name: eu}, typo]}"),
		[]string{"lib/library", "live/backend:a", "live/backend:b", "live/grunt", "live/json:a", "live/json:b",
			"live/provider", "live/tofu",
			"live/vars:eu", "modules/with-state"})

	same(t, "with inputs declared", names("terraform: {roots: [{path: '**', inputs: []}]}"), names(""))

	testenv.Branch(t, repo, "edit", testenv.Files{"live/vars/a.auto.tfvars": testenv.Deleted,
		"live/tofu": testenv.Deleted, "live/new/main.tf": localBackend})
	found := candidates(t, repo, "edit", "")
	for name, want := range map[string][2]bool{"live/vars": {true, true}, "live/tofu": {true, false},
		"live/new": {false, true}} {
		same(t, name, [3]bool{found[name].InBase, found[name].InHead, found[name].Touched},
			[3]bool{want[0], want[1], true})
	}
	result := diff(t, repo, "edit", diffing.Job{Settings: config.Repo{Terraform: &config.Terraform{
		Roots: []config.TerraformRoot{{Path: "typo"}}, Exclude: []string{"live/{vars,tofu,new}"}}}})
	unchecked := slices.DeleteFunc(result.Targets,
		func(target report.Target) bool { return target.State != report.Unchecked })
	same(t, "a listed root that is not there", fmt.Sprintf("%d %s", len(unchecked), unchecked[0].Name), "1 typo")
}

func TestAVariableFileThatNoPlanUsesIsUnchecked(t *testing.T) {
	repo := testenv.NewRepo(t, testenv.Files{"main.tf": localBackend})
	testenv.Branch(t, repo, "edit", testenv.Files{"vars/prod.tfvars": "x = 1", "examples/a.tfvars": "x = 1"})
	report := diff(t, repo, "edit", diffing.Job{})
	same(t, "reasons", report.Verdict.Reasons, []string{"1 root could not be checked."})
	holds(t, printed(report), "vars/prod.tfvars", "terraform.roots")
	same(t, "excluded", diff(t, repo, "edit",
		diffing.Job{Settings: config.Repo{Terraform: &config.Terraform{Exclude: []string{"vars"}}}}).Verdict.Pass, true)
}

func TestBadSettingsAreRefused(t *testing.T) {
	for settings, want := range map[string]string{
		"program: pulumi":                                "not one of tofu and terraform",
		"roots: [../other]":                              "inside the repository",
		"roots: [{path: a, var_files: [../../x]}]":       "inside the repository",
		"roots: [{path: a, backend_files: [/etc/x]}]":    "relative to the root",
		"roots: [{path: a, workspaces: ['-x; reboot']}]": "may hold only",
		"roots: [{workspaces: [a]}]":                     "needs a path",
		"roots: [{path: a, varfiles: [x]}]":              `unknown key "varfiles"`,
		"exclude: ['[']":                                 "not a valid glob",
	} {
		if _, err := config.Parse("settings", []byte("terraform: {"+settings+"}")); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}

// Each case is a root of its own, which calls a module of its own. "@" stands for their name.
func TestChangedFilesSelectTheirRoots(t *testing.T) {
	local := func(expression string) string { return "locals {\n  it = " + expression + "\n}\n" }
	cases := map[string]struct {
		root, module string
		files        testenv.Files
		// read and unread are paths that a change adds.
		read, unread string
	}{
		"config":    {read: "modules/@/more.tf.json", unread: "modules/@/notes.txt"},
		"subfolder": {read: "envs/@/b.auto.tfvars.json", unread: "envs/@/old/main.tf.bak"},
		"lock":      {read: "envs/@/.terraform.lock.hcl", unread: "envs/@/other.tfvars"},
		"from-module": {module: local(`file("${path.module}/../../data/@.txt")`), read: "data/@.txt",
			unread: "data/@.txt.bak"},
		"from-cwd": {module: local(`filesha256("x.bin")`), read: "envs/@/x.bin", unread: "modules/@/x.bin"},
		"from-root": {module: local(`fileexists("${path.root}/flag")`), read: "envs/@/flag",
			unread: "modules/@/flag"},
		"locals": {module: "locals {\n  name = \"a\"\n}\n" + local(
			`file(format("%s/%s.txt", path.module, local.name))`), read: "modules/@/a.txt", unread: "modules/@/b.txt"},
		"join": {module: local(`file(join("/", [abspath(path.module), "a"]))`), read: "modules/@/a",
			unread: "modules/@/b"},
		"conditional": {root: local(`file(var.x ? "a" : "b")`), read: "envs/@/b", unread: "envs/@/c"},
		"fileset": {module: local(`fileset(path.module, "**/*.{json,yml}")`), read: "modules/@/x/y/z.yml",
			unread: "modules/@/x/z.txt"},
		"fileset-loop": {root: local(`[for f in fileset("p", "*") : file("p/${f}")]`), read: "envs/@/p/new",
			unread: "envs/@/q/new"},
		"for-each": {root: "resource \"a\" \"b\" {\n for_each = toset([\"x\", \"y\"])\n" +
			" v = file(\"${each.key}.txt\")\n}", read: "envs/@/y.txt", unread: "envs/@/z.txt"},
		"workspace": {root: local(`file("vars/${terraform.workspace}.yml")`), read: "envs/@/vars/prod.yml",
			unread: "envs/@/prod.yml"},
		"unknown":    {root: local(`file("${path.module}/t/${var.name}")`), read: "data/@.txt", unread: "docs/@.md"},
		"unknown-md": {root: local(`file("t/${var.name}")`), read: "envs/@/t/page.md", unread: "envs/@/page.md"},
		"cycle": {root: local(`file(local.other)`) + "locals {\n  other = \"${local.other}${local.other}\"\n}\n",
			read: "data/@.txt", unread: "docs/@.md"},
		"provider": {module: "data \"archive_file\" \"z\" {\n source_dir = \"${path.module}/src\"\n}",
			read: "modules/@/src/lib/a.py", unread: "modules/@/test/a.py"},
		"bare-path": {root: "resource \"helm_release\" \"z\" {\n chart = \"../../charts/@\"\n" +
			" n = split(\".\", var.x)\n}", read: "charts/@/values.yaml", unread: "envs/@/notes.txt"},
		"in-tfvars": {files: testenv.Files{"envs/@/terraform.tfvars": `chart = "../../charts/@"`},
			read: "charts/@/Chart.yaml", unread: "charts/@2/Chart.yaml"},
		"state": {root: "data \"terraform_remote_state\" \"s\" {\n config = { path = \"../../state/@\" }\n}",
			read: "state/@", unread: "state/@2"},
		"external": {root: `data "external" "e" {}`, read: "data/@.txt", unread: "docs/@.md"},
		"json": {files: testenv.Files{"envs/@/a.tf.json": `{"locals": {"it": {"k": ["${file(\"a.txt\")}"]}}}`},
			read: "envs/@/a.txt", unread: "envs/@/b.txt"},
		"template": {root: local(`templatefile("t", {})`), files: testenv.Files{"envs/@/t": "${name}"},
			read: "envs/@/main_override.tf", unread: "data/@.txt"},
		"nested-read": {root: local(`templatefile("t", {})`), files: testenv.Files{"envs/@/t": `${file(name)}`},
			read: "data/@.txt", unread: "docs/@.md"},
		"unparsed": {root: local(strings.Repeat("(", 500_000)), read: "data/@.txt", unread: "docs/@.md"},
		"windows": {root: strings.ReplaceAll(local(`file("a")`), "\n", "\r\n"), files: testenv.Files{
			"envs/@/bom.tf": "\ufeff# saved by Notepad\r\n"}, read: "envs/@/a", unread: "envs/@/b"},
		"source-var": {root: `module "v" { source = "../${var.which}" }`, read: "data/@.txt", unread: "docs/@.md"},
	}
	files, read, unread := testenv.Files{}, testenv.Files{}, testenv.Files{}
	for name, c := range cases {
		own := func(text string) string { return strings.ReplaceAll(text, "@", name) }
		files["envs/"+name+"/main.tf"] = own(localBackend + "module \"m\" { source = \"../../modules/@\" }\n" + c.root)
		files["modules/"+name+"/main.tf"] = own(c.module)
		for path, content := range c.files {
			files[own(path)] = own(content)
		}
		// A root in doubt reads everything but Markdown, so the two kinds of unread file go on two branches.
		read[own(c.read)], unread[own(c.unread)] = "{}", ""
	}
	repo := testenv.NewRepo(t, files)
	markdown := maps.Clone(unread)
	maps.DeleteFunc(markdown, func(path, _ string) bool { return !strings.HasSuffix(path, ".md") })
	found := map[string]map[string]diffing.Task{}
	for branch, added := range map[string]testenv.Files{"read": read, "unread": unread, "markdown": markdown} {
		testenv.Branch(t, repo, branch, added)
		found[branch] = candidates(t, repo, branch, "")
	}
	for name, c := range cases {
		root, inDoubt := "envs/"+name, strings.HasSuffix(c.unread, ".md")
		same(t, name+" after an unread file", found["unread"][root].Touched, inDoubt)
		same(t, name+" after Markdown", found["markdown"][root].Touched, false)
		if reason := found["read"][root].Reason; inDoubt && !strings.HasSuffix(c.read, ".md") {
			holds(t, reason, "cannot be worked out")
		} else {
			same(t, name, reason, "it reads `"+strings.ReplaceAll(c.read, "@", name)+"`, which changed")
		}
	}
}

func TestSymlinksAndListedFilesAreInputs(t *testing.T) {
	repo := testenv.NewRepo(t, testenv.Files{
		"a/main.tf": localBackend, "common/shared.tf.in": "", "vars/prod.tfvars": "", "c/main.tf": localBackend,
		"b/main.tf":              localBackend + `module "m" { source = "./linked" }`,
		"modules/deep/m/main.tf": `locals { x = file("${path.module}/../x") }`,
	})
	for link, target := range map[string]string{"a/shared.tf": "../common/shared.tf.in",
		"b/linked": "../modules/deep/m"} {
		if err := os.Symlink(target, filepath.Join(repo, link)); err != nil {
			t.Fatal(err)
		}
	}
	testenv.Commit(t, repo, "Link", nil)
	testenv.Branch(t, repo, "edit",
		testenv.Files{"common/shared.tf.in": "# edited", "modules/deep/x": "", "vars/prod.tfvars": "# edited"})
	reasons := map[string]string{}
	for name, found := range candidates(t, repo, "edit",
		"terraform: {roots: [a, b, {path: c, workspaces: [prod, test], var_files: ['../vars/{workspace}.tfvars']}]}") {
		reasons[name] = found.Reason
	}
	same(t, "reasons", reasons,
		map[string]string{"a": "it reads `a/shared.tf`, which changed", "b": "it reads `modules/deep/x`, which changed",
			"c:prod": "it reads `vars/prod.tfvars`, which changed", "c:test": "the change edits nothing that it reads"})
}
