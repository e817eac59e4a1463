package syntax

import (
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// LiteralText returns the string that an expression spells out in full.
func LiteralText(expr hclsyntax.Expression) (string, bool) {
	switch expr := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		if !expr.Val.IsNull() && expr.Val.IsKnown() && expr.Val.Type() == cty.String {
			return expr.Val.AsString(), true
		}
	case *hclsyntax.TemplateExpr:
		if len(expr.Parts) == 1 {
			return LiteralText(expr.Parts[0])
		}
	}
	return "", false
}

// ReferenceNames returns the leading names of a reference such as var.disks[0].size.
func ReferenceNames(traversal hcl.Traversal) []string {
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

// StepName returns the attribute or key that one step of a reference names, if it names one.
func StepName(step hcl.Traverser) string {
	switch step := step.(type) {
	case hcl.TraverseAttr:
		return step.Name
	case hcl.TraverseIndex:
		name, _ := LiteralText(&hclsyntax.LiteralValueExpr{Val: step.Key})
		return name
	}
	return ""
}

// MemberOf returns what an object that is written out gives for a key. It is whole if all its keys are spelled out.
func MemberOf(object *hclsyntax.ObjectConsExpr, wanted string) (member hclsyntax.Expression, whole bool) {
	whole = true
	for _, item := range object.Items {
		name, spelled := "", false
		if key, isKey := item.KeyExpr.(*hclsyntax.ObjectConsKeyExpr); isKey {
			if name, spelled = LiteralText(key.Wrapped); !spelled {
				name = hcl.ExprAsKeyword(key.Wrapped)
			}
		}
		if whole = whole && (spelled || name != ""); name == wanted && name != "" {
			member = item.ValueExpr
		}
	}
	return member, whole
}

// Narrow follows a path into the objects that are written out, and returns the rest of it.
func Narrow(expr hclsyntax.Expression, path []string) (hclsyntax.Expression, []string) {
	for ; len(path) > 0; path = path[1:] {
		object, isObject := expr.(*hclsyntax.ObjectConsExpr)
		if !isObject {
			break
		}
		inner, _ := MemberOf(object, path[0])
		if inner == nil {
			break
		}
		expr = inner
	}
	return expr, path
}

// Tokens returns code without its layout and comments.
func Tokens(code []byte) string {
	all, _ := hclsyntax.LexExpression(code, "", hcl.InitialPos) // it was parsed before
	var kept strings.Builder
	for _, token := range all {
		switch token.Type {
		case hclsyntax.TokenComment, hclsyntax.TokenNewline, hclsyntax.TokenComma:
		default:
			kept.Write(token.Bytes)
			kept.WriteByte(0)
		}
	}
	return kept.String()
}

// maxDigits is more than a number that serves as a secret has.
const maxDigits = 64

// LiteralStrings returns the strings and numbers that an expression spells out. Keys are none of them.
func LiteralStrings(expression hcl.Expression) (found []string) {
	switch e := expression.(type) {
	case *hclsyntax.LiteralValueExpr:
		switch {
		case !e.Val.IsKnown() || e.Val.IsNull():
		case e.Val.Type() == cty.String:
			found = append(found, e.Val.AsString())
		case e.Val.Type() == cty.Number:
			found = append(found, e.Val.AsBigFloat().Text('g', maxDigits))
		}
	case *hclsyntax.TemplateExpr:
		for _, part := range e.Parts {
			found = append(found, LiteralStrings(part)...)
		}
	case *hclsyntax.TupleConsExpr:
		for _, item := range e.Exprs {
			found = append(found, LiteralStrings(item)...)
		}
	case *hclsyntax.ObjectConsExpr:
		for _, item := range e.Items {
			found = append(found, LiteralStrings(item.ValueExpr)...)
		}
	}
	return found
}

const fileFunction = `(?:template)?file(?:exists|set|md5|base64|(?:base64)?sha\d+)?`

var (
	fileFunctionName = regexp.MustCompile(`^` + fileFunction + `$`)
	fileCall         = regexp.MustCompile(`\b` + fileFunction + `\s*\(`)
	directive        = regexp.MustCompile(`[$%]\{`)
)

// IsFileFunction reports whether the first argument of one of Terraform's functions is a path that it reads.
func IsFileFunction(name string) bool { return fileFunctionName.MatchString(name) }

// CallsFileFunction reports whether code that is not parsed may call such a function.
func CallsFileFunction(code string) bool { return fileCall.MatchString(code) }

// TemplateReadsFiles is CallsFileFunction for a template, which has no code before its first directive.
func TemplateReadsFiles(template string) bool {
	at := directive.FindStringIndex(template)
	return at != nil && CallsFileFunction(template[at[1]:])
}
