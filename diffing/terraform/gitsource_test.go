package terraform_test

import (
	"fmt"
	"strings"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/report"
	"fleetdiff/diffing/terraform"
	"fleetdiff/internal/git"
	"fleetdiff/internal/testkit/testenv"
)

func sizedDisk(size string) string {
	return `resource "terraform_data" "disk" { triggers_replace = "` + size + `" }
output "size" { value = "` + size + `" }`
}

func TestAGitSourceIntoTheRepositoryItself(t *testing.T) {
	job := usingTerragrunt(t)
	const module = "modules/disk/main.tf"
	repo := testenv.NewRepo(t, testenv.Files{module: sizedDisk("large")})
	testenv.Git(t, repo, "tag", "v1")
	unit := func(ref string) string {
		return includeRoot + `terraform { source = "git::..//modules/disk?ref=` + ref + `" }`
	}
	medium := testenv.Commit(t, repo, "Shrink", testenv.Files{module: sizedDisk("medium")})
	testenv.Commit(t, repo, "Deploy", testenv.Files{"root.hcl": rootConfig,
		"pinned/terragrunt.hcl": unit("v1"), "state/pinned.tfstate": diskState(1, "", "large"),
		"latest/terragrunt.hcl": unit("main"), "state/latest.tfstate": diskState(1, "", "medium")})

	result := try(t, repo, job, testenv.Files{module: sizedDisk("small")})
	same(t, "an edit of the module", states(result), map[string]report.State{"latest": report.Changed})
	holds(t, strings.Join(outline(result), "\n"),
		`caused replace! terraform_data.disk: triggers_replace* "medium" -> "small"`)

	result = try(t, repo, job, testenv.Files{"pinned/terragrunt.hcl": unit(medium)})
	same(t, "a new pin", states(result), map[string]report.State{"pinned": report.Changed})
	holds(t, strings.Join(outline(result), "\n"),
		`caused replace! terraform_data.disk: triggers_replace* "large" -> "medium"`)

	unmerged := testenv.Branch(t, repo, "other", testenv.Files{module: sizedDisk("private")})
	result = try(t, repo, job, testenv.Files{"pinned/terragrunt.hcl": unit(unmerged)})
	same(t, "a pin of another branch", states(result), map[string]report.State{"pinned": report.Unchecked})
	holds(t, fmt.Sprint(result.Failures), "the target branch does not contain")
}

func TestAModuleFetchedFromTheTargetBranchByURLIsAGap(t *testing.T) {
	call := func(source string) string { return localBackend + `module "m" { source = "` + source + `" }` }
	const own = "git::https://git.example.invalid/ops/infra.git//modules/"
	repo := testenv.NewRepo(t, testenv.Files{
		"modules/disk/main.tf":  sizedDisk("large"),
		"modules/outer/main.tf": `module "m" { source = "` + own + `disk" }`,
		"modules/other/main.tf": "",
		"branch/main.tf":        call(own + "disk?ref=trunk"),
		"default/main.tf":       call("git@git.example.invalid:ops/infra//modules/disk"),
		"nested/main.tf":        call("github.com/ops/infra/modules/outer"),
		"unit/terragrunt.hcl":   `terraform { source = "` + own + `disk?depth=1&ref=trunk" }`,
		"pinned/main.tf":        call(own + "disk?ref=v1"),
		"unedited/main.tf":      call(own + "other"),
		"foreign/main.tf":       call("git::https://git.example.invalid/ops/infra-modules.git//modules/disk"),
	})
	testenv.Branch(t, repo, "change", testenv.Files{"modules/disk/main.tf": sizedDisk("small")})
	base, head := testenv.Trees(t, repo, "main", "change")
	origin := git.Origin{Project: "ops/infra", Branch: "trunk"}
	result, err := diffing.Run(t.Context(), &diffing.Job{Base: base.From(origin), Head: head.From(origin)},
		terraform.Find)
	if err != nil {
		t.Fatal(err)
	}
	same(t, "states", states(result), map[string]report.State{
		"branch": report.Unchecked, "default": report.Unchecked, "nested": report.Unchecked, "unit": report.Unchecked})
	holds(t, printed(result), "Give that source a relative path")
}
