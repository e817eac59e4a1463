package terraform_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/diffing/terraform"
	"fleetdiff/internal/testkit/testenv"
)

const rootConfig = `remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_repo_root()}/state/${replace(path_relative_to_include(), "/\\W/", "_")}.tfstate" }
}
`

const (
	includeRoot = "include \"root\" { path = find_in_parent_folders(\"root.hcl\") }\n"
	diskModule  = "variable \"size\" {}\nresource \"terraform_data\" \"disk\" { triggers_replace = var.size }\n"
)

func usingTerragrunt(t *testing.T) diffing.Job {
	t.Helper()
	testenv.Program(t, "terragrunt")
	return using(t, "tofu")
}

func TestUnitsAreFound(t *testing.T) {
	const source = `terraform { source = "../../stacks/app" }`
	repo := testenv.NewRepo(t, testenv.Files{
		"old/terragrunt.hcl":                           source,
		"old/app/terragrunt.hcl":                       "include { path = find_in_parent_folders() }",
		"old/app/.terragrunt-cache/a/b/terragrunt.hcl": "",
		"old/app/.terragrunt-cache/a/b/main.tf":        localBackend,
		"stacks/app/main.tf":                           localBackend,
		"live/json/terragrunt.hcl.json":                `{"terraform": {"source": "../../stacks/app"}}`,
		"live/own/terragrunt.hcl":                      "",
		"live/own/main.tf":                             localBackend,
		"catalog/db/terragrunt.hcl":                    "",
		"catalog/spare/terragrunt.hcl":                 "inputs = { size = values.size }",
		"catalog/env/terragrunt.stack.hcl": "unit \"db\" {\n source = " +
			"\"${get_repo_root()}/catalog/db\"\n path = values.name\n}",
		"prod/terragrunt.stack.hcl": `
stack "eu" {
  source = "../catalog/env"
  path   = "eu"
  values = { name = "db" }
}
stack "far" {
  source = "git::https://git.example.invalid/catalog.git//env?ref=${run_cmd("date")}"
  path   = "far"
}
unit "beside" {
  source                  = "../catalog/db"
  path                    = "beside"
  no_dot_terragrunt_stack = true
}`,
	})
	same(t, "units", slices.Sorted(maps.Keys(candidates(t, repo, "main", ""))),
		[]string{"live/json", "live/own", "old/app",
			"prod/.terragrunt-stack/eu/.terragrunt-stack/db", "prod/.terragrunt-stack/far", "prod/beside"})
	result := try(t, repo, diffing.Job{}, testenv.Files{"new/terragrunt.stack.hcl": "unit {"})
	same(t, "a stack that does not parse", states(result)["new"], report.Unchecked)
}

