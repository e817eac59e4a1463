package source

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"fleetdiff/diffing/terraform/backend"
	"fleetdiff/diffing/terraform/syntax"
	"fleetdiff/diffing/terraform/terragrunt"
	"fleetdiff/internal/config"
	"fleetdiff/internal/testkit/testenv"
)

// The cases follow the source of each backend. Settings are JSON, which is HCL too.
func TestReadersFindTheStatesOfEachBackend(t *testing.T) {
	const (
		s3     = `s3 {"bucket": "b", "key": "prod/net", "workspace_key_prefix": null}`
		bare   = `s3 {"bucket": "b", "key": "net", "workspace_key_prefix": ""}`
		gcs    = `gcs {"bucket": "b", "prefix": "/net/"}`
		azure  = `azurerm {"storage_account_name": "s", "container_name": "c", "key": "k"}`
		pg     = `pg {"conn_str": "postgres://writer:a@db/net?sslmode=require"}`
		remote = `remote {"organization": "o", "workspaces": {"name": "net-eu"}}`
	)
	const (
		unrelated = iota
		selected  // for all that the code tells; the plan then reads the live state
		linked
	)
	// Each side is a backend and its settings, and after @ a workspace.
	cases := []struct {
		writer, reader string
		want           int
	}{
		{s3, `s3 {bucket = "b", key = "${var.env}/net", region = "r", endpoints = {s3 = "https://s3"}}`, linked},
		{s3, `s3 {bucket = "b", key = "${var.env}/dns"}`, unrelated},
		{s3, `s3 {bucket = "b", key = "${var.other}/net"}`, selected},
		{s3, `${lower("S3")} {bucket = "b", key = "prod/net"}`, linked},
		{s3 + " @eu", s3, unrelated},
		{s3 + " @eu", s3 + " @eu", linked},
		{s3 + " @eu", `s3 {bucket = "b", key = "env:/eu/prod/net"}`, linked},
		{bare + " @eu", bare + " @eu", linked},
		{bare + " @eu", `s3 {bucket = "b", key = "eu/net"}`, linked},
		{bare + " @eu", `s3 {bucket = "b", key = "net"} @eu`, unrelated},
		{gcs, `gcs {bucket = "b", prefix = "net"}`, linked},
		{gcs + " @eu", gcs + " @eu", linked},
		{gcs + " @eu", `gcs {bucket = "b", prefix = "net/eu"}`, unrelated},
		{`gcs {"bucket": "b", "prefix": null}`, `gcs {bucket = "b", prefix = ""}`, linked},
		{azure, azure, linked},
		{azure, strings.Replace(azure, `"c"`, `"d"`, 1), unrelated},
		{azure + " @eu", strings.Replace(azure, `"k"`, `"kenv:eu"`, 1), linked},
		{`http {"address": null}`, `http {address = "https://reader:b@states/net"}`, linked},
		{`http {"address": "https://states/dns"}`, `http {}`, unrelated},
		{pg, `pg {conn_str = "postgresql://reader:b@db/net"}`, linked},
		{pg, `pg {conn_str = "postgres://db/dns"}`, unrelated},
		{pg, `pg {conn_str = "postgres://db/net", table_name = "others"}`, unrelated},
		{`cloud {"organization": "o", "workspaces": {"name": "net-eu"}}`, remote, linked},
		{`cloud {"organization": "o", "workspaces": {"tags": ["net"]}} @net-eu`, remote, linked},
		{`remote {"organization": "o", "workspaces": {"prefix": "net-"}} @eu`, remote, linked},
		{`remote {"organization": "o", "workspaces": {"prefix": "net-"}} @us`, remote, unrelated},
	}
	split := func(side string) (kind, settings, workspace string) {
		side, workspace, _ = strings.Cut(side, " @")
		kind, settings, _ = strings.Cut(side, " ")
		return kind, settings, cmp.Or(workspace, backend.DefaultWorkspace)
	}
	files := testenv.Files{}
	for i, c := range cases {
		kind, settings, workspace := split(c.reader)
		files[fmt.Sprint(i, "/terraform.tfvars")] = `env = "prod"`
		files[fmt.Sprint(i, "/main.tf")] = fmt.Sprintf(
			"data \"terraform_remote_state\" \"it\" {\nbackend = \"%s\"\nconfig = %s\nworkspace = %q\n}\n",
			kind, settings, workspace)
	}
	t.Setenv("TF_HTTP_ADDRESS", "https://states/net")
	grants := config.Grants{Env: []string{"TF_HTTP_ADDRESS"}}
	tree, _ := testenv.Trees(t, testenv.NewRepo(t, files), "main", "main")
	code, err := (&Loader{Grants: grants}).Load(tree, nil)
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range cases {
		kind, settings, workspace := split(c.writer)
		record := fmt.Appendf(nil, `{"backend": {"type": %q, "config": %s}}`, kind, settings)
		address := backend.Address(record, "/", workspace, grants.Environment())
		read := code.Roots[fmt.Sprint(i)].Tracer().StateReads()[0]
		matches := slices.ContainsFunc(read.States,
			func(pattern string) bool { return backend.Matches(pattern, address) })
		override := read.Reader.Code().Override(map[string]string{address: "given"}, grants.Environment())
		redirected := backendOf(t, override) == "local"
		if matches != (c.want != unrelated) || redirected != (c.want == linked) {
			t.Errorf("%s read by %s: selected is %t, and redirected %t", c.writer, c.reader, matches, redirected)
		}
	}
}

// backendOf evaluates an override as the programs would.
func backendOf(t *testing.T, override string) string {
	t.Helper()
	onStrings := func(do func(args ...string) string) function.Function {
		return function.New(&function.Spec{
			VarParam: &function.Parameter{Type: cty.String}, Type: function.StaticReturnType(cty.String),
			Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
				return cty.StringVal(do(terragrunt.Strings(cty.TupleVal(args))...)), nil
			},
		})
	}
	functions := map[string]function.Function{
		"try": tryfunc.TryFunc, "coalesce": stdlib.CoalesceFunc, "lower": stdlib.LowerFunc,
		"format": stdlib.FormatFunc, "join": stdlib.JoinFunc, "abspath": onStrings(path.Join),
		"replace": onStrings(func(args ...string) string {
			return regexp.MustCompile(strings.Trim(args[1], "/")).ReplaceAllString(args[0], args[2])
		}),
	}
	variables := cty.ObjectVal(map[string]cty.Value{"env": cty.StringVal("prod"), "other": cty.StringVal("test")})
	file := syntax.ParseText("override.tf", []byte(override))
	if file.Partial {
		t.Fatal(file.Mistake)
	}
	kind, mistakes := file.Body.Blocks[0].Body.Attributes["backend"].Expr.Value(
		&hcl.EvalContext{Functions: functions, Variables: map[string]cty.Value{"var": variables}})
	if mistakes.HasErrors() {
		t.Fatal(mistakes)
	}
	return kind.AsString()
}
