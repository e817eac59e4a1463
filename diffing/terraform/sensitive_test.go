package terraform

import (
	"errors"
	"testing"

	"fleetdiff/diffing/terraform/source"
	"fleetdiff/internal/config"
	"fleetdiff/internal/testkit/testenv"
)

func TestAFailedPlanRepeatsNoSensitiveVariable(t *testing.T) {
	repo := testenv.NewRepo(t, testenv.Files{
		"db/main.tf": `
variable "a" {
  sensitive = true
  default   = "first-default"
}
variable "b" { sensitive = true }
variable "pin" {
  sensitive = true
  default   = 842133770001
}
variable "zone" { sensitive = false }
module "user" {
  source = "../user"
  word   = "to-a-module"
}`,
		"user/main.tf":             `variable "word" { sensitive = true }`,
		"db/more.tf.json":          `{"variable": {"c": {"sensitive": true}}}`,
		"db/terraform.tfvars.json": `{"c": {"europe": ["from-json-file"]}}`,
		"prod.tfvars":              "b = \"fish\"\nzone = \"eu-west-1a\"",
	})
	tree, _ := testenv.Trees(t, repo, "main", "main")
	roots := []config.TerraformRoot{{Path: "db", VarFiles: []string{"../prod.tfvars"}}}
	code, err := (&source.Loader{Settings: config.Terraform{Roots: roots}}).Load(tree, nil)
	if err != nil {
		t.Fatal(err)
	}
	failure := errors.New(`842133770001 first-default from-json-file to-a-module "fish" "europe" "eu-west-1a"`)
	_, got := hideSensitive(code.Roots["db"], nil, failure)
	want := `‹secret› ‹secret› ‹secret› ‹secret› "‹secret›" "europe" "eu-west-1a"`
	if got.Error() != want {
		t.Errorf("got %q", got)
	}
}
