package syntax

import (
	"bytes"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"fleetdiff/internal/value"
)

// JSON syntax does not say which keys are blocks, nor how many labels those have.
var (
	topBlockLabels = map[string]int{"resource": 2, "data": 2, "ephemeral": 2, "action": 2, "module": 1, "variable": 1,
		"output": 1, "provider": 1, "check": 1, "locals": 0, "terraform": 0, "import": 0, "moved": 0, "removed": 0}
	unitBlockLabels = map[string]int{"include": 1, "dependency": 1, "generate": 1, "locals": 0, "terraform": 0,
		"remote_state": 0, "dependencies": 0}
	innerBlockLabels = map[string]map[string]int{"check": {"data": 2},
		"terraform": {"backend": 1, "cloud": 0, "extra_arguments": 1, "before_hook": 1, "after_hook": 1}}
)

// jsonBody gives a JSON file the shape of a native one, without line numbers.
// The source's text becomes its expressions in native syntax.
func (s *Source) jsonBody(object *value.Value, blockLabels map[string]int) *hclsyntax.Body {
	body := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}}
	for key, member := range object.Entries() {
		labels, isBlock := blockLabels[key]
		if key == "include" && member.Get("path").Is(value.String) { // its label is optional
			labels = 0
		}
		if isBlock {
			body.Blocks = append(body.Blocks, s.jsonBlocks(key, nil, labels, member)...)
		} else if key != "//" {
			body.Attributes[key] = &hclsyntax.Attribute{Name: key, Expr: s.jsonExpression(member)}
		}
	}
	return body
}

func (s *Source) jsonBlocks(kind string, labels []string, missing int, content *value.Value) (all hclsyntax.Blocks) {
	switch {
	case content.Is(value.List):
		for _, element := range content.Items {
			all = append(all, s.jsonBlocks(kind, labels, missing, element)...)
		}
	case missing == 0:
		body := s.jsonBody(content, innerBlockLabels[kind])
		all = append(all, &hclsyntax.Block{Type: kind, Labels: labels, Body: body})
	default:
		for label, inner := range content.Entries() {
			longer := append(labels[:len(labels):len(labels)], label)
			all = append(all, s.jsonBlocks(kind, longer, missing-1, inner)...)
		}
	}
	return all
}

func (s *Source) jsonExpression(v *value.Value) hclsyntax.Expression {
	start := len(s.Text)
	s.Text = appendNative(s.Text, v)
	if shallow(s.Text[start:], hclsyntax.LexExpression) {
		expr, mistakes := hclsyntax.ParseExpression(s.Text[start:], "", hcl.Pos{Byte: start})
		if !mistakes.HasErrors() {
			return expr
		}
	}
	// What cannot be parsed may read any file.
	s.Text = append(s.Text[:start], "file(unknown)"...)
	expr, _ := hclsyntax.ParseExpression(s.Text[start:], "", hcl.Pos{Byte: start})
	return expr
}

func appendNative(text []byte, v *value.Value) []byte {
	switch v.Kind {
	case value.String:
		return appendTemplate(text, v.Text)
	case value.List:
		text = append(text, '[')
		for _, item := range v.Items {
			text = append(appendNative(text, item), ',')
		}
		return append(text, ']')
	case value.Map:
		text = append(text, '{')
		for key, item := range v.Entries() {
			text = append(appendNative(append(appendTemplate(text, key), '='), item), ',')
		}
		return append(text, '}')
	}
	return v.AppendJSON(text)
}

var quoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)

// appendTemplate quotes a template's text, and leaves its interpolations as they are.
func appendTemplate(text []byte, template string) []byte {
	tokens, _ := hclsyntax.LexTemplate([]byte(template), "", hcl.InitialPos) // parsing finds the mistakes again
	text = append(text, '"')
	end := 0
	for _, token := range tokens {
		text, end = append(text, template[end:token.Range.Start.Byte]...), token.Range.End.Byte
		if token.Type == hclsyntax.TokenStringLit {
			text = append(text, quoter.Replace(string(token.Bytes))...)
		} else {
			text = append(text, bytes.ReplaceAll(token.Bytes, []byte("\n"), []byte(" "))...)
		}
	}
	return append(text, '"')
}
