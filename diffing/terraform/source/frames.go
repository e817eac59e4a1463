package source

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"fleetdiff/diffing/terraform/backend"
	"fleetdiff/diffing/terraform/syntax"
)

// A frame is a module as reached through one chain of calls.
type frame struct {
	*module
	parent *frame
	// call is the name of the call in the parent; chain joins all such names.
	call, chain string
	paths       *pathEvaluator
}

const (
	maxCallDepth = 50
	maxFrames    = 10_000
)

// top returns the frame of the root module, or nil if the repository does not have its code.
func (t *Tracer) top() *frame {
	if t.root.module == nil {
		return nil
	}
	return &frame{module: t.root.module}
}

func (t *Tracer) enter(f *frame, call string) *frame {
	m := t.code.modules[t.code.realDir(f.calls[call])]
	if f.calls[call] == "" || m == nil || strings.Count(f.chain, ".") > maxCallDepth {
		return nil
	}
	return &frame{module: m, parent: f, call: call, chain: f.chain + "." + call}
}

// frames yields the root module, and each call of a local module below it.
func (t *Tracer) frames() iter.Seq[*frame] {
	return func(yield func(*frame) bool) {
		all := []*frame{t.top()}
		for i := 0; i < len(all) && all[i] != nil && yield(all[i]); i++ {
			for _, call := range slices.Sorted(maps.Keys(all[i].calls)) {
				if inner := t.enter(all[i], call); inner != nil && len(all) < maxFrames {
					all = append(all, inner)
				}
			}
		}
	}
}

// locate returns the frame that an address lies in, or else the last local one on the way, with the rest of the names.
func (t *Tracer) locate(names []string) (*frame, []string) {
	f := t.top()
	for f != nil && len(names) > 2 && names[0] == "module" {
		inner := t.enter(f, names[1])
		if inner == nil {
			break
		}
		f, names = inner, names[2:]
	}
	return f, names
}

// address returns that of something in the frame, without instance keys.
func (f *frame) address(name string) string {
	return strings.TrimPrefix(strings.ReplaceAll(f.chain, ".", ".module.")+"."+name, ".")
}

// paths returns an evaluator of strings that knows the frame's variables and the workspace.
func (t *Tracer) paths(f *frame) *pathEvaluator {
	if f.paths == nil {
		f.paths = &pathEvaluator{module: f.module, locals: map[string][]string{}}
		f.paths.workspace = cmp.Or(t.root.Workspace, backend.DefaultWorkspace)
		f.paths.variable = func(name string) []string { return t.variableStrings(f, name) }
	}
	return f.paths
}

func (t *Tracer) variableStrings(f *frame, name string) []string {
	if f.parent != nil {
		if call, argument := lastAttribute(f.parent.declared["module."+f.call], name); argument != nil {
			outer := t.paths(f.parent)
			found := outer.evaluate(argument, outer.instances(call.block, nil))
			if strings.Contains(strings.Join(found, ""), moduleMark) { // which is the parent's
				return unknownPath
			}
			return found
		}
	} else if found := t.rootVariableStrings(name); found != nil {
		return found
	}
	_, fallback := lastAttribute(f.declared["var."+name], "default")
	return literalOrUnknown(fallback)
}

// rootVariableStrings returns nil if the variable is sure to keep its default.
func (t *Tracer) rootVariableStrings(name string) []string {
	_, set := t.valueOf(name)
	fromOutside := slices.ContainsFunc(t.code.loader.Grants.Env, func(granted string) bool {
		return granted == "TF_VAR_"+name || strings.HasPrefix(granted, "TF_CLI_ARGS")
	})
	unit := t.root.Unit
	switch {
	case fromOutside || unit != nil && unit.HasArguments:
		return unknownPath
	case set != nil:
		return literalOrUnknown(set.Expr)
	case unit != nil:
		return literalOrUnknown(&hclsyntax.LiteralValueExpr{Val: unit.Inputs[name]})
	}
	return nil
}

// valueOf returns where the root's variable files set a variable. The last one wins.
func (t *Tracer) valueOf(variable string) (file string, _ *hclsyntax.Attribute) {
	files, _ := t.code.valueFiles(t.root) // they were read when the inputs were
	for _, file := range slices.Backward(files) {
		if set := file.Body.Attributes[variable]; set != nil {
			return file.Path, set
		}
	}
	return "", nil
}

func literalOrUnknown(expr hclsyntax.Expression) []string {
	if text, ok := syntax.LiteralText(expr); ok {
		return []string{text}
	}
	return unknownPath
}

// lastAttribute returns what some blocks of one name set, of which a later one overrides an earlier.
func lastAttribute(declarations []declaration, name string) (declaration, hclsyntax.Expression) {
	for _, d := range slices.Backward(declarations) {
		if d.block != nil && d.block.Body.Attributes[name] != nil {
			return d, d.block.Body.Attributes[name].Expr
		}
	}
	return declaration{}, nil
}
