package terraform

import (
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"fleetdiff/internal/input"
	"fleetdiff/internal/value"
)

// The HCL parser recurses, and a stack overflow would end the whole program.
// A file past these limits is left to the real program, in its sandbox.
const (
	maxSourceSize = 2 << 20
	maxOperators  = 50_000
	// smallSource cannot nest deeply enough to matter.
	smallSource = 16 << 10
)

// A source is a parsed configuration or variable file.
type source struct {
	body *hclsyntax.Body
	// partial is set if body may lack some of what the file says.
	partial bool
	// mistake is the first syntax error, if there is one.
	mistake *hcl.Diagnostic
}

func isConfigFile(name string) bool {
	ext := path.Ext(strings.TrimSuffix(name, ".json"))
	return (ext == ".tf" || ext == ".tofu") && !strings.HasPrefix(path.Base(name), ".")
}

// isAutoVarFile reports whether the programs load the file without being told to.
func isAutoVarFile(name string) bool {
	name = strings.TrimSuffix(path.Base(name), ".json")
	return name == "terraform.tfvars" || strings.HasSuffix(name, ".auto.tfvars")
}

func parseSource(name string, data []byte) *source {
	unparsed := &source{body: &hclsyntax.Body{}, partial: true}
	data, err := input.Text(data)
	if err != nil || len(data) > maxSourceSize {
		return unparsed
	}
	if path.Ext(name) == ".json" {
		document, err := value.FromJSON(data)
		if err != nil {
			return unparsed
		}
		if isConfigFile(name) {
			return &source{body: jsonBody(document, topBlockLabels)}
		}
		return &source{body: jsonBody(document, nil)}
	}
	if !shallow(data, hclsyntax.LexConfig) {
		return unparsed
	}
	file, mistakes := hclsyntax.ParseConfig(data, "", hcl.InitialPos)
	parsed := &source{body: file.Body.(*hclsyntax.Body)}
	if mistakes.HasErrors() {
		parsed.partial, parsed.mistake = true, mistakes[0]
	}
	return parsed
}

func shallow(data []byte, lex func([]byte, string, hcl.Pos) (hclsyntax.Tokens, hcl.Diagnostics)) bool {
	if len(data) <= smallSource {
		return true
	}
	tokens, _ := lex(data, "", hcl.InitialPos)
	var open []hclsyntax.TokenType
	operators := 0
	for _, token := range tokens {
		switch closer, opens := closers[token.Type]; {
		case opens:
			open = append(open, closer)
		case len(open) > 0 && token.Type == open[len(open)-1]:
			open = open[:len(open)-1]
		}
		if token.Type == hclsyntax.TokenTemplateControl ||
			len(token.Bytes) <= 2 && token.Type != hclsyntax.TokenQuotedLit &&
				strings.ContainsAny(string(token.Bytes), "!?+-*/%<>&|[") || token.Type == hclsyntax.TokenEqualOp {
			operators++
		}
		if len(open) > value.MaxDepth || operators > maxOperators {
			return false
		}
	}
	return true
}

var closers = map[hclsyntax.TokenType]hclsyntax.TokenType{
	hclsyntax.TokenOParen:          hclsyntax.TokenCParen,
	hclsyntax.TokenOBrack:          hclsyntax.TokenCBrack,
	hclsyntax.TokenOBrace:          hclsyntax.TokenCBrace,
	hclsyntax.TokenTemplateInterp:  hclsyntax.TokenTemplateSeqEnd,
	hclsyntax.TokenTemplateControl: hclsyntax.TokenTemplateSeqEnd,
}

// literalText returns the string that an expression spells out in full.
func literalText(expr hclsyntax.Expression) (string, bool) {
	switch expr := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		if expr.Val.Type() == cty.String && expr.Val.IsKnown() && !expr.Val.IsNull() {
			return expr.Val.AsString(), true
		}
	case *hclsyntax.TemplateExpr:
		if len(expr.Parts) == 1 {
			return literalText(expr.Parts[0])
		}
	}
	return "", false
}

// referenceNames returns the leading names of a reference such as var.disks[0].size.
func referenceNames(traversal hcl.Traversal) []string {
	var names []string
	for _, step := range traversal {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			names = append(names, step.Name)
		case hcl.TraverseAttr:
			names = append(names, step.Name)
		default:
			return names
		}
	}
	return names
}
