package source

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"fleetdiff/diffing/terraform/syntax"
	"fleetdiff/diffing/terraform/terragrunt"
	"fleetdiff/internal/git"
)

// findUnits returns the Terragrunt units of a tree.
func (c *Codebase) findUnits() map[string]*terragrunt.Unit {
	site := &terragrunt.Site{
		Tree:    c.Tree,
		HasCode: func(dir string) bool { return c.modules[dir] != nil },
		IsSet: func(name string) bool {
			return slices.Contains(c.loader.Grants.Env, name) ||
				slices.Contains([]string{"HOME", "PATH", "LANG", "PWD"}, name) ||
				strings.HasPrefix(name, "TF_") || strings.HasPrefix(name, "TG_")
		},
		Parse: func(file git.File) (*hclsyntax.Body, bool) {
			parsed, err := c.loader.parser.Parse(c.Tree, []git.File{file})
			if err != nil {
				return &hclsyntax.Body{}, false
			}
			return parsed[0].Body, !parsed[0].Partial
		},
	}
	return site.Units()
}

// unitModule returns the root module as Terragrunt makes it: the unit's own files laid over its source's.
func (c *Codebase) unitModule(unit *terragrunt.Unit) *module {
	own, source := c.modules[unit.Folder], c.modules[c.realDir(unit.Module)]
	if unit.Module == "" || own == source {
		return own
	}
	if own == nil || source == nil {
		return cmp.Or(source, own)
	}
	files := map[string]syntax.File{}
	for _, file := range slices.Concat(source.files, own.files) {
		files[path.Base(file.Path)] = file
	}
	merged := newModule(source.dir)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		merged.add(files[name])
	}
	return merged
}

// addUnit adds what Terragrunt reads to what the unit's Terraform code does.
func (in *inputs) addUnit(unit *terragrunt.Unit) {
	for _, name := range unit.Mentions {
		in.add(in.rootDir, read{path: name})
	}
	// What the code looks for in its working folder may have been copied there from the unit's.
	for _, name := range slices.Collect(maps.Keys(in.paths)) {
		if rest, inside := strings.CutPrefix(name, in.rootDir+"/"); inside && unit.Folder != "" {
			in.paths[path.Join(unit.Folder, rest)] = true
		}
	}
	for _, name := range unit.Paths {
		in.paths[name] = true
	}
	in.globs, in.unitDir = append(in.globs, unit.Globs...), unit.Folder
	if unit.Doubt != "" {
		in.suspect(unit.Doubt)
	}
	switch {
	case unit.Fetched:
		in.unseen = "its own files come from another repository"
	case unit.Runs != "":
		in.unseen = programIn(unit.Runs)
	}
}

func programIn(file string) string {
	return "`" + file + "` runs a program whose `inputs` the settings do not declare"
}

// copiedFrom reports whether a file counts as part of the unit in dir: it is no document, and no other unit's.
func (c *Codebase) copiedFrom(dir, name string) bool {
	if dir == "" || !git.Within(dir, name) || path.Ext(name) == ".md" {
		return false
	}
	for inner := path.Dir(name); inner != dir && inner != "."; inner = path.Dir(inner) {
		if c.Units[inner] != nil {
			return false
		}
	}
	return true
}

// withDependencies returns the root's unit, if it has one, and those that it depends on at any depth.
func (r *Root) withDependencies() []*terragrunt.Unit {
	if r.Unit == nil {
		return nil
	}
	units, seen := []*terragrunt.Unit{r.Unit}, map[string]bool{}
	for i := 0; i < len(units); i++ {
		for _, dependency := range units[i].Dependencies {
			if seen[dependency.Dir] {
				continue
			}
			seen[dependency.Dir] = true
			for dir, unit := range r.code.Units {
				if dir == dependency.Dir || unit.Stack != "" && git.Within(dependency.Dir, dir) {
					units = append(units, unit)
				}
			}
		}
	}
	return units
}

// Stacks returns the folders of the stacks that must be generated before a unit and its dependencies can be read.
func (r *Root) Stacks() []string {
	stacks := map[string]bool{}
	for _, unit := range r.withDependencies() {
		stacks[unit.Stack] = true
	}
	delete(stacks, "")
	return slices.Sorted(maps.Keys(stacks))
}

// Refs returns what a unit and its dependencies clone from this repository.
func (r *Root) Refs() (refs []terragrunt.Ref) {
	for _, unit := range r.withDependencies() {
		for _, ref := range unit.Refs {
			if !slices.Contains(refs, ref) {
				refs = append(refs, ref)
			}
		}
	}
	return refs
}