// Each case is a unit in an environment of its own. "@" stands for its name.
func TestChangedFilesSelectTheirUnits(t *testing.T) {
	input := func(expression string) string { return "inputs = { it = " + expression + " }\n" }
	doubling := "locals {\n l0 = [1]\n"
	for i := range 40 {
		doubling += " l" + strings.Repeat("0", i+2) + " = [local.l" + strings.Repeat("0", i+1) + ", local.l" +
			strings.Repeat("0", i+1) + "]\n"
	}
	cases := map[string]struct {
		unit         string
		files        testenv.Files
		read, unread string
		// inDoubt is set if any file but Markdown selects it.
		inDoubt bool
	}{
		"own": {read: "@/app/extra.tf", unread: "@/app/README.md"},
		"nested": {files: testenv.Files{"@/app/inner/terragrunt.hcl": "", "@/app/main.tf": ""}, read: "@/app/data/x",
			unread: "@/app/inner/x"},
		"source": {unit: `terraform { source = "../../modules//@" }`,
			files: testenv.Files{"modules/@/main.tf": `module "m" { source = "../@2" }`}, read: "modules/@2/main.tf",
			unread: "modules/@3/main.tf"},
		"remote": {unit: `terraform { source = "git::../..//modules/@?ref=${trimspace(file("../ref"))}" }`,
			files: testenv.Files{"@/ref": "v1"}, read: "@/ref", unread: "modules/@/main.tf"},
		"any-ref": {unit: `terraform { source = "git::../..//modules/@?ref=${get_env("X")}" }`,
			read: "modules/@/main.tf", unread: "modules/@2/main.tf"},
		"nearer": {unit: input(`file(find_in_parent_folders("@.yaml"))`), files: testenv.Files{"@.yaml": ""},
			read: "@/@.yaml", unread: "@/other.yaml"},
		"included": {unit: `include { path = "../root.hcl" }`, files: testenv.Files{
			"@/root.hcl": input(`file("x/${path_relative_to_include()}")`)}, read: "@/x/app", unread: "@/x/db"},
		"config": {unit: "locals { env = read_terragrunt_config(\"../env.hcl\") }\n" +
			input(`file("../${local.env.locals.names[1]}.txt")`),
			files: testenv.Files{"@/env.hcl": `locals { names = yamldecode(file("names.yaml")) }`,
				"@/names.yaml": "[a, b]"}, read: "@/b.txt", unread: "@/a.txt"},
		"exposed": {unit: "include \"c\" {\n path = \"../c.hcl\"\n expose = true\n}\n" +
			"terraform { source = \"${include.c.locals.at}//@\" }",
			files: testenv.Files{"@/c.hcl": `locals { at = "${get_repo_root()}/modules" }`}, read: "modules/@/main.tf",
			unread: "modules/main.tf"},
		"optional": {unit: input(`try(read_terragrunt_config(find_in_parent_folders("@.hcl")), {})`), read: "@/@.hcl",
			unread: "@/other.hcl"},
		"loop": {unit: input(`[for f in fileset("../p", "*.json") : file("../p/${f}")]`), read: "@/p/new.json",
			unread: "@/p/new.txt"},
		"var-file": {unit: "terraform {\n extra_arguments \"a\" { arguments = " +
			"[\"-var-file=${get_terragrunt_dir()}/../v\"] }\n}", read: "@/v", unread: "@/w"},
		"path": {unit: input(`["${get_repo_root()}/src/@", get_repo_root()]`), read: "src/@/main.py",
			unread: "src/@2/main.py"},
		"default": {unit: input(`file("../${get_env("STAGE", "dev")}")`), read: "@/dev", unread: "@/prod"},
		"sops":    {unit: input(`sops_decrypt_file("../s.yaml")`), read: "@/s.yaml", unread: "@/t.yaml"},
		"json": {files: testenv.Files{
			"@/app/terragrunt.hcl.json": `{"include": {"path": "../root.hcl"}, "locals": {"n": "a\"b"}}`,
			"@/root.hcl":                input(`file("x")`)}, read: "@/x", unread: "@/y"},
		"late-hook": {unit: "terraform {\n after_hook \"a\" {\n commands = [\"apply\"]\n execute = [\"../go\"]\n}\n}",
			read: "@/app/x", unread: "@/go"},
		"unknown":    {unit: input(`file(dependency.a.outputs.name)`), inDoubt: true},
		"blind-loop": {unit: input(`[for name in dependency.a.outputs.names : file(name)]`), inDoubt: true},
		"unparsed":   {unit: "inputs = {", inDoubt: true},
		"doubling":   {unit: doubling + "}\n", inDoubt: true},
		"huge-number": {unit: input(`file("${1e999999999}${"1e999999999" + 1}${format("%999999999d", 1)}")`),
			inDoubt: true},
		"generated": {unit: `generate "a" { contents = "locals { a = file(\"../${run_cmd("date")}\") }" }`,
			inDoubt: true},
	}
	files, read, unread := testenv.Files{}, testenv.Files{}, testenv.Files{"elsewhere.txt": ""}
	for name, c := range cases {
		own := func(text string) string { return strings.ReplaceAll(text, "@", name) }
		files[name+"/app/terragrunt.hcl"] = own(c.unit)
		for path, content := range c.files {
			files[own(path)] = own(content)
		}
		if !c.inDoubt {
			read[own(c.read)], unread[own(c.unread)] = "", ""
		}
	}
	repo := testenv.NewRepo(t, files)
	testenv.Branch(t, repo, "read", read)
	testenv.Branch(t, repo, "unread", unread)
	afterRead, afterUnread := candidates(t, repo, "read", ""), candidates(t, repo, "unread", "")
	for name, c := range cases {
		same(t, name+" after an unread file", afterUnread[name+"/app"].Touched, c.inDoubt)
		if !c.inDoubt {
			same(t, name, afterRead[name+"/app"].Reason,
				"it reads `"+strings.ReplaceAll(c.read, "@", name)+"`, which changed")
		}
	}
}

