package terraform_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
	"fleetdiff/internal/testkit/testenv"
)

func remoteState(name, dir string) string {
	return fmt.Sprintf("data \"terraform_remote_state\" %q {\n  backend = \"local\"\n"+
		"  config = { path = \"../%s/terraform.tfstate\" }\n}\n", name, dir)
}

// caused returns what a report says that the change does, by root and address.
func caused(result *report.Report) map[string]report.Action {
	actions := map[string]report.Action{}
	for _, edit := range result.Edits {
		for _, at := range edit.Resources {
			if edit.Attribution.ByChange() && !strings.HasPrefix(at.Address, "output.") {
				actions[at.Target+" "+at.Address] = edit.Action
			}
		}
	}
	return actions
}

// comesTrue applies the change in the order that the report gives, and expects each root's plan to do what it said.
func comesTrue(t *testing.T, repo, program string, result *report.Report) {
	t.Helper()
	testenv.Git(t, repo, "checkout", "--quiet", "change")
	done := map[string]report.Action{}
	for _, dir := range result.Order {
		file := repo + "/" + dir + "/real.plan"
		if program != "terragrunt" {
			run(t, repo, dir, program, "init")
		}
		run(t, repo, dir, program, "plan", "-out="+file)
		for address, action := range caused(reportOn(t, run(t, repo, dir, program, "show", "-json", file), "")) {
			done[dir+strings.TrimPrefix(address, "root")] = action
		}
		run(t, repo, dir, program, "apply", file)
	}
	same(t, "the predicted actions", caused(result), done)
	testenv.Git(t, repo, "checkout", "--quiet", "--force", "main")
}

func TestAnOutputReachesItsReaders(t *testing.T) {
	const network = `resource "terraform_data" "vpc" { triggers_replace = "first" }
output "range" { value = "192.0.2.0/24" }
output "zones" { value = toset(["a", "b"]) }
output "vpc" { value = { id = terraform_data.vpc.id, name = "main" } }
output "spare" { value = "unused" }
output "word" {
  value     = "correct horse"
  sensitive = true
}
`
	for _, program := range programs[:testenv.Size(1, 2)] {
		files := testenv.Files{
			"network/main.tf": network,
			"lab/main.tf":     `output "range" { value = "203.0.113.0/24" }`,
			// One module reads two states, and only one of them changes.
			"modules/peer/main.tf.json": `{"variable": {"of": {}},
			  "resource": {"terraform_data": {"route": {
			    "triggers_replace": "${data.terraform_remote_state.it.outputs.range}"}}},
			  "data": {"terraform_remote_state": {"it": {"backend": "local", "config": {"path": "${var.of}"}}}}}`,
			"billing/main.tf": remoteState("net", "network") +
				`locals { net = data.terraform_remote_state.net.outputs.vpc }
module "peer" {
  for_each = toset(["../network/terraform.tfstate", "../lab/terraform.tfstate"])
  source   = "../modules/peer"
  of       = each.key
}
resource "terraform_data" "zone" { for_each = data.terraform_remote_state.net.outputs.zones }
resource "terraform_data" "vm" { input = [local.net.id, data.terraform_remote_state.net.outputs.word] }
output "rule" { value = "allow ${data.terraform_remote_state.net.outputs["range"]}" }
output "vm" { value = local.net.id }`,
			"audit/main.tf": remoteState("b", "billing") +
				`resource "terraform_data" "log" { input = data.terraform_remote_state.b.outputs.rule }
resource "terraform_data" "alarm" { input = data.terraform_remote_state.b.outputs.vm }`,
			"tools/main.tf": "module \"peer\" {\n  source = \"../modules/peer\"\n" +
				"  of = \"../lab/terraform.tfstate\"\n}\n",
		}
		job, repo := using(t, program), appliedRepo(t, program, files, "network", "lab", "billing", "audit", "tools")
		change := strings.NewReplacer("192.0.2", "198.51.100", `"b"`, `"c"`, "correct horse",
			"battery staple").Replace(network)
		result := try(t, repo, job, testenv.Files{"network/main.tf": change})
		same(t, "states", states(result),
			map[string]report.State{"network": report.Changed, "billing": report.Changed, "audit": report.Changed})
		same(t, "order", result.Order, []string{"network", "billing", "audit"})
		holds(t, strings.Join(result.Verdict.Reasons, "\n"), "would be replaced", "would be deleted")
		lacks(t, published(t, result), "correct horse", "battery staple")
		comesTrue(t, repo, program, result)
		if program != "tofu" {
			continue
		}

		result = try(t, repo, job, replacing(files, "network/main.tf", "unused", "other"))
		same(t, "an output that nobody reads", states(result), map[string]report.State{"network": report.Changed})

		job.Grants.NoSandbox = true
		result = try(t, repo, job, replacing(files, "network/main.tf", `"zones"`, `"areas"`))
		same(t, "a removed output", states(result)["billing"], report.Broken)

		result = try(t, repo, job, replacing(files, "network/main.tf", "first", "second"))
		same(t, "an unknown output", states(result),
			map[string]report.State{"network": report.Changed, "billing": report.Unchecked, "audit": report.Unchecked})
		holds(t, fmt.Sprint(result.Failures),
			"The output `vpc` of `network` is unknown until that is applied, and `output.vm`, `terraform_data.vm` "+
				"depend on it.",
			"The output `vm` of `billing` is unknown until that is applied, and `terraform_data.alarm` depends on it.")

		result = try(t, repo, job, testenv.Files{
			"queue/main.tf": "resource \"terraform_data\" \"q\" {}\noutput \"id\" { value = terraform_data.q.id }",
			"jobs/main.tf": remoteState("q", "queue") + `resource "terraform_data" "job" { input = { queue = "id ` +
				`${data.terraform_remote_state.q.outputs.id}" } }`})
		same(t, "a new root that reads a new root", states(result),
			map[string]report.State{"queue": report.Added, "jobs": report.Added})
		same(t, "their order", result.Order, []string{"queue", "jobs"})
		holds(t, printed(result), "terraform_data.job depends on it", "(unknown until applied)")
	}
}

