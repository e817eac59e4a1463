package terraform

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
)

const (
	lockFile       = ".terraform.lock.hcl"
	terragruntFile = "terragrunt.hcl"
)

// A root is one target: a root module with one workspace and set of variables.
type root struct {
	name, dir, workspace string
	// varFiles and backendFiles are relative to dir.
	varFiles, backendFiles []string
	backendConfig          []string
	// terragrunt is set for a unit. It cannot be planned, and is listed so that it does not pass for unchanged.
	terragrunt bool
}

// findRoots lists the roots of a tree by name: those that the settings list, and any other that it has.
func findRoots(code, trusted *codebase, settings config.Terraform) map[string]*root {
	roots := map[string]*root{}
	dirs, known, called := code.likelyRoots(), trusted.likelyRoots(), code.calledModules()
	for dir := range known {
		// Whatever a change does to a root's code, only deleting it or calling it as a module ends the root.
		if code.modules[dir] != nil && !called[dir] {
			dirs[dir] = true
		}
	}
	for dir := range dirs {
		roots[dir] = &root{name: dir, dir: dir}
	}
	for _, file := range code.tree.Under("") {
		// Nor does it put a root out of reach by adding a terragrunt.hcl.
		dir := path.Dir(file.Path)
		if path.Base(file.Path) == terragruntFile &&
			(!known[dir] || !dirs[dir] || trusted.tree.Has(file.Path)) {
			roots[dir] = &root{name: dir, dir: dir, terragrunt: true}
		}
	}
	listed := map[string]*root{}
	for _, entry := range settings.Roots {
		for _, r := range listedRoots(entry, code) {
			delete(roots, r.dir)
			// The first entry for a target counts, so a special root can precede a glob.
			listed[r.name] = cmp.Or(listed[r.name], r)
		}
	}
	maps.Copy(roots, listed)
	maps.DeleteFunc(roots, func(_ string, r *root) bool { return excluded(settings, r.dir) })
	return roots
}

func excluded(settings config.Terraform, name string) bool {
	return slices.ContainsFunc(settings.Exclude, func(glob string) bool {
		return doublestar.MatchUnvalidated(path.Join(glob, "**"), name)
	})
}

func (c *codebase) calledModules() map[string]bool {
	called := map[string]bool{}
	for _, m := range c.modules {
		for _, dir := range m.calls {
			if dir = c.realDir(dir); dir != m.dir {
				called[dir] = true
			}
		}
	}
	return called
}

func (c *codebase) likelyRoots() map[string]bool {
	roots := map[string]bool{}
	called := c.calledModules()
	for dir, m := range c.modules {
		switch {
		case m.hasBackend || c.tree.Has(path.Join(dir, "terraform.tfstate")):
			roots[dir] = true
		case called[dir] ||
			hasFolder(dir, "modules", "_modules", "examples", "test", "tests", "testdata", "fixtures", "vendor"):
		case m.hasProvider || !m.needsVariables || slices.ContainsFunc(c.filesIn(dir), func(file git.File) bool {
			return isAutoVarFile(file.Path) || path.Base(file.Path) == lockFile
		}):
			roots[dir] = true
		}
	}
	return roots
}

func listedDirs(entry config.TerraformRoot, code *codebase) (dirs []string) {
	for dir := range code.modules {
		if glob := path.Clean(entry.Path); dir == glob || doublestar.MatchUnvalidated(glob, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func listedRoots(entry config.TerraformRoot, code *codebase) (roots []*root) {
	workspaces := entry.Workspaces
	if len(workspaces) == 0 {
		workspaces = []string{""}
	}
	for _, dir := range listedDirs(entry, code) {
		for _, workspace := range workspaces {
			roots = append(roots, listedRoot(entry, dir, workspace))
		}
	}
	return roots
}

func listedRoot(entry config.TerraformRoot, dir, workspace string) *root {
	r := &root{name: dir, dir: dir, workspace: workspace}
	for _, suffix := range []string{entry.Name, workspace} {
		if suffix != "" {
			r.name += ":" + suffix
		}
	}
	fill := strings.NewReplacer("{workspace}", cmp.Or(workspace, "default")).Replace
	for _, file := range entry.VarFiles {
		r.varFiles = append(r.varFiles, fill(file))
	}
	for _, file := range entry.BackendFiles {
		r.backendFiles = append(r.backendFiles, fill(file))
	}
	for _, key := range slices.Sorted(maps.Keys(entry.BackendConfig)) {
		r.backendConfig = append(r.backendConfig, key+"="+fill(entry.BackendConfig[key]))
	}
	return r
}
