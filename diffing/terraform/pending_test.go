package terraform_test

import (
	"path/filepath"
	"strings"
	"testing"

	"fleetdiff/diffing"
	"fleetdiff/diffing/terraform"
	"fleetdiff/internal/git"
	"fleetdiff/internal/testkit/testenv"
)

func TestAPendingDeletionNamesTheCommitThatRemovedItsCode(t *testing.T) {
	const alarm, call = "resource \"terraform_data\" \"alarm\" {}\n", "module \"old\" { source = \"../modules/m\" }\n"
	files := testenv.Files{
		"modules/m/main.tf": "resource \"terraform_data\" \"kept\" {}\n" + alarm,
		"prod/alarm.tf":     alarm,
		"prod/calls.tf":     call + strings.Replace(call, "old", "new", 1),
		"prod/main.tf": localBackend + `variable "users" {}
resource "terraform_data" "user" { for_each = toset(var.users) }
resource "terraform_data" "disk" { triggers_replace = "large" }`,
		"prod/terraform.tfvars": "users = [\n  \"dev\",\n  \"dev-ops\",\n]\n",
	}
	job, dir := using(t, "tofu"), appliedRepo(t, "tofu", files, "prod")
	want := map[string]string{}
	commit := func(change testenv.Files, addresses ...string) {
		id := testenv.Commit(t, dir, "Edit", change)
		for file := range change {
			for _, address := range addresses {
				want[address] = file + " " + id
			}
		}
	}
	commit(testenv.Files{"prod/alarm.tf": testenv.Deleted}, "terraform_data.alarm")
	commit(replacing(files, "prod/calls.tf", call, ""), "module.old.terraform_data.kept",
		"module.old.terraform_data.alarm")
	commit(replacing(files, "prod/terraform.tfvars", "  \"dev\",\n", ""), `terraform_data.user["dev"]`)
	commit(replacing(files, "prod/main.tf", "large", "small"), "terraform_data.disk")
	// A merge counts as the step that brought its commits to the branch.
	testenv.Branch(t, dir, "topic", replacing(files, "modules/m/main.tf", alarm, "# "+alarm))
	testenv.Git(t, dir, "merge", "--quiet", "--no-ff", "topic")
	want["module.new.terraform_data.alarm"] = "modules/m/main.tf " + testenv.Git(t, dir, "rev-parse", "HEAD")
	job.Change.Base = testenv.Commit(t, dir, "Edit something else", testenv.Files{"prod/locals.tf": "locals {}"})

	repo, err := git.Open(t.Context(), filepath.Join(dir, "prod")) // as when the command is run in a root's folder
	if err != nil {
		t.Fatal(err)
	}
	defer repo.Close()
	job.Base, _ = testenv.Trees(t, dir, "main", "main")
	result, err := diffing.Pending(t.Context(), &job, repo, terraform.Find)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, edit := range result.Edits {
		for _, at := range edit.Resources {
			for _, cause := range edit.Causes {
				got[at.Address] += cause.File + " " + cause.Commit
			}
		}
	}
	same(t, "causes", got, want)
}