func TestAnOutputReachesAUnitsDependents(t *testing.T) {
	const module = `variable "in-put" { default = "dropped" }
variable "size" { default = 1 }
resource "terraform_data" "x" { triggers_replace = var.in-put }
resource "terraform_data" "y" { input = var.size }
output "text" { value = "${var.in-put}." }
output "id" { value = terraform_data.y.output }
`
	const source = "terraform { source = \"${get_repo_root()}/modules/m\" }\n"
	after := func(path string) string {
		return source + "dependency \"up\" {\n  config_path = " + path + "\n  mock_outputs = { id = 7 }\n}\n" +
			"inputs = {\n  in-put = dependency.up.outputs.text\n  size = 1\n}\n"
	}
	files := testenv.Files{
		"root.hcl":          rootConfig,
		"modules/m/main.tf": module,
		"a/terragrunt.hcl":  includeRoot + source + "inputs = { in-put = \"first\", size = 1 }\n",
		"b/terragrunt.hcl":  includeRoot + after(`"../a"`),
		// Only Terragrunt can tell what this one depends on.
		"c/terragrunt.hcl": includeRoot + after(`join("/", ["..", base64decode("Yg==")])`),
	}
	job, repo := usingTerragrunt(t), appliedRepo(t, "terragrunt", files, "a", "b", "c")
	result := try(t, repo, job, replacing(files, "a/terragrunt.hcl", "first", "second"))
	same(t, "order", result.Order, []string{"a", "b", "c"})
	holds(t, printed(result), `"first.." -> "second.."`)
	comesTrue(t, repo, "terragrunt", result)

	job.Settings.Terraform.Exclude = []string{"c"}
	change := replacing(files, "a/terragrunt.hcl", "size = 1", "size = 2")
	maps.Copy(change, replacing(files, "b/terragrunt.hcl", "size = 1", "size = dependency.up.outputs.id"))
	result = try(t, repo, job, change)
	same(t, "an unknown output", states(result), map[string]report.State{"a": report.Changed, "b": report.Unchecked})
	holds(t, fmt.Sprint(result.Failures),
		"`id` of `a` is unknown until that is applied, and `output.id`, `terraform_data.y` depend on it")
}

func TestReadersOfWorkspacesAreToldApart(t *testing.T) {
	files := testenv.Files{
		"net/main.tf": `output "size" { value = { prod = 1, test = 2 }[terraform.workspace] }`,
		"app/main.tf": `data "terraform_remote_state" "net" {
  backend   = "local"
  workspace = terraform.workspace
  config    = { workspace_dir = "../net/terraform.tfstate.d" }
}
resource "terraform_data" "x" { input = data.terraform_remote_state.net.outputs.size }`,
	}
	repo, workspaces := appliedRepo(t, "tofu", files), []string{"prod", "test"}
	for _, dir := range []string{"net", "app"} {
		for _, workspace := range workspaces {
			run(t, repo, dir, "tofu", "workspace", "new", workspace)
			run(t, repo, dir, "tofu", "apply", "-auto-approve")
		}
	}
	testenv.Commit(t, repo, "Apply", nil)
	job := diffing.Job{Settings: config.Repo{
		Terraform: &config.Terraform{Roots: []config.TerraformRoot{{Path: "*", Workspaces: workspaces}}}}}
	result := try(t, repo, job, replacing(files, "net/main.tf", "2", "3"))
	same(t, "states", states(result),
		map[string]report.State{"net:prod": report.Unchanged, "net:test": report.Changed, "app:test": report.Changed})
}

