package source

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"fleetdiff/diffing/terraform/syntax"
	"fleetdiff/diffing/terraform/terragrunt"
)

const remoteStatePrefix = "data.terraform_remote_state."

// A StateReader is a terraform_remote_state data source, however many times its module is called.
type StateReader struct {
	module *module
	// name is that by which expressions refer to it.
	name string
}

// attribute returns what the block sets, or an override file in its place.
func (s StateReader) attribute(name string) (hclsyntax.Expression, string) {
	d, expr := lastAttribute(s.module.declared[s.name], name)
	if expr == nil {
		return nil, ""
	}
	return expr, string(s.module.text(d.file, expr.Range()))
}

// Dir returns the folder of the data source's module.
func (s StateReader) Dir() string { return s.module.dir }

// A StateRead is what a data source may read for one root.
type StateRead struct {
	Reader StateReader
	// States are patterns of addresses, and Outputs the names that are taken from those, or none for all.
	States, Outputs []string
}

// StateReads returns one for each data source of the root that reads another's state.
func (t *Tracer) StateReads() (reads []StateRead) {
	index := map[StateReader]int{}
	for f := range t.frames() {
		for _, name := range f.stateReaders() {
			reader := StateReader{module: f.module, name: name}
			if _, again := index[reader]; !again {
				index[reader] = len(reads)
				reads = append(reads, StateRead{Reader: reader, Outputs: f.outputsRead(name)})
			}
			read := &reads[index[reader]]
			backends, _ := reader.attribute("backend")
			for _, backend := range t.paths(f).evaluate(backends, nil) {
				read.States = append(read.States, t.statePatterns(f, reader, backend)...)
			}
			read.States = slices.Compact(slices.Sorted(slices.Values(read.States)))
		}
	}
	return reads
}

