package terragrunt

import (
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"fleetdiff/internal/git"
	"fleetdiff/internal/testkit/testenv"
)

// Every file of the site has the same code, so that files include, read and generate each other.
func FuzzUnits(f *testing.F) {
	f.Add("include { path = find_in_parent_folders() }\nlocals { a = read_terragrunt_config(\"..\") }\n" +
		"inputs = merge(local.a.inputs, {b = null})")
	f.Add("stack \"a\" {\n source = \"${get_repo_root()}/s\"\n path = \"a\"\n}\nunit \"b\" {\n autoinclude {}\n}")
	f.Add(`inputs = { for k, v in toset(split("/", "a/b")) : k => [file(null), lookup({}, v), format([]...), -v, ` +
		`{}[k]] if true }`)
	f.Add(`inputs = { a = [find_in_parent_folders([]...), fileset("a"), read_terragrunt_config(), try(), local, ` +
		`dependency, "%{for a in 1}${a}%{endfor}"] }`)
	files := testenv.Files{"terragrunt.hcl": "", "a/terragrunt.hcl": "", "s/terragrunt.stack.hcl": "",
		"t/terragrunt.stack.hcl": ""}
	tree, _ := testenv.Trees(f, testenv.NewRepo(f, files), "main", "main")
	f.Fuzz(func(t *testing.T, code string) {
		parsed, mistakes := hclsyntax.ParseConfig([]byte(code), "", hcl.InitialPos)
		site := &Site{Tree: tree, HasCode: func(string) bool { return true }, IsSet: func(string) bool { return false },
			Parse: func(git.File) (*hclsyntax.Body, bool) {
				return parsed.Body.(*hclsyntax.Body),
					!mistakes.HasErrors()
			}}
		for dir, unit := range site.Units() {
			if mistakes.HasErrors() && unit.Doubt == "" {
				t.Fatalf("code that was not understood leaves no doubt about %s", dir)
			}
		}
	})
}
