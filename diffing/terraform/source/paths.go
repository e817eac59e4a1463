package source

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"fleetdiff/diffing/terraform/syntax"
)

// A scope holds what the names that loops introduce may stand for.
type scope map[string][]string

// A pathEvaluator works out the strings that an expression may give, without running anything.
type pathEvaluator struct {
	module *module
	locals map[string][]string
	depth  int
	// workspace and variable are set if the module is seen from one root.
	workspace string
	variable  func(name string) []string
}

const maxLocalsDepth = 20

func (e *pathEvaluator) evaluate(expr hclsyntax.Expression, names scope) []string {
	if text, ok := syntax.LiteralText(expr); ok {
		return concatenate([]string{text})
	}
	switch expr := expr.(type) {
	case *hclsyntax.TemplateExpr:
		return concatenate(e.evaluateEach(expr.Parts, names)...)
	case *hclsyntax.TemplateWrapExpr:
		return e.evaluate(expr.Wrapped, names)
	case *hclsyntax.ParenthesesExpr:
		return e.evaluate(expr.Expression, names)
	case *hclsyntax.ConditionalExpr:
		return either(e.evaluate(expr.TrueResult, names), e.evaluate(expr.FalseResult, names))
	case *hclsyntax.FunctionCallExpr:
		return e.evaluateCall(expr, names)
	case *hclsyntax.ScopeTraversalExpr:
		if steps := syntax.ReferenceNames(expr.Traversal); len(steps) == len(expr.Traversal) {
			return e.lookUp(strings.Join(steps, "."), names)
		}
	}
	return unknownPath
}

func (e *pathEvaluator) evaluateEach(exprs []hclsyntax.Expression, names scope) [][]string {
	results := make([][]string, len(exprs))
	for i, expr := range exprs {
		results[i] = e.evaluate(expr, names)
	}
	return results
}

func (e *pathEvaluator) lookUp(name string, names scope) []string {
	switch {
	case names[name] != nil:
		return names[name]
	case name == "path.module":
		return []string{moduleMark}
	case name == "path.root" || name == "path.cwd":
		return []string{"."}
	case name == "terraform.workspace" && e.workspace != "":
		return []string{e.workspace}
	case strings.Count(name, ".") == 1 && strings.HasPrefix(name, "var.") && e.variable != nil:
		if e.locals[name] == nil {
			e.locals[name] = e.variable(strings.TrimPrefix(name, "var."))
		}
		return e.locals[name]
	case name == "terraform.workspace" || name == "count.index":
		return []string{nameMark}
	}
	local := e.local(name)
	if local == nil || e.depth > maxLocalsDepth {
		return unknownPath
	}
	if e.locals[name] == nil {
		e.locals[name] = unknownPath // what a cycle gets
		e.depth++
		e.locals[name] = e.evaluate(local, nil)
		e.depth--
	}
	return e.locals[name]
}

func (e *pathEvaluator) local(name string) hclsyntax.Expression {
	if found := e.module.declared[name]; len(found) == 1 && found[0].attribute != nil {
		return found[0].attribute.Expr
	}
	return nil
}

func (e *pathEvaluator) evaluateCall(call *hclsyntax.FunctionCallExpr, names scope) []string {
	if len(call.Args) == 0 || call.ExpandFinal {
		return unknownPath
	}
	first, isLiteral := syntax.LiteralText(call.Args[0])
	switch functionName(call) {
	case "abspath", "pathexpand", "tostring":
		return e.evaluate(call.Args[0], names)
	case "basename":
		return []string{nameMark}
	case "format":
		pieces := strings.Split(strings.ReplaceAll(first, "%v", "%s"), "%s")
		if isLiteral && len(pieces) == len(call.Args) && !strings.Contains(strings.Join(pieces, ""), "%") {
			parts := [][]string{{pieces[0]}}
			for i, argument := range e.evaluateEach(call.Args[1:], names) {
				parts = append(parts, argument, []string{pieces[i+1]})
			}
			return concatenate(parts...)
		}
	case "join":
		list, ok := call.Args[len(call.Args)-1].(*hclsyntax.TupleConsExpr)
		if ok && isLiteral && len(call.Args) == 2 && len(list.Exprs) > 0 {
			var parts [][]string
			for _, element := range e.evaluateEach(list.Exprs, names) {
				parts = append(parts, []string{first}, element)
			}
			return concatenate(parts[1:]...)
		}
	}
	return unknownPath
}

// member returns the strings that an object, which may be nil, may hold at some keys, or unset if it lacks them.
func (e *pathEvaluator) member(expr hclsyntax.Expression, names scope, keys []string, unset string) []string {
	if len(keys) == 0 {
		return e.evaluate(expr, names)
	}
	if reference, ok := expr.(*hclsyntax.ScopeTraversalExpr); ok && len(reference.Traversal) == 2 {
		expr = cmp.Or(e.local(strings.Join(syntax.ReferenceNames(reference.Traversal), ".")), expr)
	}
	object, isObject := expr.(*hclsyntax.ObjectConsExpr)
	if expr == nil {
		return []string{unset}
	} else if !isObject {
		return unknownPath
	}
	switch member, whole := syntax.MemberOf(object, keys[0]); {
	case !whole:
		return unknownPath
	case member == nil:
		return []string{unset}
	default:
		return e.member(member, names, keys[1:], unset)
	}
}

// instances returns what each stands for within a block.
func (e *pathEvaluator) instances(block *hclsyntax.Block, outer scope) scope {
	each := block.Body.Attributes["for_each"]
	if each == nil || block.Type == "dynamic" {
		return outer
	}
	elements := e.elements(each.Expr, outer, 0)
	return scope{"each.key": elements, "each.value": elements}
}

// elements returns the strings that a loop over a list or set may get.
func (e *pathEvaluator) elements(expr hclsyntax.Expression, names scope, depth int) []string {
	switch expr := expr.(type) {
	case *hclsyntax.TupleConsExpr:
		return either(e.evaluateEach(expr.Exprs, names)...)
	case *hclsyntax.TemplateWrapExpr:
		return e.elements(expr.Wrapped, names, depth)
	case *hclsyntax.FunctionCallExpr:
		name := functionName(expr)
		if name == "fileset" {
			return []string{nameMark}
		}
		if len(expr.Args) == 1 && slices.Contains([]string{"toset", "tolist", "sort"}, name) {
			return e.elements(expr.Args[0], names, depth)
		}
	case *hclsyntax.ScopeTraversalExpr:
		local := e.local(strings.Join(syntax.ReferenceNames(expr.Traversal), "."))
		if local != nil && len(expr.Traversal) == 2 && depth < maxLocalsDepth {
			return e.elements(local, nil, depth+1)
		}
	}
	return unknownPath
}

func either(alternatives ...[]string) []string {
	all := slices.Concat(alternatives...)
	if len(all) == 0 || len(all) > maxAlternatives {
		return unknownPath
	}
	return all
}

// concatenate returns every way to join one alternative of each part.
func concatenate(parts ...[]string) []string {
	joined := []string{""}
	for _, part := range parts {
		if len(joined)*len(part) > maxAlternatives {
			part = unknownPath
		}
		var longer []string
		for _, start := range joined {
			for _, end := range part {
				if len(start)+len(end) > maxPathLength {
					return unknownPath
				}
				longer = append(longer, start+end)
			}
		}
		joined = longer
	}
	return joined
}
