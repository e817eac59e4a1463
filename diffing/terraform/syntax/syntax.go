// Package syntax parses HCL files, native or JSON, into one kind of tree. Its input may be a stranger's.
package syntax

import (
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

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

// A Source is a parsed configuration or variable file.
type Source struct {
	Body *hclsyntax.Body
	// Text is what the ranges of its expressions point into.
	Text []byte
	// Partial is set if Body may lack some of what the file says.
	Partial bool
	// Mistake is the first syntax error, if there is one.
	Mistake *hcl.Diagnostic
}

// A File is a Source at its place in a tree.
type File struct {
	Path string
	*Source
}

// IsConfigFile reports whether the programs load the file as part of a module.
func IsConfigFile(name string) bool {
	ext := path.Ext(strings.TrimSuffix(name, ".json"))
	return (ext == ".tf" || ext == ".tofu") && !strings.HasPrefix(path.Base(name), ".")
}

// IsTerragruntCode goes by the extension, since Terragrunt may include a file of any name.
func IsTerragruntCode(name string) bool { return path.Ext(strings.TrimSuffix(name, ".json")) == ".hcl" }

func blockLabelsOf(name string) map[string]int {
	switch {
	case IsConfigFile(name):
		return topBlockLabels
	case IsTerragruntCode(name):
		return unitBlockLabels
	}
	return nil
}

// IsAutoVarFile reports whether the programs load the file without being told to.
func IsAutoVarFile(name string) bool {
	name = strings.TrimSuffix(path.Base(name), ".json")
	return name == "terraform.tfvars" || strings.HasSuffix(name, ".auto.tfvars")
}

// ParseText parses the content of a file. What it cannot parse is Partial.
func ParseText(name string, data []byte) *Source {
	unparsed := &Source{Body: &hclsyntax.Body{}, Partial: true}
	data, err := input.Text(data)
	if err != nil || len(data) > maxSourceSize {
		return unparsed
	}
	if path.Ext(name) == ".json" {
		document, err := value.FromJSON(data)
		if err != nil {
			return unparsed
		}
		parsed := &Source{}
		parsed.Body = parsed.jsonBody(document, blockLabelsOf(name))
		return parsed
	}
	if !shallow(data, hclsyntax.LexConfig) {
		return unparsed
	}
	file, mistakes := hclsyntax.ParseConfig(data, "", hcl.InitialPos)
	parsed := &Source{Body: file.Body.(*hclsyntax.Body), Text: data}
	if mistakes.HasErrors() {
		parsed.Partial, parsed.Mistake = true, mistakes[0]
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
