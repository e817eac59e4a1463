package terraform

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"fleetdiff/internal/value"
)

// JSON syntax does not say which keys are blocks, nor how many labels those have.
var (
	topBlockLabels = map[string]int{"resource": 2, "data": 2, "ephemeral": 2, "action": 2, "module": 1, "variable": 1,
		"output": 1, "provider": 1, "check": 1, "locals": 0, "terraform": 0, "import": 0, "moved": 0, "removed": 0}
	innerBlockLabels = map[string]map[string]int{"terraform": {"backend": 1, "cloud": 0}, "check": {"data": 2}}
)

// jsonBody gives a JSON file the shape of a native one, without line numbers.
func jsonBody(object *value.Value, blockLabels map[string]int) *hclsyntax.Body {
	body := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}}
	for key, member := range object.Entries() {
		if labels, isBlock := blockLabels[key]; isBlock {
			body.Blocks = append(body.Blocks, jsonBlocks(key, nil, labels, member)...)
		} else {
			body.Attributes[key] = &hclsyntax.Attribute{Name: key, Expr: jsonExpression(member)}
		}
	}
	return body
}

func jsonBlocks(kind string, labels []string, missing int, content *value.Value) (blocks hclsyntax.Blocks) {
	switch {
	case content.Is(value.List):
		for _, element := range content.Items {
			blocks = append(blocks, jsonBlocks(kind, labels, missing, element)...)
		}
	case missing == 0:
		body := jsonBody(content, innerBlockLabels[kind])
		blocks = append(blocks, &hclsyntax.Block{Type: kind, Labels: labels, Body: body})
	default:
		for label, inner := range content.Entries() {
			longer := append(labels[:len(labels):len(labels)], label)
			blocks = append(blocks, jsonBlocks(kind, longer, missing-1, inner)...)
		}
	}
	return blocks
}

func jsonExpression(v *value.Value) hclsyntax.Expression {
	if v.Is(value.String) {
		if shallow([]byte(v.Text), hclsyntax.LexTemplate) {
			template, mistakes := hclsyntax.ParseTemplate([]byte(v.Text), "", hcl.InitialPos)
			if !mistakes.HasErrors() {
				return template
			}
		}
		// What cannot be parsed may read any file.
		unknown := &hclsyntax.LiteralValueExpr{Val: cty.DynamicVal}
		return &hclsyntax.FunctionCallExpr{Name: "file", Args: []hclsyntax.Expression{unknown}}
	}
	tuple := &hclsyntax.TupleConsExpr{}
	for _, item := range v.Items {
		tuple.Exprs = append(tuple.Exprs, jsonExpression(item))
	}
	return tuple
}
