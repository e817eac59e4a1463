package source

import (
	"maps"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"fleetdiff/diffing/terraform/backend"
	"fleetdiff/diffing/terraform/syntax"
)

// A path is worked out as text in which these stand for what is not spelled out.
const (
	moduleMark = "\x01"      // path.module, which depends on the root
	nameMark   = "\x02"      // unknown, but it cannot climb out of its folder
	anyMark    = backend.Any // unknown

	maxAlternatives = 32
	maxPathLength   = 4096
)

var unknownPath = []string{anyMark}

type readKind uint8

const (
	// mentioned is any string that may be a path, since providers read files too.
	mentioned readKind = iota
	readFile
	readTemplate
	readGlob
	// runsProgram stands for whatever a program reads.
	runsProgram
)

// A read is a path that code names, relative to the root that is being planned.
type read struct {
	kind readKind
	path string
	file string
	line int
}

func (m *module) findReads() []read {
	finder := newReadFinder(m)
	for _, file := range m.files {
		finder.file = file.Path
		if file.Partial {
			finder.add(readFile, unknownPath, hcl.Range{})
		}
		_ = hclsyntax.Walk(file.Body, finder) // the finder reports nothing
	}
	return finder.found
}

// A readFinder walks syntax and gathers the paths in it.
type readFinder struct {
	pathEvaluator
	file  string
	found []read
	// handled holds expressions that an enclosing one has accounted for.
	handled map[hclsyntax.Expression]bool
	scopes  []scope
	calls   int
}

func newReadFinder(m *module) *readFinder {
	return &readFinder{pathEvaluator: pathEvaluator{module: m, locals: map[string][]string{}},
		handled: map[hclsyntax.Expression]bool{}, scopes: []scope{nil}}
}

func (f *readFinder) add(kind readKind, paths []string, at hcl.Range) {
	for _, path := range paths {
		f.found = append(f.found, read{kind, path, f.file, at.Start.Line})
	}
}

func (f *readFinder) Enter(node hclsyntax.Node) hcl.Diagnostics {
	names := f.scopes[len(f.scopes)-1]
	switch node := node.(type) {
	case *hclsyntax.Block:
		f.enterBlock(node)
		names = f.instances(node, names)
	case *hclsyntax.ForExpr:
		inner := scope{}
		maps.Copy(inner, names)
		inner[node.KeyVar], inner[node.ValVar] = unknownPath, f.elements(node.CollExpr, names, 0)
		names = inner
	case *hclsyntax.FunctionCallExpr:
		f.calls++
		f.enterCall(node, names)
	case *hclsyntax.TemplateExpr:
		f.mention(node, names)
	case *hclsyntax.ScopeTraversalExpr:
		if node.Traversal.RootName() == "path" {
			f.mention(node, names)
		}
	}
	f.scopes = append(f.scopes, names)
	return nil
}

func (f *readFinder) Exit(node hclsyntax.Node) hcl.Diagnostics {
	if _, isCall := node.(*hclsyntax.FunctionCallExpr); isCall {
		f.calls--
	}
	f.scopes = f.scopes[:len(f.scopes)-1]
	return nil
}

func (f *readFinder) enterBlock(block *hclsyntax.Block) {
	if from := block.Body.Attributes["source"]; block.Type == "module" && from != nil {
		f.handled[from.Expr] = true
		if _, known := moduleSource(block); !known {
			f.add(readFile, unknownPath, from.SrcRange)
		}
	}
	if block.Type == "data" && len(block.Labels) > 0 && block.Labels[0] == "external" {
		f.add(runsProgram, unknownPath, block.TypeRange)
	}
}

func (f *readFinder) enterCall(call *hclsyntax.FunctionCallExpr, names scope) {
	switch name := functionName(call); {
	case name == "format" || name == "join":
		f.mention(call, names)
	case len(call.Args) == 0 || !syntax.IsFileFunction(name):
	case name == "fileset" && len(call.Args) == 2:
		dirs, patterns := f.evaluate(call.Args[0], names), f.evaluate(call.Args[1], names)
		f.add(readGlob, concatenate(dirs, []string{"/"}, patterns), call.NameRange)
		f.markHandled(call.Args[0])
		f.markHandled(call.Args[1])
	default:
		kind := readFile
		if name == "templatefile" {
			kind = readTemplate
		}
		f.add(kind, f.evaluate(call.Args[0], names), call.NameRange)
		f.markHandled(call.Args[0])
	}
}

// markHandled keeps the pieces of a path from being taken for paths of their own.
func (f *readFinder) markHandled(expr hclsyntax.Expression) {
	if f.handled[expr] {
		return
	}
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		if inner, ok := node.(hclsyntax.Expression); ok {
			f.handled[inner] = true
		}
		return nil
	})
}

func (f *readFinder) mention(expr hclsyntax.Expression, names scope) {
	if f.handled[expr] {
		return
	}
	_, isTraversal := expr.(*hclsyntax.ScopeTraversalExpr)
	paths := f.evaluate(expr, names)
	for _, path := range paths {
		known, _, open := strings.Cut(strings.ReplaceAll(path, nameMark, anyMark), anyMark)
		separator := f.calls > 0 && !isTraversal && strings.Trim(path, "./") == "" // as in split(".", name)
		if known == "" || separator || strings.Contains(known, "\n") ||
			open && !strings.ContainsAny(known, "/"+moduleMark) {
			return
		}
	}
	f.add(mentioned, paths, expr.Range())
	if !strings.Contains(strings.Join(paths, ""), anyMark) {
		f.markHandled(expr)
	}
}

func functionName(call *hclsyntax.FunctionCallExpr) string {
	return strings.TrimPrefix(call.Name, "core::")
}
