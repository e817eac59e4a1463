package source

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/terraform/syntax"
	"fleetdiff/internal/git"
)

// inputs are the paths that planning a root may read, whether they exist or not.
type inputs struct {
	rootDir    string
	moduleDirs map[string]bool
	// paths are files, or folders with all that is in them.
	paths    map[string]bool
	prefixes []string
	globs    []string
	// sections are the lines of files that list the versions of many tools.
	sections []engine.Input
	// doubt, if set, is a file with a path that cannot be worked out, so that any other file may be read too.
	doubt string
	// unitDir is the folder of a Terragrunt unit. unseen, if set, says why it may read more than its code shows.
	unitDir, unseen string
}

func newInputs(rootDir string) *inputs {
	return &inputs{rootDir: rootDir, moduleDirs: map[string]bool{}, paths: map[string]bool{}}
}

// inputsOf works out what a root reads in this tree.
func (c *Codebase) inputsOf(r *Root) (*inputs, error) {
	in := newInputs(r.WorkDir())
	in.moduleDirs[in.rootDir] = true
	for _, dir := range foldersUp(r.Dir) {
		for _, file := range versionFiles {
			if name := path.Join(dir, file.name); file.tool == "" {
				in.paths[name] = true
			} else {
				in.sections = append(in.sections, engine.Input{Kind: engine.Section, Path: name, Key: file.tool})
			}
		}
	}
	usual := []string{lockFile, "terraform.tfstate", "terraform.tfstate.d"}
	for _, name := range slices.Concat(usual, r.VarFiles, r.BackendFiles) {
		in.paths[path.Join(in.rootDir, name)] = true
	}
	for _, setting := range r.BackendConfig {
		_, text, _ := strings.Cut(setting, "=")
		in.add(r.Dir, read{path: text})
	}
	valueFiles, err := c.valueFiles(r, r.BackendFiles...)
	if err != nil {
		return nil, err
	}
	finder := newReadFinder(&module{})
	for _, file := range valueFiles {
		_ = hclsyntax.Walk(file.Body, finder) // the finder reports nothing
	}
	for _, found := range finder.found {
		in.add(in.rootDir, read{path: found.path})
	}
	for _, m := range c.reach(r.module) {
		for _, dir := range m.calls {
			in.moduleDirs[dir], in.moduleDirs[c.realDir(dir)] = true, true
		}
		for _, found := range m.reads() {
			// A unit's programs start in a copy of its source, from where little else is in reach.
			if found.kind == runsProgram && r.Unit != nil {
				in.unseen = cmp.Or(in.unseen, programIn(found.file))
				in.globs = append(in.globs, path.Join(m.dir, "**"), path.Join(in.rootDir, "**"))
				continue
			}
			in.add(m.dir, found)
			if found.kind != readTemplate {
				continue
			}
			if err := c.checkTemplates(in, m, found); err != nil {
				return nil, err
			}
		}
	}
	if r.Unit != nil {
		in.addUnit(r.Unit)
	}
	if r.declared != nil {
		in.doubt, in.unseen = "", ""
	}
	for _, glob := range r.declared {
		in.globs = append(in.globs, glob, path.Join(glob, "**"))
	}
	return in, nil
}

// valueFiles returns the root's variable files and the named others, parsed.
func (c *Codebase) valueFiles(r *Root, others ...string) ([]syntax.File, error) {
	files := c.filesIn(r.WorkDir())
	if r.Unit != nil && r.Unit.Folder != r.WorkDir() {
		files = append(files, c.filesIn(r.Unit.Folder)...)
	}
	files = slices.DeleteFunc(files, func(file git.File) bool { return !syntax.IsAutoVarFile(file.Path) })
	// In the order that the programs load them: terraform.tfvars, the automatic files, the named ones.
	slices.SortStableFunc(files, func(a, b git.File) int {
		return strings.Count(path.Base(a.Path), ".auto.") - strings.Count(path.Base(b.Path), ".auto.")
	})
	for _, name := range slices.Concat(r.VarFiles, others) {
		if file, found := c.Tree.Lookup(path.Join(r.Dir, name)); found {
			files = append(files, file)
		}
	}
	return c.loader.parser.Parse(c.Tree, files)
}

func (in *inputs) add(moduleDir string, found read) {
	name := found.path
	if strings.Contains(name, moduleMark) {
		relative, _ := filepath.Rel(in.rootDir, moduleDir) // both are relative to the repository
		name = strings.ReplaceAll(name, moduleMark, relative)
	}
	if name == "" || path.IsAbs(name) {
		return
	}
	open := strings.IndexAny(name, nameMark+anyMark)
	switch {
	case open < 0 && found.kind == readGlob:
		in.globs = append(in.globs, path.Join(in.rootDir, name))
	case open < 0:
		in.paths[path.Join(in.rootDir, name)] = true
	default:
		known := name[:open]
		if wild := strings.IndexAny(known, "*?[{"); wild >= 0 && found.kind == readGlob {
			known = known[:wild]
		}
		if known != "" || name[0] == nameMark[0] {
			in.prefixes = append(in.prefixes, strings.TrimSuffix(path.Join(in.rootDir, known+nameMark), nameMark))
		}
		rest := name[open:]
		if found.kind != mentioned && (strings.Contains(rest, anyMark) || strings.Contains(rest, "..")) {
			in.suspect(found.file)
		}
	}
}

// suspect keeps the same doubt whatever order the modules are visited in.
func (in *inputs) suspect(file string) {
	if in.doubt == "" || file < in.doubt {
		in.doubt = file
	}
}

// checkTemplates doubts a root whose templates read files, since their paths come from arguments.
func (c *Codebase) checkTemplates(in *inputs, m *module, found read) error {
	named := newInputs(in.rootDir)
	named.add(m.dir, found)
	var templates []git.File
	for name := range named.paths {
		if file, ok := c.Tree.Lookup(name); ok {
			templates = append(templates, file)
		}
	}
	for _, prefix := range named.prefixes {
		for _, file := range c.Tree.Under(path.Dir(prefix + nameMark)) {
			mayBeRead := strings.HasPrefix(file.Path, prefix) && !syntax.IsConfigFile(file.Path)
			if mayBeRead && file.Readable() && in.doubt == "" {
				templates = append(templates, file)
			}
		}
	}
	for _, file := range templates {
		reads, known := c.loader.templateReads.Load(file.ID)
		if !known {
			text, err := c.Tree.ReadFile(file.Path)
			if err != nil {
				return err
			}
			reads = syntax.TemplateReadsFiles(string(text))
			c.loader.templateReads.Store(file.ID, reads)
		}
		if reads == true {
			in.suspect(found.file)
		}
	}
	return nil
}

// covers reports whether a path is known to be among the inputs.
func (in *inputs) covers(name string) bool {
	dir := path.Dir(name)
	if in.moduleDirs[dir] && syntax.IsConfigFile(name) || dir == in.rootDir && syntax.IsAutoVarFile(name) {
		return true
	}
	for above := name; above != "."; above = path.Dir(above) {
		if in.paths[above] {
			return true
		}
	}
	return in.paths["."] ||
		slices.ContainsFunc(in.prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) ||
		slices.ContainsFunc(in.globs, func(glob string) bool {
			matches, err := doublestar.Match(glob, name)
			return matches || err != nil
		})
}
