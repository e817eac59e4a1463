package source

import (
	"path"
	"slices"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"fleetdiff/diffing/terraform/terragrunt"
	"fleetdiff/internal/testkit/testenv"
)

// No cloud backend runs here, so the records are written as init leaves them.
func TestReadersFindTheStatesOfOtherBackends(t *testing.T) {
	const s3 = `{"backend": {"type": "s3", "config": {"bucket": "b", "key": "prod/net.tfstate", "workspace_key_prefix": null}}}`
	for _, c := range []struct {
		record, workspace, reader string
		selected, redirected      bool
	}{
		{s3, "", "backend = \"s3\"\nconfig = { bucket = \"b\", key = \"${var.env}/net.tfstate\", region = \"r\" }", true, true},
		{s3, "", "backend = \"s3\"\nconfig = { bucket = \"b\", key = \"${var.env}/dns.tfstate\" }", false, false},
		{s3, "", "backend = \"s3\"\nconfig = { bucket = \"b\", key = \"${var.other}/net.tfstate\" }", true, false},
		{s3, "", "backend = lower(\"S3\")\nconfig = { bucket = \"b\", key = \"prod/net.tfstate\" }", true, true},
		{s3, "eu", "backend = \"s3\"\nconfig = { bucket = \"b\", key = \"prod/net.tfstate\" }", false, false},
		{s3, "eu", "backend = \"s3\"\nconfig = { bucket = \"b\", key = \"env:/eu/prod/net.tfstate\" }", true, true},
		{s3, "eu", "backend = \"s3\"\nworkspace = \"eu\"\nconfig = { bucket = \"b\", key = \"prod/net.tfstate\" }", true, true},
		{`{"backend": {"type": "gcs", "config": {"bucket": "b", "prefix": "net/"}}}`, "",
			"backend = \"gcs\"\nconfig = { bucket = \"b\", prefix = \"net\" }", true, true},
		{`{"backend": {"type": "azurerm", "config": {"storage_account_name": "s", "container_name": "c", "key": "k"}}}`, "",
			"backend = \"azurerm\"\nconfig = { storage_account_name = \"s\", container_name = \"d\", key = \"k\" }", false, false},
	} {
		tree, _ := testenv.Trees(t, testenv.NewRepo(t, testenv.Files{"terraform.tfvars": `env = "prod"`,
			"main.tf": "data \"terraform_remote_state\" \"it\" {\n" + c.reader + "\n}\n"}), "main", "main")
		code, err := new(Loader).Load(tree, nil)
		if err != nil {
			t.Fatal(err)
		}
		address := StateAddress([]byte(c.record), terragrunt.Top, c.workspace)
		q := code.Roots["."].Tracer().StateReads()[0]
		redirected := backendOf(t, q.Reader.Override(map[string]string{address: "given"})) == "local"
		if selected := slices.ContainsFunc(q.States, func(pattern string) bool { return MatchesState(pattern, address) }); selected != c.selected || redirected != c.redirected {
			t.Errorf("%s and %q: selected is %t, and redirected %t", address, c.reader, selected, redirected)
		}
	}
}

// backendOf evaluates an override as the programs would.
func backendOf(t *testing.T, override string) string {
	t.Helper()
	abspath := function.New(&function.Spec{Params: []function.Parameter{{Type: cty.String}}, Type: function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			return cty.StringVal(path.Clean(args[0].AsString())), nil
		}})
	file, mistakes := hclsyntax.ParseConfig([]byte(override), "", hcl.InitialPos)
	if mistakes.HasErrors() {
		t.Fatal(mistakes)
	}
	backend, mistakes := file.Body.(*hclsyntax.Body).Blocks[0].Body.Attributes["backend"].Expr.Value(&hcl.EvalContext{
		Functions: map[string]function.Function{"try": tryfunc.TryFunc, "coalesce": stdlib.CoalesceFunc, "abspath": abspath, "lower": stdlib.LowerFunc},
		Variables: map[string]cty.Value{"var": cty.ObjectVal(map[string]cty.Value{"env": cty.StringVal("prod"), "other": cty.StringVal("test")})},
	})
	if mistakes.HasErrors() {
		t.Fatal(mistakes)
	}
	return backend.AsString()
}
