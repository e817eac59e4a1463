package terraform

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"fleetdiff/diffing/engine"
)

// A tracer finds the code behind a planned value, by following references from its resource.
type tracer struct {
	code *codebase
	root *root
	// edited holds the changed files among the root's inputs.
	edited []string
	// traced is keyed by address and path; the instances of one resource share an entry.
	traced map[string][]engine.Origin
}

// A frame is a module as reached through one chain of calls.
type frame struct {
	*module
	parent *frame
	// call is the name of the call in the parent; chain joins all such names.
	call, chain string
}

const maxCallDepth = 50

func (t *tracer) origins(address string, path []string, edited []engine.Part) []engine.Origin {
	names := addressNames(address)
	key := strings.Join(slices.Concat(names, []string{""}, path), "\x00")
	if t.traced == nil {
		t.traced = map[string][]engine.Origin{}
		for _, part := range edited {
			t.edited = append(t.edited, part.File)
		}
	}
	if t.traced[key] == nil {
		walk := &trace{tracer: t, seen: map[string]bool{}, found: engine.ReadOrigins(edited)}
		if m := t.code.modules[t.root.dir]; m != nil && address != "" {
			walk.resource(&frame{module: m}, names, path)
		}
		t.traced[key] = walk.found
	}
	return t.traced[key]
}

// explain points out a syntax error, since the
// programs may report only what follows from it, such as a missing argument.
func (t *tracer) explain(problems []engine.Problem) []engine.Problem {
	if len(problems) == 0 {
		return nil
	}
	for _, m := range t.code.reach(t.root.dir) {
		for _, file := range m.files {
			mistake := file.mistake
			if mistake == nil || mistake.Subject == nil {
				continue
			}
			here := func(p engine.Problem) bool { return p.File == file.path }
			at := slices.IndexFunc(problems, here)
			if at >= 0 && !strings.HasPrefix(problems[at].Message, mistake.Summary) {
				problems[at].Message += " This may follow from a syntax error in that file: " + mistake.Summary + "."
				line := mistake.Subject.Start.Line
				problems[at].Origins = []engine.Origin{
					{File: file.path, Line: line, EndLine: line, Relation: engine.Sets},
				}
			}
		}
	}
	return problems
}

// addressNames splits an address into its names, without the instance keys.
func addressNames(address string) []string {
	var names strings.Builder
	inKey, quoted := false, false
	for i := 0; i < len(address) && (inKey || address[i] != ' '); i++ {
		switch c := address[i]; {
		case quoted && c == '\\':
			i++
		case inKey && c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == ']':
			inKey = c == '['
		case !inKey:
			names.WriteByte(c)
		}
	}
	return strings.Split(names.String(), ".")
}

// A trace is one walk through the references.
type trace struct {
	*tracer
	seen  map[string]bool
	found []engine.Origin
}

func (t *trace) note(file string, at hcl.Range, part engine.Relation) {
	if slices.Contains(t.edited, file) {
		t.found = append(t.found, engine.Origin{File: file, Line: at.Start.Line, EndLine: at.End.Line, Relation: part})
	}
}

func (t *trace) enter(f *frame, call string) *frame {
	m := t.code.modules[t.code.realDir(f.calls[call])]
	if f.calls[call] == "" || m == nil || strings.Count(f.chain, ".") > maxCallDepth {
		return nil
	}
	return &frame{m, f, call, f.chain + "." + call}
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
	if variable, ok := strings.CutPrefix(name, "var."); ok {
		t.argument(f, variable)
	}
}

func (t *trace) body(f *frame, d declaration, body *hclsyntax.Body) {
	for _, name := range slices.Sorted(maps.Keys(body.Attributes)) {
		t.references(f, d, body.Attributes[name].Expr)
	}
	for _, block := range body.Blocks {
		t.body(f, d, block.Body)
	}
}

// expression narrows an object written out in the code to the member at path.
func (t *trace) expression(f *frame, d declaration, expr hclsyntax.Expression, path []string, part engine.Relation) {
	if object, ok := expr.(*hclsyntax.ObjectConsExpr); ok && len(path) > 0 {
		for _, member := range object.Items {
			key, isKey := member.KeyExpr.(*hclsyntax.ObjectConsKeyExpr)
			if !isKey {
				continue
			}
			quoted, _ := literalText(key.Wrapped)
			if path[0] != "" && (quoted == path[0] || hcl.ExprAsKeyword(key.Wrapped) == path[0]) {
				t.expression(f, d, member.ValueExpr, path[1:], part)
				return
			}
		}
	}
	t.note(d.file, expr.Range(), part)
	t.references(f, d, expr)
}

func (t *trace) references(f *frame, d declaration, expr hclsyntax.Expression) {
	t.readFiles(f, d.file, expr.Range())
	for _, traversal := range expr.Variables() {
		names := referenceNames(traversal)
		switch kind := names[0]; {
		case len(names) < 2:
		case kind == "each":
			t.repetition(f, d)
		case kind == "module":
			t.outputs(f, names[1], names[2:])
		case (kind == "data" || kind == "ephemeral") && len(names) > 2:
			t.follow(f, strings.Join(names[:3], "."), nil, engine.Referenced)
		case kind == "var":
			t.follow(f, "var."+names[1], nil, engine.Referenced)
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

// argument traces where a variable is set: in the module's call, or in the root's variable files.
func (t *trace) argument(f *frame, variable string) {
	if f.parent != nil {
		for _, call := range f.parent.declared["module."+f.call] {
			if argument := call.block.Body.Attributes[variable]; argument != nil {
				t.expression(f.parent, call, argument.Expr, nil, engine.Referenced)
			}
		}
		return
	}
	files, _ := t.code.valueFiles(t.root) // they were read when the inputs were
	for _, file := range slices.Backward(files) {
		if set := file.body.Attributes[variable]; set != nil {
			t.note(file.path, set.SrcRange, engine.Referenced)
			return // the last file wins
		}
	}
}

// readFiles notes the edited files that are named in a range of code.
func (t *trace) readFiles(f *frame, file string, at hcl.Range) {
	named := newInputs(t.root.dir)
	for _, found := range f.reads() {
		if found.file == file && found.line >= at.Start.Line && found.line <= at.End.Line {
			named.add(f.dir, found)
		}
	}
	named.rootDir = "" // variable files count only where a variable leads to them
	for _, edited := range t.edited {
		if named.covers(edited) {
			t.note(edited, hcl.Range{}, engine.Referenced)
		}
	}
}
