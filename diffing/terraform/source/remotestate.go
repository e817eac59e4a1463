package source

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"fleetdiff/diffing/terraform/backend"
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
			for _, kind := range t.paths(f).evaluate(backends, nil) {
				read.States = append(read.States, t.statePatterns(f, reader, kind)...)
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

// statePatterns returns the addresses that a data source may read from one kind of backend.
func (t *Tracer) statePatterns(f *frame, reader StateReader, kind string) (patterns []string) {
	if strings.ContainsAny(kind, nameMark+anyMark) {
		return unknownPath
	}
	paths, workspaces := t.paths(f), []string{backend.DefaultWorkspace}
	each := paths.instances(f.declared[reader.name][0].block, nil)
	if expr, _ := reader.attribute("workspace"); expr != nil {
		workspaces = paths.evaluate(expr, each)
	}
	if strings.ContainsAny(strings.Join(workspaces, ""), nameMark+anyMark) {
		workspaces = append(slices.Clip(workspaces), backend.DefaultWorkspace)
	}
	config, _ := reader.attribute("config")
	for _, workspace := range workspaces {
		var parts [][]string
		for _, part := range backend.Parts(kind, workspace, t.code.loader.Grants.Environment()) {
			texts := []string{part.Text}
			if part.Keys != nil {
				texts = paths.member(config, each, part.Keys, part.Text)
			}
			parts = append(parts, texts)
		}
		patterns = append(patterns, concatenate(parts...)...)
	}
	moduleDir, _ := filepath.Rel(t.root.WorkDir(), f.dir) // both are relative to the repository
	for i, pattern := range patterns {
		pattern = strings.NewReplacer(moduleMark, moduleDir, nameMark, anyMark).Replace(pattern)
		patterns[i] = backend.Clean(kind, pattern, path.Join(terragrunt.Top, t.root.WorkDir()))
	}
	return patterns
}

// Code returns the data source as it is written.
func (s StateReader) Code() backend.Reader {
	code := backend.Reader{Name: strings.TrimPrefix(s.name, remoteStatePrefix)}
	_, code.Backend = s.attribute("backend")
	_, code.Config = s.attribute("config")
	_, code.Workspace = s.attribute("workspace")
	return code
}
