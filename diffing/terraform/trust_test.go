package terraform_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/config"
	"fleetdiff/internal/testkit/testenv"
)

func TestAnEmptyStateIsNotTrusted(t *testing.T) {
	job := using(t, "tofu")
	files := testenv.Files{
		"app/main.tf": "terraform {\n  backend \"local\" { path = \"live.tfstate\" }\n}\n" +
			"resource \"terraform_data\" \"disk\" {}\n",
		"other/main.tf": `resource "terraform_data" "other" {}`,
		"never/main.tf": `resource "terraform_data" "a" { input = 1 }`,
	}
	repo := appliedRepo(t, "tofu", files, "app", "other")

	result := try(t, repo, job, replacing(files, "never/main.tf", "1", "2"))
	same(t, "never applied", states(result), map[string]report.State{"never": report.Unchecked})
	holds(t, printed(result), "Was it never applied, or is the state's address wrong?", "+ input: 2")

	for _, state := range []string{"lvie.tfstate", "../other/terraform.tfstate"} {
		result = try(t, repo, job, replacing(files, "app/main.tf", "live.tfstate", state))
		holds(t, strings.Join(result.Verdict.Reasons, "\n"), "1 root is pointed at another state")
	}
	job.All, job.Settings.Gate.Allow = true, []string{"removed_root"}
	result = try(t, repo, job, replacing(files, "app/main.tf", "live.tfstate", "lvie.tfstate"))
	same(t, "allowed, and an empty root that is not touched", result.Verdict.Reasons, []string{})
}

func TestARewrittenUnknownIsAChange(t *testing.T) {
	files := testenv.Files{"app/main.tf": `resource "terraform_data" "old" {}`}
	repo := appliedRepo(t, "tofu", files, "app")
	files = testenv.Files{
		"app/new.tf": `variable "tags" { default = { zone = "a", unused = "u" } }
locals { suffix = "one" }
resource "terraform_data" "a" {}
resource "terraform_data" "b" {}
resource "terraform_data" "x" {
  input = {
    direct = terraform_data.a.id
    local  = "${terraform_data.b.id}-${local.suffix}-${var.tags.zone}"
    text   = templatefile("t.tpl", { id = terraform_data.b.id })
  }
}
module "m" {
  source = "./m"
  given  = lower(terraform_data.b.id)
}`,
		"app/t.tpl": "first ${id}",
		"app/m/main.tf.json": `{"variable": {"given": {}}, "resource": {"terraform_data": {"y": {"input": ` +
			`"${var.given}-json"}}}}`,
	}
	testenv.Commit(t, repo, "Leave some pending", files)
	for _, c := range [][4]string{
		{"app/new.tf", "terraform_data.a.id", "terraform_data.b.id",
			"input.direct: unknown until applied, and its expression is rewritten"},
		{"app/new.tf", `"one"`, `"two"`, "input.local: unknown until applied, and what it is made from changes"},
		{"app/new.tf", `zone = "a"`, `zone = "b"`, "input.local: unknown"},
		{"app/t.tpl", "first", "second", "input.text: unknown"},
		{"app/new.tf", "lower(", "upper(", "module.m.terraform_data.y"},
		{"app/m/main.tf.json", "-json", "-text", "its expression is rewritten"},
		{"app/new.tf", `unused = "u"`, `unused = "v"`, ""},
		{"app/new.tf", "{ id = terraform_data.b.id }", "{\n  id = terraform_data.b.id, # why\n}", ""},
	} {
		result := try(t, repo, using(t, "tofu"), replacing(files, c[0], c[1], c[2]))
		same(t, c[2]+" alters", result.Targets[0].Altered, min(len(c[3]), 1))
		holds(t, printed(result), c[3])
	}
}

func TestSavedPlansTellUnknownsByTheirReferences(t *testing.T) {
	plan := func(reference string) string {
		return `{"resource_changes": [{"address": "module.m.a.x[0]", "change": {"actions": ["update"],
		  "before": {"in": "1", "id": "1"},
		  "after": {}, "after_unknown": {"in": true, "id": true}}}],
		  "configuration": {"root_module": {"module_calls": {"m": {
		  "expressions": {"v": {"references": ["` + reference + `"]}},
		  "module": {"resources": [{"address": "a.x", "expressions": {"in": {"references": ["var.v"]}}}]}}}}}}`
	}
	same(t, "the same", reportOn(t, plan("b.c.id"), plan("b.c.id")).Targets[0].State, report.Unchanged)
	result := reportOn(t, plan("b.d.id"), plan("b.c.id"))
	same(t, "another", result.Targets[0].State, report.Changed)
	holds(t, printed(result), "in: unknown until applied, and what")
	lacks(t, printed(result), "id: unknown until applied, and")
}

func TestFailedChecksAreWarnings(t *testing.T) {
	files := testenv.Files{"app/main.tf": `variable "replicas" { default = 3 }
check "quorum" {
  assert {
    condition     = var.replicas >= 3
    error_message = "Too few replicas for a quorum."
  }
}`}
	repo := appliedRepo(t, "tofu", files)
	const warning = "`check.quorum` fails: Too few replicas for a quorum."
	for _, program := range programs {
		result := try(t, repo, using(t, program), replacing(files, "app/main.tf", "3", "1"))
		holds(t, strings.Join(result.Verdict.Warnings, "\n"), "`app/main.tf:2`: "+warning)
		for _, colour := range []string{"-no-color", "-lock=false"} {
			text := run(t, repo, "app", program, "plan", "-var=replicas=1", colour)
			holds(t, strings.Join(reportOn(t, text, "").Verdict.Warnings, "\n"), warning)
			old := reportOn(t, text, text)
			same(t, "warnings of an old failure", old.Verdict.Warnings, []string{})
			holds(t, fmt.Sprint(old.Notes), warning)
		}
	}
}