func TestWhatAProgramMayRead(t *testing.T) {
	repo := testenv.NewRepo(t, testenv.Files{
		"live/a/terragrunt.hcl": `inputs = jsondecode(run_cmd("--terragrunt-quiet", ` +
			`"${get_repo_root()}/bin/settings.py"))`,
		"bin/settings.py":  "# see plain/main.tf\nopen(os.path.join(top, 'accounts', name))\n",
		"accounts/a.json":  "",
		"live/common.yaml": "",
		"plain/main.tf": localBackend +
			`locals { a = [file("data.txt"), file("../accounts/a.json"), file("../live/common.yaml")] }`,
		"packs/main.tf": localBackend + `data "external" "zip" {}`,
	})
	const declared = "terraform: {roots: [{path: live/**, inputs: []}, {path: packs, inputs: [src, " +
		"'/lib/{dir}/*.py']}]}"
	for file, want := range map[string][2]string{
		"bin/settings.py":  {"live/a packs", "live/a"},
		"accounts/a.json":  {"live/a packs plain", "live/a plain"},
		"live/common.yaml": {"live/a packs plain", "plain"},
		"ansible/site.yml": {"live/a packs", ""},
		"plain/data.txt":   {"packs plain", "plain"},
		"plain/more.tf":    {"packs plain", "plain"},
		"packs/src/a/b.js": {"packs", "packs"},
		"lib/packs/a.py":   {"live/a packs", "packs"},
		".tool-versions":   {"packs", ""},
		".gitlab-ci.yml":   {"packs", ""},
	} {
		testenv.Branch(t, repo, "change", testenv.Files{file: "# edited"})
		for i, settings := range []string{"", declared} {
			found := candidates(t, repo, "change", settings)
			maps.DeleteFunc(found, func(_ string, task diffing.Task) bool { return !task.Touched })
			same(t, file+" with "+settings, strings.Join(slices.Sorted(maps.Keys(found)), " "), want[i])
		}
	}
}

func TestUnitsArePlanned(t *testing.T) {
	job := usingTerragrunt(t)
	files := testenv.Files{
		"live/root.hcl":        rootConfig,
		"modules/disk/main.tf": diskModule,
		"live/hcl/terragrunt.hcl": includeRoot +
			"terraform { source = \"../../modules//disk\" }\ninputs = {\n  size = \"large\"\n}\n",
		"live/json/terragrunt.hcl.json": `{"include": {"root": {"path": "../root.hcl"}}, "terraform": {"source": ` +
			`"../../modules/disk"}, "inputs": {"size": "large"}}`,
		"catalog/disk/terragrunt.hcl": includeRoot +
			"terraform { source = \"${get_repo_root()}/modules/disk\" }\ninputs = { size = values.size }\n",
		"live/eu/terragrunt.stack.hcl": "unit \"db\" {\n  source = \"../../catalog/disk\"\n  path = \"db\"\n" +
			"  values = { size = \"large\" }\n}\n",
	}
	repo := appliedRepo(t, "terragrunt", files, "live/hcl", "live/json")
	run(t, repo, "live/eu", "terragrunt", "stack", "run", "apply")
	testenv.Commit(t, repo, "Apply the stack", nil)
	for unit, file := range map[string]string{"live/hcl": "live/hcl/terragrunt.hcl",
		"live/json":                    "live/json/terragrunt.hcl.json",
		"live/eu/.terragrunt-stack/db": "live/eu/terragrunt.stack.hcl"} {
		job.Grants.NoSandbox = unit == "live/json"
		result := try(t, repo, job, replacing(files, file, "large", "small"))
		same(t, "states", states(result), map[string]report.State{unit: report.Changed})
		same(t, "edits", outline(result),
			[]string{`caused replace! terraform_data.disk: triggers_replace* "large" -> "small"`})
		holds(t, printed(result), file+":")
	}

	job.Grants.NoSandbox = false
	const unit = "live/hcl/terragrunt.hcl"
	for _, c := range []struct {
		old, current string
		state        report.State
		says         string
	}{
		{`"large"`, `"LEAK" 1`, report.Broken, unit + ":4"},
		{"size =", "sise =", report.Broken, "modules/disk/main.tf:1"},
		{"//disk", "/none//disk", report.Broken, "modules/none"},
		{"inputs", "dependency \"a\" { config_path = \"../gone\" }\ninputs", report.Broken, "live/gone does not exist"},
		{`"large"`, `get_env("TOKEN")`, report.Unchecked, "unless the operator grants"},
		{"../../modules", "git::https://git.example.invalid/modules.git", report.Unchecked, "downloading source"},
		{"inputs", "exclude {\n if = true\n no_run = true\n actions = [\"plan\"]\n}\ninputs", report.Unchecked,
			"terraform.exclude"},
	} {
		job.Jobs = 2
		result := try(t, repo, job, replacing(files, unit, c.old, c.current))
		same(t, c.current, states(result), map[string]report.State{"live/hcl": c.state})
		holds(t, fmt.Sprint(printed(result), result.Failures), c.says)
		lacks(t, published(t, result), "LEAK", "/fleetdiff/", "occurred")
	}
}

