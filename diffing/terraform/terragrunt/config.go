package terragrunt

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"fleetdiff/diffing/terraform/syntax"
)

// A reading is the evaluation of one unit or stack, through all the files that it takes.
type reading struct {
	*Unit
	site *Site
	// values are what a stack gives it.
	values cty.Value
	// source is that of the Terraform code, once a file has set it.
	source *cty.Value
	// input is the one whose expression is being evaluated, if any.
	input string
	// read holds the results of read_terragrunt_config, and included the files that were included.
	read        map[string]cty.Value
	included    []string
	wantsValues bool
	work, depth int
}

// A file is one configuration file within a reading.
type file struct {
	*reading
	path string
	// dir is the folder that the file is evaluated for. That of an included file is its includer's.
	dir        string
	isIncluded bool
	// merged is set if the file's settings become the unit's, and shared if another file can see its values.
	merged, shared bool
	includes       map[string]string
	exposed        map[string]cty.Value
	// locals holds a local's value once it is asked for.
	declared hclsyntax.Attributes
	locals   map[string]cty.Value
}

// open parses the file, and returns nil if it is not there.
func (f *file) open() *hclsyntax.Body {
	stored, _ := f.note(f.path)
	entry, found := f.site.Tree.Lookup(stored)
	if !found {
		return nil
	}
	body, whole := f.site.Parse(entry)
	if !whole {
		f.suspect(f.path)
	}
	f.declared, f.locals = hclsyntax.Attributes{}, map[string]cty.Value{}
	f.includes, f.exposed = map[string]string{}, map[string]cty.Value{}
	for _, block := range blocks(body, "locals") {
		maps.Copy(f.declared, block.Body.Attributes)
	}
	return body
}

func blocks(body *hclsyntax.Body, kinds ...string) hclsyntax.Blocks {
	return slices.DeleteFunc(slices.Clone(body.Blocks), func(block *hclsyntax.Block) bool {
		return !slices.Contains(kinds, block.Type)
	})
}

// readAll evaluates the file, and returns it as other files see it.
func (f *file) readAll() cty.Value {
	body := f.open()
	if body == nil {
		return unknown
	}
	if !f.isIncluded { // Terragrunt allows one level
		f.readIncludes(body)
	}
	config := map[string]cty.Value{"locals": f.allLocals(), "dependency": unknown}
	for _, name := range slices.Sorted(maps.Keys(body.Attributes)) {
		if expr := body.Attributes[name].Expr; name == "inputs" {
			config[name] = f.readInputs(expr)
		} else {
			config[name] = f.evaluate(expr, nil)
		}
	}
	for _, block := range body.Blocks {
		if block.Type != "locals" && block.Type != "include" {
			config[block.Type] = unknown
			f.readBlock(block)
		}
	}
	if len(f.includes) > 0 { // they would be merged in
		config["inputs"] = unknown
	}
	if program, known := text(config["terraform_binary"]); known && f.merged {
		f.Program = path.Base(program)
	}
	if versions, known := text(config["terraform_version_constraint"]); known && f.merged {
		f.Versions = versions
	}
	return cty.ObjectVal(config)
}

func (f *file) readIncludes(body *hclsyntax.Body) {
	for _, block := range blocks(body, "include") {
		label, settings := strings.Join(block.Labels, ""), f.attributes(block.Body)
		written, known := text(settings["path"])
		if !known {
			f.suspect(f.path)
			continue
		}
		strategy, _ := text(settings["merge_strategy"])
		exposed, _ := text(settings["expose"])
		parent := &file{reading: f.reading, path: resolve(f.dir, written), dir: f.dir, isIncluded: true,
			merged: f.merged && strategy != "no_merge", shared: f.shared || exposed == "true"}
		f.includes[label], f.exposed[label] = parent.path, parent.readAll()
		stored, _ := f.site.stored(parent.path)
		f.included = append(f.included, stored)
	}
}

