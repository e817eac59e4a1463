package source

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/terraform/planitem"
	"fleetdiff/diffing/terraform/syntax"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/memo"
	"fleetdiff/internal/value"
)

// An identifier gives ids to the code behind a plan's values, so that unknown ones can be told apart.
type identifier struct {
	*Tracer
	variables *value.Value
	// outside gives ids to what the plan took from other roots.
	outside func(Use) []string
	// fromPlan serves the code that the repository does not have.
	fromPlan func(string, []string) engine.Expression
	known    memo.Map[string, engine.Expression]
}

// Identify has a plan tell its expressions apart by the root's code, where the repository has that.
func (t *Tracer) Identify(plan *engine.Snapshot, outside func(Use) []string) {
	d := &identifier{Tracer: t, variables: planitem.Variables(plan), outside: outside, fromPlan: plan.Plan.Expression}
	plan.Plan.Expression = d.identify
}

func (d *identifier) identify(address string, path []string) engine.Expression {
	names := planitem.AddressNames(address)
	return d.known.Get(strings.Join(slices.Concat(names, []string{""}, path), "\x00"), func() engine.Expression {
		f, rest := d.locate(names)
		name := strings.Join(rest, ".")
		if f == nil || f.declared[name] == nil {
			if d.fromPlan == nil {
				return engine.Expression{}
			}
			return d.fromPlan(address, path)
		}
		if rest[0] == "output" {
			path = append([]string{"value"}, path...)
		}
		var own, sources []string
		walk := d.walk(&sources)
		for _, declared := range f.declared[name] {
			expressionsAt(declared.block.Body, path, func(expr hclsyntax.Expression, path []string) {
				expr, path = syntax.Narrow(expr, path)
				own = append(own, syntax.Tokens(f.text(declared.file, expr.Range())))
				walk.expression(f, declared, expr, path, engine.Sets)
			})
		}
		if len(own) == 0 { // the provider computes it
			return engine.Expression{}
		}
		return engine.Expression{Own: digest.Of(own...), Sources: digest.Of(sources...)}
	})
}

// walk gathers the code, values and files that expressions draw on. It stops at
// other resources, since the plan shows what becomes of those.
func (d *identifier) walk(sources *[]string) *trace {
	walk := d.newTrace()
	walk.onExpression = func(f *frame, file string, expr hclsyntax.Expression) {
		*sources = append(*sources, syntax.Tokens(f.text(file, expr.Range())))
		*sources = append(*sources, d.fileIDs(d.namedIn(f, file, expr.Range()))...)
	}
	walk.onReference = func(f *frame, reference hcl.Traversal) bool {
		names := syntax.ReferenceNames(reference)
		if names[0] == "var" && f.parent == nil {
			*sources = append(*sources, string(deepest(d.variables, names[1:]).AppendJSON(nil)))
			return false
		}
		*sources = append(*sources, d.outside(f.useIn(reference))...)
		return slices.Contains([]string{"var", "local", "each", "module", "data"}, names[0])
	}
	return walk
}

func (d *identifier) fileIDs(named *inputs) (ids []string) {
	starts := slices.Sorted(maps.Keys(named.paths))
	for _, prefix := range named.prefixes {
		starts = append(starts, path.Dir(prefix+nameMark))
	}
	for _, glob := range named.globs {
		start, _ := doublestar.SplitPattern(glob)
		starts = append(starts, start)
	}
	for _, start := range starts {
		if file, found := d.code.Tree.Lookup(start); found {
			ids = append(ids, file.ID)
		}
		for _, file := range d.code.Tree.Under(start) {
			if !isCode(file.Path) && named.covers(file.Path) {
				ids = append(ids, file.ID)
			}
		}
	}
	return ids
}

// deepest follows a path as far as it leads.
func deepest(v *value.Value, path []string) *value.Value {
	for i, key := range path {
		if v.Get(key) == nil && i > 0 {
			break
		}
		v = v.Get(key)
	}
	return v
}

// expressionsAt visits the expressions of a block that lie on a path or below it, each with the rest of the path.
func expressionsAt(body *hclsyntax.Body, path []string, visit func(hclsyntax.Expression, []string)) {
	for len(path) > 0 && isIndex(path[0]) { // the order of blocks in a plan need not be that in the code
		path = path[1:]
	}
	wanted := func(name string) bool { return len(path) == 0 || path[0] == name }
	rest := path[min(1, len(path)):]
	for _, name := range slices.Sorted(maps.Keys(body.Attributes)) {
		if wanted(name) {
			visit(body.Attributes[name].Expr, rest)
		}
	}
	for _, block := range body.Blocks {
		if block.Type != "dynamic" && wanted(block.Type) {
			expressionsAt(block.Body, rest, visit)
		} else if block.Type == "dynamic" && wanted(strings.Join(block.Labels, "")) {
			found, content := false, append([]string{"content"}, rest...)
			expressionsAt(block.Body, content, func(expr hclsyntax.Expression, path []string) {
				found = true
				visit(expr, path)
			})
			if each := block.Body.Attributes["for_each"]; found && each != nil {
				visit(each.Expr, nil)
			}
		}
	}
}

func isIndex(key string) bool {
	_, err := strconv.Atoi(key)
	return err == nil
}