func TestAUnitLeaksNoSecretThatTerragruntHandsOn(t *testing.T) {
	job := usingTerragrunt(t)
	files := testenv.Files{
		"root.hcl":          rootConfig,
		"db/terragrunt.hcl": includeRoot,
		"db/main.tf":        "output \"word\" {\n  value = \"correct horse\"\n  sensitive = true\n}\n",
		"app/terragrunt.hcl": includeRoot +
			"dependency \"db\" { config_path = \"../db\" }\ninputs = { size = \"none\" }\n",
		"app/main.tf": diskModule,
	}
	repo := appliedRepo(t, "terragrunt", files, "db", "app")
	// No key is at hand, so decoding stands in for what SOPS would give.
	const size = `["use ${dependency.db.outputs.word}", try(sops_decrypt_file("s.yaml"), ` +
		`base64decode("b3BlbiBzZXNhbWU=")), "in clear"]`
	result := try(t, repo, job, replacing(files, "app/terragrunt.hcl", `"none"`, size))
	holds(t, printed(result), "in clear")
	same(t, "states", states(result), map[string]report.State{"app": report.Changed})
	lacks(t, published(t, result), "correct horse", "open sesame")

	change := replacing(files, "app/terragrunt.hcl", `"none"`, size)
	change["app/main.tf"] = `variable "size" {
  validation {
    condition     = var.size == "none"
    error_message = "There is no ${var.size}."
  }
}`
	result = try(t, repo, job, change)
	same(t, "a plan that fails", states(result), map[string]report.State{"app": report.Broken})
	holds(t, printed(result), "in clear")
	lacks(t, published(t, result), "correct horse", "open sesame")
}

func TestATouchedUnitNeedsAPlanToBeHandedOver(t *testing.T) {
	reads := func(file string) string { return `inputs = yamldecode(file("../` + file + `"))` }
	repo := testenv.NewRepo(t,
		testenv.Files{"given/terragrunt.hcl": reads("a.yaml"), "missing/terragrunt.hcl": reads("a.yaml"),
			"far/terragrunt.hcl": reads("b.yaml"), "script/terragrunt.hcl": `inputs = run_cmd("cat", "x")`})
	testenv.Branch(t, repo, "change", testenv.Files{"a.yaml": "size: 1", "data/stray.txt": ""})
	find, err := terraform.Saved(map[string]*engine.Snapshot{"given": readPlan(t, plan())}, nil)
	if err != nil {
		t.Fatal(err)
	}
	job := &diffing.Job{}
	job.Base, job.Head = testenv.Trees(t, repo, "main", "change")
	result, err := diffing.Run(t.Context(), job, find)
	if err != nil {
		t.Fatal(err)
	}
	same(t, "states", states(result),
		map[string]report.State{"given": report.Unchanged, "missing": report.Unchecked, "script": report.Unchecked})
}
