package source

import (
	"maps"
	"path"
	"slices"

	"fleetdiff/diffing/engine"
	changes "fleetdiff/diffing/inputs"
	"fleetdiff/diffing/terraform/syntax"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
)

// The kinds of input that a root has beside paths.
const (
	// moduleInput and variablesInput are the configuration files, and the automatic variable files, directly in Path.
	moduleInput    engine.Kind = "module"
	variablesInput engine.Kind = "variables"
	// prefixInput and globInput are the files whose paths the key begins, or matches.
	prefixInput engine.Kind = "prefix"
	globInput   engine.Kind = "glob"
	// anyInput is all files but documents.
	anyInput engine.Kind = "any"
	// rootInput is all that the root which the key names reads, and unitInput the folder of the unit at Path.
	rootInput engine.Kind = "root"
	unitInput engine.Kind = "unit"
	// fetchedInput is what a root gets by fetching the folder at Path from a server.
	fetchedInput engine.Kind = "fetched"
	// besideInput is the data directly in Path, and strayInput all data that no root is known to read.
	besideInput engine.Kind = "beside"
	strayInput  engine.Kind = "stray"
)

// Inputs returns all that planning the root may read.
func (r *Root) Inputs() ([]engine.Input, error) {
	in, err := r.inputs()
	if err != nil {
		return nil, err
	}
	list := []engine.Input{{Kind: variablesInput, Path: in.rootDir}}
	if in.unitDir != "" {
		list = append(list, engine.Input{Kind: unitInput, Path: in.unitDir})
	}
	for dir := range in.moduleDirs {
		// As a File, the folder is noticed if it is, or lies in, a submodule.
		list = append(list, engine.Input{Kind: moduleInput, Path: dir}, engine.Input{Kind: engine.File, Path: dir})
	}
	for name := range in.paths {
		list = append(list, engine.Input{Kind: engine.Folder, Path: name})
	}
	for _, prefix := range in.prefixes {
		list = append(list, engine.Input{Kind: prefixInput, Key: prefix})
	}
	for _, glob := range in.globs {
		list = append(list, engine.Input{Kind: globInput, Key: glob})
	}
	return slices.Concat(list, in.sections, in.guesses(r)), nil
}

// InputsElsewhere returns what a change must edit for the root to need a plan that was made elsewhere.
func (r *Root) InputsElsewhere() ([]engine.Input, error) {
	list := []engine.Input{{Kind: rootInput, Key: r.Name}, r.UnlistedVariables()}
	in, err := r.inputs()
	if err == nil && r.Unit != nil {
		list = append(list, in.guesses(r)...)
	}
	return list, err
}

// UnlistedVariables stands for the variable files that a job elsewhere may have planned the root with.
func (r *Root) UnlistedVariables() engine.Input {
	return engine.Input{Kind: globInput, Key: path.Join(r.Dir, "**/*.tfvars{,.json}"), Maybe: true}
}

// guesses stand for what a root may read in ways that its code does not show.
func (in *inputs) guesses(r *Root) (list []engine.Input) {
	switch {
	case in.doubt != "":
		why := "what `" + in.doubt + "` reads cannot be worked out"
		list = append(list, engine.Input{Kind: anyInput, Maybe: true, Why: why})
	case in.unseen != "":
		list = append(list, engine.Input{Kind: strayInput, Maybe: true, Why: in.unseen})
		for _, dir := range foldersUp(r.Dir) {
			list = append(list, engine.Input{Kind: besideInput, Path: dir, Maybe: true, Why: in.unseen})
		}
	}
	return list
}

// Read says what an input is in this tree.
func (c *Codebase) Read(in engine.Input) ([]engine.Part, error) {
	files, wanted := c.Tree.Under("."), isCode
	switch in.Kind {
	case engine.Section:
		return []engine.Part{{File: in.Path, Name: in.Key, ID: "=" + c.pinIn(in.Path, in.Key)}}, nil
	case moduleInput:
		files, wanted = c.filesIn(in.Path), syntax.IsConfigFile
	case variablesInput:
		files, wanted = c.filesIn(in.Path), syntax.IsAutoVarFile
	case prefixInput:
		wanted = (&inputs{prefixes: []string{in.Key}}).covers
	case globInput:
		wanted = (&inputs{globs: []string{in.Key}}).covers
	case anyInput:
		wanted = func(name string) bool { return path.Ext(name) != ".md" }
	case unitInput:
		files, wanted = c.Tree.Under(in.Path), func(name string) bool { return c.copiedFrom(in.Path, name) }
	case fetchedInput:
		wanted = c.fetchedWith(in.Path)
	case besideInput:
		files, wanted = c.filesIn(in.Path), c.mayMatter
	case strayInput:
		wanted = c.isStray
	case rootInput:
		r := c.Roots[in.Key]
		if r == nil {
			return nil, nil
		}
		all, err := r.inputs()
		if err != nil {
			return nil, err
		}
		wanted = func(name string) bool { return all.covers(name) || c.copiedFrom(all.unitDir, name) }
	}
	return engine.FileParts(files, func(file git.File) bool { return wanted(file.Path) }), nil
}

func isCode(name string) bool {
	return syntax.IsConfigFile(name) || variableFile.MatchString(name) || syntax.IsTerragruntCode(name)
}

func (c *Codebase) mayMatter(name string) bool {
	return !changes.IsInert(name, c.loader.Inert) && !slices.Contains(config.FileNames, name) &&
		path.Base(name) != toolVersions
}

// isStray goes by the target branch for the files that it has, so that both sides agree on those.
func (c *Codebase) isStray(name string) bool {
	if c.trusted.Tree.Has(name) {
		c = c.trusted
	}
	if syntax.IsConfigFile(name) || !c.mayMatter(name) || c.claimed().covers(name) {
		return false
	}
	return !slices.ContainsFunc(foldersUp(path.Dir(name)), func(dir string) bool {
		r := c.Roots[dir]
		return r != nil && dir != "."
	})
}

// allInputs joins what the roots are known to read.
func (c *Codebase) allInputs() *inputs {
	all := newInputs("")
	for _, r := range c.Roots {
		if in, err := r.inputs(); err == nil { // that root reports the error
			maps.Copy(all.paths, in.paths)
			all.prefixes, all.globs = append(all.prefixes, in.prefixes...), append(all.globs, in.globs...)
		}
	}
	all.prefixes = slices.Compact(slices.Sorted(slices.Values(all.prefixes)))
	all.globs = slices.Compact(slices.Sorted(slices.Values(all.globs)))
	return all
}
