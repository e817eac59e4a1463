package source

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"fleetdiff/diffing/terraform/backend"
	"fleetdiff/internal/config"
)

// takesUnits reports whether an entry leaves to Terragrunt what Terragrunt decides.
func takesUnits(entry config.TerraformRoot) bool {
	return len(entry.VarFiles)+len(entry.BackendFiles)+len(entry.BackendConfig) == 0
}

// onlyDeclares reports whether an entry only gives the inputs of roots that are there anyway.
func onlyDeclares(entry config.TerraformRoot) bool {
	return entry.Inputs != nil && entry.Name == "" && len(entry.Workspaces) == 0 && takesUnits(entry)
}

func lists(entry config.TerraformRoot, dir string) bool {
	glob := path.Clean(entry.Path)
	return dir == glob || doublestar.MatchUnvalidated(glob, dir)
}

func listedDirs(entry config.TerraformRoot, code *Codebase) []string {
	dirs := slices.Collect(maps.Keys(code.modules))
	if takesUnits(entry) {
		dirs = slices.AppendSeq(dirs, maps.Keys(code.Units))
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !lists(entry, dir) })
}

func listedRoots(entry config.TerraformRoot, code *Codebase) (roots []*Root) {
	workspaces := entry.Workspaces
	if len(workspaces) == 0 {
		workspaces = []string{""}
	}
	for _, dir := range listedDirs(entry, code) {
		for _, workspace := range workspaces {
			r := listedRoot(entry, dir, workspace)
			if takesUnits(entry) {
				r.Unit = code.Units[dir]
			}
			roots = append(roots, r)
		}
	}
	return roots
}

func listedRoot(entry config.TerraformRoot, dir, workspace string) *Root {
	r := &Root{Name: dir, Dir: dir, Workspace: workspace}
	for _, suffix := range []string{entry.Name, workspace} {
		if suffix != "" {
			r.Name += ":" + suffix
		}
	}
	r.declare(entry.Inputs)
	for _, file := range entry.VarFiles {
		r.VarFiles = append(r.VarFiles, r.fill(file))
	}
	for _, file := range entry.BackendFiles {
		r.BackendFiles = append(r.BackendFiles, r.fill(file))
	}
	for _, key := range slices.Sorted(maps.Keys(entry.BackendConfig)) {
		r.BackendConfig = append(r.BackendConfig, key+"="+r.fill(entry.BackendConfig[key]))
	}
	return r
}

// fill puts the root's own names into a setting.
func (r *Root) fill(setting string) string {
	return strings.NewReplacer("{workspace}", cmp.Or(r.Workspace, backend.DefaultWorkspace), "{dir}", r.Dir,
		"{dir_name}", path.Base(r.Dir), "{dir_slug}", strings.ReplaceAll(r.Dir, "/", "-")).Replace(setting)
}

// declare gives the root the inputs of an entry, unless it has some already.
func (r *Root) declare(globs []string) {
	if globs == nil || r.declared != nil {
		return
	}
	r.declared = []string{}
	for _, glob := range globs {
		if glob = r.fill(glob); !path.IsAbs(glob) {
			glob = "/" + r.Dir + "/" + glob
		}
		r.declared = append(r.declared, cmp.Or(path.Clean(glob)[1:], "**"))
	}
}