func TestDeferredChangesAndTriggeredActions(t *testing.T) {
	result := reportOn(t,
		`{"complete": false, "planned_values": {}, "deferred_changes": [{"reason": "provider_config_unknown",
	  "resource_change": {"address": "k8s_namespace.shop", "change": {"actions": ["delete"],
	  "before": {"id": "shop"}}}}]}`, "")
	same(t, "from JSON", outline(result), []string{"caused delete! k8s_namespace.shop"})
	holds(t, printed(result), "puts this off")

	result = reportOn(t, `Note: This is a partial plan, parts can only be known in the next plan / apply cycle.

  # k8s_namespace.shop was deferred
  # (because the provider configuration is unknown)
  - resource "k8s_namespace" "shop" {
      - id = "shop" -> null
    }

Terraform will perform the following actions:

  # a.release will be created
  + resource "a" "release" {
      + id = (known after apply)
    }

    # Actions to be invoked before this change in order:
    action "lambda" "migrate" {
        config {
            function_name = "migrate-schema"
        }
    }
    action "lambda" "bare" {
    }


    # Actions to be invoked after this change in order:
    action "lambda" "announce" {}

  # a.next will be created
  + resource "a" "next" {}

Plan: 2 to add, 0 to change, 0 to destroy. Actions: 3 to invoke.`, "")
	holds(t, published(t, result), "k8s_namespace.shop", "puts this off", "action.lambda.migrate (for a.release)",
		"migrate-schema",
		"action.lambda.bare (for a.release)", "action.lambda.announce (for a.release)")
	same(t, "actions", result.Targets[0].Actions, map[report.Action]int{report.Create: 2, report.Delete: 1})
	lacks(t, printed(result), "disagree", "excerpt")
}

// Scripts stand in for other versions. Each plans one output, which says who it is.
func TestTheProgramFitsTheRoot(t *testing.T) {
	bin := t.TempDir()
	for name, banner := range map[string]string{"a": "Terraform v1.5.7", "b": "Terraform v1.9.8",
		"c": "OpenTofu v1.8.1"} {
		script := fmt.Sprintf("#!/bin/sh\ncase $1 in\nversion) echo %s ;;\nshow) echo '%s' ;;\nesac", banner,
			`{"resource_changes": [], "output_changes": {"by": {"actions": ["create"], "after": "`+banner+`"}}}`)
		if err := os.WriteFile(filepath.Join(bin, name), []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	required := func(versions string) string { return "terraform {\n  required_version = \"" + versions + "\"\n}\n" }
	job := using(t, "tofu")
	job.Settings.Terraform, job.Grants.Terraform.Programs = &config.Terraform{}, []string{bin + "/*"}
	for _, c := range []struct {
		base, change testenv.Files
		says         string
	}{
		{nil, nil, `"OpenTofu v1.8.1"`},
		{testenv.Files{"a/v.tf": required("~> 1.5.0")}, nil, `"Terraform v1.5.7"`},
		{testenv.Files{"a/v.tf": `module "m" { source = "../modules/m" }`, "modules/m/v.tf": required(">= 1.9")}, nil,
			`"Terraform v1.9.8"`},
		{testenv.Files{".terraform-version": "1.5.7\n", "a/.terraform-version": "\ufeff1.9.8\r\n"}, nil,
			`"Terraform v1.9.8"`},
		{testenv.Files{".terraform-version": "latest:^1.9"}, nil, `"Terraform v1.9.8"`},
		{testenv.Files{".tool-versions": "ruby 3.2\nterraform 1.5 # old\n"}, nil, `"Terraform v1.5.7"`},
		{testenv.Files{"a/v.tf": required("1.5.7")}, testenv.Files{"a/v.tf": required(">= 1.5")}, `"Terraform v1.5.7"`},
		{testenv.Files{"a/v.tf": required("1.5.7")}, testenv.Files{"a/v.tf": required(">= 1.9")},
			"planned with Terraform v1.9.8, and the target branch with Terraform v1.5.7"},
		{testenv.Files{".tool-versions": "terraform 1.5.7"}, testenv.Files{".tool-versions": "terraform 1.9.8"},
			"planned with Terraform v1.9.8"},
		{testenv.Files{".opentofu-version": "1.8.1"}, testenv.Files{".opentofu-version": "1.10.0"},
			"asks for tofu 1.10.0"},
		{testenv.Files{"a/v.tf": required("0.13.7")}, nil, "a/v.tf asks for version 0.13.7"},
	} {
		repo := testenv.NewRepo(t, testenv.Files{"a/main.tf": localBackend})
		testenv.Commit(t, repo, "Require", c.base)
		if c.change == nil {
			c.change = testenv.Files{"a/more.tf": ""}
		}
		result := try(t, repo, job, c.change)
		holds(t, strings.ReplaceAll(printed(result), "`", ""), c.says)
		same(t, c.says+" is unchecked", result.Targets[0].State == report.Unchecked,
			strings.Contains(c.says, "asks for"))
	}
}