func (f *file) readConfig(name string, fallback []cty.Value) cty.Value {
	if f.site.isFolder(name) {
		name = f.site.unitFile(name)
	}
	stored, inside := f.note(name)
	switch {
	case !inside && name != absent || path.Base(name) == valuesFile:
		return unknown
	case !f.site.Tree.Has(stored) && len(fallback) > 0:
		return fallback[0]
	}
	if _, done := f.read[name]; !done {
		f.read[name] = unknown // what a cycle gets
		f.read[name] = (&file{reading: f.reading, path: name, dir: path.Dir(name), shared: true}).readAll()
	}
	return f.read[name]
}

// attributes evaluates all of a block, and returns what it sets directly.
func (f *file) attributes(body *hclsyntax.Body) map[string]cty.Value {
	values := map[string]cty.Value{}
	for _, name := range slices.Sorted(maps.Keys(body.Attributes)) {
		values[name] = f.evaluate(body.Attributes[name].Expr, nil)
	}
	for _, block := range body.Blocks {
		f.attributes(block.Body)
	}
	return values
}

// localCall matches Terraform code that calls a local module.
var localCall = regexp.MustCompile(`\bsource\s*=\s*"\.{0,2}/`)

func (f *file) readBlock(block *hclsyntax.Block) {
	settings := f.attributes(block.Body)
	switch block.Type {
	case "terraform":
		if source, set := settings["source"]; set && f.merged {
			f.source = &source
		}
		for _, arguments := range blocks(block.Body, "extra_arguments") {
			f.readArguments(f.attributes(arguments.Body))
		}
		for _, hook := range blocks(block.Body, "before_hook", "after_hook") {
			f.readHook(hook)
		}
	case "remote_state":
		f.mention(settings["config"])
	case "generate":
		code, _ := text(settings["contents"])
		code += spelledOut(block.Body)
		if syntax.CallsFileFunction(code) || localCall.MatchString(code) {
			f.suspect(f.path)
		}
	case "dependency":
		f.readDependency(strings.Join(block.Labels, "."), settings)
	}
}

// spelledOut joins the text in a block's strings, which is there even if their values are unknown.
func spelledOut(body *hclsyntax.Body) string {
	var pieces []string
	_ = hclsyntax.VisitAll(body, func(node hclsyntax.Node) hcl.Diagnostics {
		if literal, ok := node.(*hclsyntax.LiteralValueExpr); ok {
			pieces = append(pieces, Strings(literal.Val)...)
		}
		return nil
	})
	return strings.Join(pieces, "\n")
}

func (f *file) readArguments(settings map[string]cty.Value) {
	f.mention(cty.ObjectVal(settings))
	f.HasArguments = true
	if !settings["required_var_files"].IsWhollyKnown() || !settings["optional_var_files"].IsWhollyKnown() {
		f.suspect(f.path)
	}
}

// readInputs evaluates each input by itself where the code allows, to learn which outputs it is made from.
func (f *file) readInputs(expr hclsyntax.Expression) cty.Value {
	switch expr := expr.(type) {
	case *hclsyntax.ObjectConsExpr:
		parts := []cty.Value{cty.EmptyObjectVal}
		for _, item := range expr.Items {
			outer := f.input
			f.input, _ = text(f.evaluate(item.KeyExpr, nil))
			one := f.evaluate(&hclsyntax.ObjectConsExpr{Items: []hclsyntax.ObjectConsItem{item}}, nil)
			if f.keepInputs(one); f.merged {
				place := item.ValueExpr.Range()
				place.Filename, _ = f.site.stored(f.path)
				f.Places[f.input] = place
			}
			f.input, parts = outer, append(parts, one)
		}
		return callLibrary("merge", parts)
	case *hclsyntax.FunctionCallExpr:
		if expr.Name == "merge" && !expr.ExpandFinal {
			parts := make([]cty.Value, len(expr.Args))
			for i, part := range expr.Args {
				parts[i] = f.readInputs(part)
			}
			return callLibrary("merge", parts)
		}
	}
	result := f.evaluate(expr, nil)
	f.keepInputs(result)
	return result
}

// keepInputs lays some inputs over those so far. An unknown set of them may replace any.
func (f *file) keepInputs(inputs cty.Value) {
	if !f.merged {
		return
	}
	f.mention(inputs)
	if !inputs.IsKnown() {
		clear(f.Inputs)
	}
	maps.Copy(f.Inputs, members(inputs))
}
