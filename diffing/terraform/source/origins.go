package source

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/report"
	"fleetdiff/diffing/terraform/planitem"
	"fleetdiff/diffing/terraform/syntax"
)

// A Tracer finds the code behind a planned value, by following references from its resource.
type Tracer struct {
	code *Codebase
	root *Root
	// edited holds the changed files among the root's inputs.
	edited []string
	// traced is keyed by address and path; the instances of one resource share an entry.
	traced map[string][]engine.Origin
}

// Tracer returns a new one for the root.
func (r *Root) Tracer() *Tracer { return &Tracer{code: r.code, root: r} }

// OriginsIn returns what tells where the values of a plan of the root come from.
func (t *Tracer) OriginsIn(plan *engine.Snapshot) func(string, []string, []engine.Part) []engine.Origin {
	deleted := map[string]bool{}
	for _, item := range plan.Items {
		if item.Planned.Subject == engine.Object && item.Planned.Action == report.Delete {
			deleted[item.Address] = true
		}
	}
	return func(address string, path []string, edited []engine.Part) []engine.Origin {
		found := t.origins(address, path, edited)
		if deleted[address] {
			return slices.Concat(found, t.lacking(address, found))
		}
		return found
	}
}

func (t *Tracer) origins(address string, path []string, edited []engine.Part) []engine.Origin {
	names := planitem.AddressNames(address)
	key := strings.Join(slices.Concat(names, []string{""}, path), "\x00")
	if t.traced == nil {
		t.traced = map[string][]engine.Origin{}
		for _, part := range edited {
			t.edited = append(t.edited, part.File)
		}
	}
	if t.traced[key] == nil {
		walk := t.newTrace()
		walk.found = engine.ReadOrigins(edited)
		if top := t.top(); top != nil && address != "" {
			walk.resource(top, names, path)
		}
		t.traced[key] = walk.found
	}
	return t.traced[key]
}

// PlaceChecks says where the check blocks that fail are.
func (t *Tracer) PlaceChecks(warnings []engine.Problem) {
	for i, warning := range warnings {
		address, _, _ := strings.Cut(strings.TrimPrefix(warning.Message, "`"), "`")
		if f, names := t.locate(planitem.AddressNames(address)); f != nil {
			for _, d := range f.declared[strings.Join(names, ".")] {
				warnings[i].File, warnings[i].Line = d.file, d.block.TypeRange.Start.Line
			}
		}
	}
}

// Explain points out a syntax error, since the
// programs may report only what follows from it, such as a missing argument.
func (t *Tracer) Explain(problems []engine.Problem) []engine.Problem {
	if len(problems) == 0 {
		return nil
	}
	for _, m := range t.code.reach(t.root.module) {
		for _, file := range m.files {
			mistake := file.Mistake
			if mistake == nil || mistake.Subject == nil {
				continue
			}
			here := func(p engine.Problem) bool { return p.File == file.Path }
			at := slices.IndexFunc(problems, here)
			if at >= 0 && !strings.HasPrefix(problems[at].Message, mistake.Summary) {
				problems[at].Message += " This may follow from a syntax error in that file: " + mistake.Summary + "."
				line := mistake.Subject.Start.Line
				problems[at].Origins = []engine.Origin{
					{File: file.Path, Line: line, EndLine: line, Relation: engine.Sets},
				}
			}
		}
	}
	return problems
}

// A trace is one walk through the references.
type trace struct {
	*Tracer
	seen  map[string]bool
	found []engine.Origin
	// onExpression and onReference are told of what the walk meets. The latter says whether to follow.
	onExpression func(f *frame, file string, expr hclsyntax.Expression)
	onReference  func(f *frame, reference hcl.Traversal) bool
}

func (t *Tracer) newTrace() *trace {
	return &trace{Tracer: t, seen: map[string]bool{}, onExpression: func(*frame, string, hclsyntax.Expression) {},
		onReference: func(*frame, hcl.Traversal) bool { return true }}
}

func (t *trace) note(file string, at hcl.Range, part engine.Relation) {
	if slices.Contains(t.edited, file) {
		t.found = append(t.found, engine.Origin{File: file, Line: at.Start.Line, EndLine: at.End.Line, Relation: part})
	}
}

// resource traces the attribute at path, or with no path the whole resource and the calls that lead to it.
func (t *trace) resource(f *frame, names, path []string) {
	if len(names) > 2 && names[0] == "module" {
		inner := t.enter(f, names[1])
		if inner == nil {
			t.follow(f, "module."+names[1], nil, engine.Sets)
			return
		}
		for _, call := range f.declared["module."+names[1]] {
			if len(path) == 0 && call.block.Type == "module" {
				t.note(call.file, call.block.DefRange(), engine.Referenced)
				t.repetition(f, call)
			}
		}
		t.resource(inner, names[2:], path)
		return
	}
	t.follow(f, strings.Join(names, "."), path, engine.Sets)
}

