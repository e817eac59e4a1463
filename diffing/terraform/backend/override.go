package backend

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// A Reader is the code of a terraform_remote_state data source. An attribute that it does not set is empty.
type Reader struct{ Name, Backend, Config, Workspace string }

// Override returns code that has the data source read the file which files gives for its address, and
// leaves it as it is if there is none. The program itself works out the address, instance by instance.
func (r Reader) Override(files map[string]string, env Env) string {
	// The line breaks end a heredoc.
	r.Backend, r.Config = "("+r.Backend+"\n)", "("+cmp.Or(r.Config, "{}")+"\n)"
	r.Workspace = fmt.Sprintf("coalesce(%s\n, %q)", cmp.Or(r.Workspace, "null"), DefaultWorkspace)
	table := map[string]cty.Value{}
	for address, file := range files {
		table[address] = cty.ObjectVal(map[string]cty.Value{
			"backend":   cty.StringVal("local"),
			"config":    cty.ObjectVal(map[string]cty.Value{"path": cty.StringVal(file)}),
			"workspace": cty.StringVal(DefaultWorkspace),
		})
	}
	addresses := ""
	for _, backend := range slices.Sorted(maps.Keys(layouts)) {
		addresses += fmt.Sprintf("%s = (%s == %q ? %s : %s),", backend, r.Workspace, DefaultWorkspace,
			r.address(backend, DefaultWorkspace, env), r.address(backend, Any, env))
	}
	found := fmt.Sprintf("%s[abspath({%s}[%s])]", spell(cty.ObjectVal(table)), addresses, r.Backend)
	return fmt.Sprintf(`data "terraform_remote_state" %q {
  backend   = try(%[2]s.backend, %[3]s)
  config    = try(%[2]s.config, %[4]s)
  workspace = try(%[2]s.workspace, %[5]s)
}
`, r.Name, found, r.Backend, r.Config, r.Workspace)
}

// address returns an expression for the joined parts. Any as the workspace stands for the data source's own.
func (r Reader) address(backend, workspace string, env Env) string {
	var parts []string
	for _, part := range Parts(backend, workspace, env) {
		code := spell(cty.StringVal(part.Text))
		switch {
		case part.Text == Any:
			code = r.Workspace
		case part.Keys != nil: // format refuses null
			code = fmt.Sprintf(`try(format("%%s", %s.%s), %s)`, r.Config, strings.Join(part.Keys, "."), code)
		}
		parts = append(parts, code)
	}
	joined := `join("", [` + strings.Join(parts, ", ") + "])"
	if noise := layouts[backend].noise; noise != "" {
		return fmt.Sprintf(`replace(%s, %q, "")`, joined, "/"+noise+"/")
	}
	return joined
}

func spell(v cty.Value) string { return string(hclwrite.TokensForValue(v).Bytes()) }