func TestAStackOfUnitsFromAnotherRepository(t *testing.T) {
	job := usingTerragrunt(t)
	catalog := testenv.NewRepo(t, testenv.Files{"disk/main.tf": diskModule + `output "size" { value = var.size }`,
		"disk/terragrunt.hcl": includeRoot + "inputs = { size = try(values.size, null) }"})
	files := testenv.Files{"root.hcl": rootConfig, "prod/terragrunt.stack.hcl": strings.ReplaceAll(`
unit "db" {
  source = "SOURCE"
  path   = "db"
  values = { size = "large" }
}
unit "backup" {
  source = "SOURCE"
  path   = "backup"
  autoinclude {
    dependency "db" { config_path = unit.db.path }
    inputs = { size = dependency.db.outputs.size }
  }
}`, "SOURCE", "git::file://"+catalog+"//disk?ref=main")}
	for _, unit := range []string{"db", "backup"} {
		files["state/prod__terragrunt_stack_"+unit+".tfstate"] = diskState(1, "", "large")
	}
	t.Setenv("TG_EXPERIMENT", "stack-dependencies")
	job.Grants.Paths, job.Grants.Env = []string{catalog}, []string{"TG_EXPERIMENT"}
	result := try(t, testenv.NewRepo(t, files), job, replacing(files, "prod/terragrunt.stack.hcl", "large", "small"))
	const db, backup = "prod/.terragrunt-stack/db", "prod/.terragrunt-stack/backup"
	same(t, "failures", result.Failures, []report.Failure{})
	same(t, "order", result.Order, []string{db, backup})
	same(t, "actions", caused(result), map[string]report.Action{db + " terraform_data.disk": report.Replace,
		backup + " terraform_data.disk": report.Replace})
}

func TestAUnitReadsAPlainRootsState(t *testing.T) {
	job := usingTerragrunt(t)
	unit := func(root string) string {
		return includeRoot + "terraform { source = \"../modules/m\" }\ninputs = { state = \"${get_repo_root()}/" +
			root + "/terraform.tfstate\" }"
	}
	files := testenv.Files{
		"root.hcl": rootConfig, "app/terragrunt.hcl": unit("net"), "other/terragrunt.hcl": unit("lab"),
		"net/main.tf": `output "size" { value = "large" }`, "net/terraform.tfstate": diskState(1, "", "large"),
		"state/app.tfstate": diskState(1, "", "large"),
		"modules/m/main.tf": `variable "state" {}
data "terraform_remote_state" "it" {
  backend = "local"
  config  = { path = var.state }
}
resource "terraform_data" "disk" { triggers_replace = data.terraform_remote_state.it.outputs.size }`,
	}
	result := try(t, testenv.NewRepo(t, files), job, replacing(files, "net/main.tf", "large", "small"))
	same(t, "states", states(result), map[string]report.State{"net": report.Changed, "app": report.Changed})
	same(t, "actions", caused(result), map[string]report.Action{"app terraform_data.disk": report.Replace})
}

func TestASensitiveOutputThatIsReadLiveIsHidden(t *testing.T) {
	files := testenv.Files{
		"db/main.tf": `output "host" { value = "db.example.invalid" }
output "word" {
  value     = "correct horse"
  sensitive = true
}`,
		"modules/app/main.tf": remoteState("db", "db"),
		"app/main.tf":         `module "app" { source = "../modules/app" }`,
	}
	job, repo := using(t, "tofu"), appliedRepo(t, "tofu", files, "db")
	result := try(t, repo, job, testenv.Files{"modules/app/main.tf": remoteState("db", "db") + `
resource "terraform_data" "vm" {
  input = [data.terraform_remote_state.db.outputs.host, "say ${data.terraform_remote_state.db.outputs.word}"]
}`})
	holds(t, printed(result), "db.example.invalid")
	lacks(t, published(t, result), "correct horse")

	result = try(t, repo, job, testenv.Files{"modules/app/main.tf": remoteState("db", "db") + `
resource "terraform_data" "vm" {
  input = cidrhost(data.terraform_remote_state.db.outputs.word, 1)
}`})
	holds(t, printed(result), "invalid CIDR")
	lacks(t, published(t, result), "horse")
}

func TestAReaderThatCannotBePlannedStillReadsItsFiles(t *testing.T) {
	const needs = "terraform { required_version = \"0.1.0\" }\n"
	repo := testenv.NewRepo(t, testenv.Files{
		"db/main.tf": `output "host" { value = "a" }`, "app/main.tf": remoteState("db", "db") + "\n" + needs,
	})
	result := try(t, repo, using(t, "tofu"), testenv.Files{"app/more.tf": "locals {}"})
	same(t, "state", states(result)["app"], report.Unchecked)
	same(t, "files", result.Files, []report.File{{Path: "app/more.tf", State: report.Read}})
}
