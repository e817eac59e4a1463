package source

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"fleetdiff/diffing/terraform/syntax"
	"fleetdiff/diffing/terraform/terragrunt"
)

// SensitiveValues returns the strings that the code gives to the sensitive variables of a root and its modules.
// It goes by their names, as a root usually passes a value on under the name that the module has for it.
func (r *Root) SensitiveValues() ([]string, error) {
	files, err := r.code.valueFiles(r)
	if err != nil {
		return nil, err
	}
	var givers []*hclsyntax.Body
	for _, file := range files {
		givers = append(givers, file.Body)
	}
	variables, sensitive := map[string][]*hclsyntax.Body{}, map[string]bool{}
	for _, m := range r.code.reach(r.module) {
		for _, file := range m.files {
			for _, block := range file.Body.Blocks {
				if block.Type == "module" {
					givers = append(givers, block.Body)
				} else if block.Type == "variable" && len(block.Labels) == 1 {
					name := block.Labels[0]
					variables[name] = append(variables[name], block.Body)
					sensitive[name] = sensitive[name] || isSensitive(block.Body)
				}
			}
		}
	}
	var values []string
	for name, declarations := range variables {
		if !sensitive[name] {
			continue
		}
		for _, variable := range declarations {
			values = append(values, stringsIn(variable.Attributes["default"])...)
		}
		for _, giver := range givers {
			values = append(values, stringsIn(giver.Attributes[name])...)
		}
		if r.Unit != nil {
			values = append(values, terragrunt.Strings(r.Unit.Inputs[name])...)
		}
	}
	return values, nil
}

// DefaultOf returns the strings in the default of one of the root's variables.
func (r *Root) DefaultOf(variable string) []string {
	if r.module == nil {
		return nil
	}
	_, fallback := lastAttribute(r.module.declared["var."+variable], "default")
	return syntax.LiteralStrings(fallback)
}

// TakesSensitiveOutput returns a test for an output of a terraform_remote_state data source, by their names: whether
// the root may use it, and any root of either tree marks one of that name sensitive.
func (r *Root) TakesSensitiveOutput() func(reader, output string) bool {
	reads := r.Tracer().StateReads()
	return func(reader, output string) bool {
		isNamed := func(read StateRead) bool { return read.Reader.name == remoteStatePrefix+reader }
		takes := func(read StateRead) bool {
			return isNamed(read) && (read.Outputs == nil || slices.Contains(read.Outputs, output))
		}
		// A data source that the code does not have is in a remote module.
		mayTake := slices.ContainsFunc(reads, takes) || !slices.ContainsFunc(reads, isNamed)
		return mayTake && (r.code.marksOutput(output) || r.code.trusted.marksOutput(output))
	}
}

func (c *Codebase) marksOutput(name string) bool {
	marks := func(d declaration) bool { return isSensitive(d.block.Body) }
	for _, r := range c.Roots {
		if r.module != nil && slices.ContainsFunc(r.module.declared["output."+name], marks) {
			return true
		}
	}
	return false
}

func isSensitive(block *hclsyntax.Body) bool {
	for _, mark := range []string{"sensitive", "ephemeral"} {
		if attribute := block.Attributes[mark]; attribute != nil {
			if literal, ok := attribute.Expr.(*hclsyntax.LiteralValueExpr); !ok || !literal.Val.RawEquals(cty.False) {
				return true
			}
		}
	}
	return false
}

// stringsIn returns the literal strings of an attribute, which may be nil.
func stringsIn(attribute *hclsyntax.Attribute) []string {
	if attribute == nil {
		return nil
	}
	return syntax.LiteralStrings(attribute.Expr)
}