// follow traces what the frame declares under name.
func (t *trace) follow(f *frame, name string, path []string, part engine.Relation) {
	key := strings.Join(append([]string{f.chain, name}, path...), "\x00")
	if t.seen[key] || len(t.seen) > 100_000 {
		return
	}
	t.seen[key] = true
	if variable, ok := strings.CutPrefix(name, "var."); ok {
		t.variable(f, variable, path)
		return
	}
	for _, d := range f.declared[name] {
		switch {
		case d.attribute != nil:
			t.expression(f, d, d.attribute.Expr, path, part)
		case len(path) > 0 && d.block.Body.Attributes[path[0]] != nil:
			t.expression(f, d, d.block.Body.Attributes[path[0]].Expr, path[1:], part)
		default:
			t.note(d.file, d.block.Range(), part)
			t.body(f, d, d.block.Body)
		}
	}
}

func (t *trace) body(f *frame, d declaration, body *hclsyntax.Body) {
	for _, name := range slices.Sorted(maps.Keys(body.Attributes)) {
		if name != "depends_on" && (name != "description" || d.block.Type != "output") {
			t.references(f, d, body.Attributes[name].Expr, nil)
		}
	}
	for _, block := range body.Blocks {
		t.body(f, d, block.Body)
	}
}

// expression narrows an object written out in the code to the member at path.
func (t *trace) expression(f *frame, d declaration, expr hclsyntax.Expression, path []string, part engine.Relation) {
	expr, path = syntax.Narrow(expr, path)
	t.note(d.file, expr.Range(), part)
	t.references(f, d, expr, path)
}

// maxPathKeys ends a path that references in a cycle would lengthen for ever.
const maxPathKeys = 20

// references follows those of an expression. One that is all of the expression leads on along path.
func (t *trace) references(f *frame, d declaration, expr hclsyntax.Expression, path []string) {
	t.readFiles(f, d.file, expr.Range())
	t.onExpression(f, d.file, expr)
	if _, isWhole := expr.(*hclsyntax.ScopeTraversalExpr); !isWhole || len(path) > maxPathKeys {
		path = nil
	}
	for _, reference := range expr.Variables() {
		for _, key := range path {
			reference = append(slices.Clip(reference), hcl.TraverseAttr{Name: key})
		}
		names := syntax.ReferenceNames(reference)
		switch kind := names[0]; {
		case len(names) < 2 || !t.onReference(f, reference):
		case kind == "each":
			t.repetition(f, d)
		case kind == "module":
			t.outputs(f, names[1], names[2:])
		case (kind == "data" || kind == "ephemeral") && len(names) > 2:
			t.follow(f, strings.Join(names[:3], "."), nil, engine.Referenced)
		default:
			t.follow(f, kind+"."+names[1], names[2:], engine.Referenced)
		}
	}
}

// repetition traces what decides a block's instances.
func (t *trace) repetition(f *frame, d declaration) {
	for _, name := range []string{"count", "for_each"} {
		if d.block != nil && d.block.Body.Attributes[name] != nil {
			t.follow(f, referenceTo(d.block), []string{name}, engine.Referenced)
		}
	}
}

func (t *trace) outputs(f *frame, call string, names []string) {
	inner := t.enter(f, call)
	if inner == nil {
		t.follow(f, "module."+call, nil, engine.Referenced)
		return
	}
	for _, name := range slices.Sorted(maps.Keys(inner.declared)) {
		if output, ok := strings.CutPrefix(name, "output."); ok && (len(names) == 0 || output == names[0]) {
			t.follow(inner, name, nil, engine.Referenced)
		}
	}
}

// variable traces where one is set: in the module's call, in the root's variable files, or by its default.
func (t *trace) variable(f *frame, name string, path []string) {
	for _, d := range f.declared["var."+name] {
		t.note(d.file, d.block.Range(), engine.Referenced)
	}
	if f.parent == nil {
		if file, set := t.valueOf(name); set != nil {
			t.note(file, set.SrcRange, engine.Referenced)
			return
		}
		if unit := t.root.Unit; unit != nil && unit.Places[name].Filename != "" {
			t.note(unit.Places[name].Filename, unit.Places[name], engine.Referenced)
			return
		}
	} else if call, argument := lastAttribute(f.parent.declared["module."+f.call], name); argument != nil {
		t.expression(f.parent, call, argument, path, engine.Referenced)
		return
	}
	if d, fallback := lastAttribute(f.declared["var."+name], "default"); fallback != nil {
		t.references(f, d, fallback, nil)
	}
}

// namedIn returns the files that are named in a range of code.
func (t *Tracer) namedIn(f *frame, file string, at hcl.Range) *inputs {
	named := newInputs(t.root.WorkDir())
	for _, found := range f.reads() {
		if found.file == file && found.line >= at.Start.Line && found.line <= at.End.Line {
			named.add(f.dir, found)
		}
	}
	named.rootDir = "" // variable files count only where a variable leads to them
	return named
}

// readFiles notes the edited files that are named in a range of code.
func (t *trace) readFiles(f *frame, file string, at hcl.Range) {
	if len(t.edited) == 0 {
		return
	}
	named := t.namedIn(f, file, at)
	for _, edited := range t.edited {
		if named.covers(edited) {
			t.note(edited, hcl.Range{}, engine.Referenced)
		}
	}
}
