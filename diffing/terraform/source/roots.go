package source

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"fleetdiff/diffing/terraform/backend"
	"fleetdiff/diffing/terraform/syntax"
	"fleetdiff/diffing/terraform/terragrunt"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
)

const lockFile = ".terraform.lock.hcl"

// A Root is one target: a root module with one workspace and set of variables.
type Root struct {
	// Workspace is empty for the default one.
	Name, Dir, Workspace string
	// VarFiles and BackendFiles are relative to Dir. BackendConfig holds KEY=VALUE.
	VarFiles, BackendFiles, BackendConfig []string
	// Unit is set if Terragrunt plans it.
	Unit *terragrunt.Unit

	code *Codebase
	// module is nil if the repository does not have its code.
	module *module
	inputs func() (*inputs, error)
	// declared holds the globs of the inputs that the settings give, relative to the repository, or is nil.
	declared []string
}

// WorkDir returns the folder that the program starts in, or a copy of which it does.
func (r *Root) WorkDir() string {
	if r.Unit == nil {
		return r.Dir
	}
	return cmp.Or(r.Unit.Module, r.Unit.Folder, r.Dir)
}

// Stored returns where the repository keeps a file, which may be one that a stack has copied to the root.
func (r *Root) Stored(name string) string {
	if r.Unit != nil && r.Unit.Folder != "" && r.Unit.Folder != r.Dir && git.Within(r.Dir, name) {
		return path.Join(r.Unit.Folder, name[len(r.Dir):])
	}
	return name
}

// Size counts the blocks and locals of the root's modules.
func (r *Root) Size() (size int) {
	for _, m := range r.code.reach(r.module) {
		size += len(m.declared)
	}
	return size
}

// findRoots lists the roots of a tree by name: those that the settings list, and any other that it has.
func (c *Codebase) findRoots() map[string]*Root {
	roots, settings := map[string]*Root{}, c.loader.Settings
	dirs, known, called := c.likelyRoots(), c.trusted.likelyRoots(), c.calledModules()
	for dir := range known {
		// Whatever a change does to a root's code, only deleting it or calling it as a module ends the root.
		if c.modules[dir] != nil && !called[dir] {
			dirs[dir] = true
		}
	}
	for dir := range dirs {
		roots[dir] = &Root{Name: dir, Dir: dir}
	}
	for dir, unit := range c.Units {
		roots[dir] = &Root{Name: dir, Dir: dir, Unit: unit}
	}
	listed := map[string]*Root{}
	for _, entry := range slices.DeleteFunc(slices.Clone(settings.Roots), onlyDeclares) {
		for _, r := range listedRoots(entry, c) {
			delete(roots, r.Dir)
			// The first entry for a target counts, so a special root can precede a glob.
			listed[r.Name] = cmp.Or(listed[r.Name], r)
		}
	}
	maps.Copy(roots, listed)
	maps.DeleteFunc(roots, func(_ string, r *Root) bool { return excluded(settings, r.Dir) })
	granted := backend.Env(c.loader.Grants.Environment()).Get("TF_WORKSPACE")
	for _, r := range roots {
		r.Workspace = cmp.Or(r.Workspace, granted)
		r.code, r.inputs = c, sync.OnceValues(func() (*inputs, error) { return c.inputsOf(r) })
		if r.module = c.modules[r.Dir]; r.Unit != nil {
			r.module = c.unitModule(r.Unit)
		}
		for _, entry := range settings.Roots {
			if onlyDeclares(entry) && lists(entry, r.Dir) {
				r.declare(entry.Inputs)
			}
		}
	}
	return roots
}

func excluded(settings config.Terraform, name string) bool {
	return slices.ContainsFunc(settings.Exclude, func(glob string) bool {
		return doublestar.MatchUnvalidated(path.Join(glob, "**"), name)
	})
}

func (c *Codebase) calledModules() map[string]bool {
	called := map[string]bool{}
	for _, m := range c.modules {
		for _, dir := range m.calls {
			if dir = c.realDir(dir); dir != m.dir {
				called[dir] = true
			}
		}
	}
	maps.Copy(called, c.unitSources())
	return called
}

// unitSources returns the folders that Terragrunt copies code from. Such code has a backend, and yet no state.
func (c *Codebase) unitSources() map[string]bool {
	sources := map[string]bool{}
	for _, unit := range c.Units {
		for _, dir := range []string{unit.Module, unit.Folder} {
			if dir != "" && dir != unit.Dir {
				sources[c.realDir(dir)] = true
			}
		}
	}
	return sources
}

func (c *Codebase) likelyRoots() map[string]bool {
	roots := map[string]bool{}
	called, copied := c.calledModules(), c.unitSources()
	for dir, m := range c.modules {
		isSpare := hasFolder(dir, "modules", "_modules", "examples", "test", "tests", "testdata", "fixtures", "vendor")
		// Another repository's modules and examples are not this one's roots.
		isMounted := c.Tree.IsMounted(dir)
		switch {
		case isMounted && isSpare:
		case m.hasBackend && !copied[dir] || c.Tree.Has(path.Join(dir, "terraform.tfstate")):
			roots[dir] = true
		case called[dir] || isSpare:
		case m.hasProvider || !m.needsVariables && !isMounted || slices.ContainsFunc(c.filesIn(dir), marksRoot):
			roots[dir] = true
		}
	}
	return roots
}

func marksRoot(file git.File) bool {
	return syntax.IsAutoVarFile(file.Path) || path.Base(file.Path) == lockFile
}