func (m *module) findStateReaders() (names []string) {
	for name := range m.declared {
		if strings.HasPrefix(name, remoteStatePrefix) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// outputsRead returns the outputs that a module takes from a data source, or none if it may take any.
func (m *module) outputsRead(reader string) (outputs []string) {
	all := false
	for _, file := range m.files {
		all = all || file.Partial
		_ = hclsyntax.VisitAll(file.Body, func(node hclsyntax.Node) hcl.Diagnostics {
			if reference, ok := node.(*hclsyntax.ScopeTraversalExpr); ok {
				if name, output := stateOutput(reference.Traversal); name == reader {
					outputs, all = append(outputs, output), all || output == ""
				}
			}
			return nil
		})
	}
	if all {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(outputs)))
}

// stateOutput splits a reference into the data source that it begins with, and the one output that it takes, if so.
func stateOutput(reference hcl.Traversal) (reader, output string) {
	const nameLength = 3
	names := syntax.ReferenceNames(reference)
	if len(names) < nameLength {
		return "", ""
	}
	reader, rest := strings.Join(names[:nameLength], "."), reference[nameLength:]
	if len(names) == nameLength && len(rest) > 0 { // an instance's key
		rest = rest[1:]
	}
	if len(rest) > 1 && syntax.StepName(rest[0]) == "outputs" {
		output = syntax.StepName(rest[1])
	}
	return reader, output
}

// statePatterns returns the addresses that a data source may read. They hold anyMark for what the code does not tell.
func (t *Tracer) statePatterns(f *frame, reader StateReader, backend string) (patterns []string) {
	if strings.ContainsAny(backend, nameMark+anyMark) {
		return unknownPath
	}
	paths, workspaces := t.paths(f), []string{DefaultWorkspace}
	each := paths.instances(f.declared[reader.name][0].block, nil)
	if expr, _ := reader.attribute("workspace"); expr != nil {
		workspaces = paths.evaluate(expr, each)
	}
	if strings.ContainsAny(strings.Join(workspaces, ""), nameMark+anyMark) {
		workspaces = append(slices.Clip(workspaces), DefaultWorkspace)
	}
	config, _ := reader.attribute("config")
	for _, workspace := range workspaces {
		layout := layoutOf(backend, workspace)
		between := layoutField.Split(layout, -1)
		parts := [][]string{{between[0]}}
		for i, field := range layoutField.FindAllStringSubmatch(layout, -1) {
			setting := []string{workspace}
			if field[1] != "workspace" {
				setting = paths.member(config, each, field[1], field[2])
			}
			parts = append(parts, setting, []string{between[i+1]})
		}
		patterns = append(patterns, concatenate(parts...)...)
	}
	moduleDir, _ := filepath.Rel(t.root.WorkDir(), f.dir) // both are relative to the repository
	for i, pattern := range patterns {
		pattern = strings.NewReplacer(moduleMark, moduleDir, nameMark, anyMark).Replace(pattern)
		if last := strings.LastIndex(pattern, anyMark); last >= 0 && backend == "local" {
			pattern = anyMark + strings.TrimLeft(path.Clean("/"+pattern[last+1:]), "/")
		} else if !path.IsAbs(pattern) && last < 0 {
			pattern = path.Join(terragrunt.Top, t.root.WorkDir(), pattern)
		}
		patterns[i] = path.Clean(pattern)
	}
	return patterns
}

// wildcard takes the slashes beside it along, since it may stand for nothing.
var wildcard = regexp.MustCompile("/*" + anyMark + "/*")

func MatchesState(pattern, address string) bool {
	pieces := wildcard.Split(pattern, -1)
	for i, piece := range pieces {
		pieces[i] = regexp.QuoteMeta(piece)
	}
	matches, _ := regexp.MatchString("^"+strings.Join(pieces, ".*")+"$", address)
	return matches && address != ""
}

// Override returns code that has the data source read the file which files gives for its address, and
// leaves it as it is if there is none. The program itself works out the address, instance by instance.
func (s StateReader) Override(files map[string]string) string {
	_, backend := s.attribute("backend")
	_, config := s.attribute("config")
	_, workspace := s.attribute("workspace")
	backend, config = "("+backend+"\n)", "("+cmp.Or(config, "{}")+"\n)"
	workspace = fmt.Sprintf("coalesce(%s\n, %q)", cmp.Or(workspace, "null"), DefaultWorkspace)
	fill := func(layout string) string {
		return layoutField.ReplaceAllStringFunc(layout, func(field string) string {
			match := layoutField.FindStringSubmatch(field)
			if match[1] == "workspace" {
				return "${" + workspace + "}"
			}
			return fmt.Sprintf("${try(coalesce(%s.%s), %q)}", config, match[1], match[2])
		})
	}
	table := map[string]cty.Value{}
	for state, file := range files {
		table[state] = cty.ObjectVal(map[string]cty.Value{
			"backend": cty.StringVal("local"), "workspace": cty.StringVal(DefaultWorkspace),
			"config": cty.ObjectVal(map[string]cty.Value{"path": cty.StringVal(file)}),
		})
	}
	addresses := ""
	for _, name := range slices.Sorted(maps.Keys(stateLayouts)) {
		addresses += fmt.Sprintf(`%s = (%s == %q ? "%s" : "%s"),`,
			name, workspace, DefaultWorkspace, fill(layoutOf(name, DefaultWorkspace)), fill(layoutOf(name, "")))
	}
	written := hclwrite.TokensForValue(cty.ObjectVal(table)).Bytes()
	found := fmt.Sprintf("%s[abspath({%s}[%s])]", written, addresses, backend)
	return fmt.Sprintf(`data "terraform_remote_state" %q {
  backend   = try(%[2]s.backend, %[3]s)
  config    = try(%[2]s.config, %[4]s)
  workspace = try(%[2]s.workspace, %[5]s)
}
`, strings.TrimPrefix(s.name, remoteStatePrefix), found, backend, config, workspace)
}
