// Package source works out from a tree's code alone which roots it has, what each of them reads, and where a
// planned value comes from. It runs no program.
package source

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"fleetdiff/diffing/terraform/syntax"
	"fleetdiff/diffing/terraform/terragrunt"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
)

// A Loader holds what the trees of one run share.
type Loader struct {
	Settings config.Terraform
	Inert    config.Patterns
	Grants   config.Grants

	parser syntax.Parser
	// templateReads says, by file id, whether a template reads other files.
	templateReads sync.Map
}

// A Codebase is the Terraform and Terragrunt code of one tree. It is safe for concurrent use.
type Codebase struct {
	Tree *git.Tree
	// Roots are by name, and Units by folder. Units has the excluded ones too.
	Roots map[string]*Root
	Units map[string]*terragrunt.Unit

	loader  *Loader
	trusted *Codebase
	// modules are by folder; the top one is ".".
	modules map[string]*module
	// claimed joins the inputs of all roots.
	claimed func() *inputs
}

// Load reads a tree. trusted is the target branch's codebase, or nil if this is that.
func (l *Loader) Load(tree *git.Tree, trusted *Codebase) (*Codebase, error) {
	c := &Codebase{loader: l, Tree: tree, modules: map[string]*module{}}
	c.trusted, c.claimed = cmp.Or(trusted, c), sync.OnceValue(c.allInputs)
	var files []git.File
	for _, file := range tree.Under("") {
		if file.Readable() && syntax.IsConfigFile(file.Path) && !isGenerated(file.Path) &&
			c.realDir(path.Dir(file.Path)) == path.Dir(file.Path) {
			files = append(files, file)
		}
	}
	parsed, err := l.parser.Parse(tree, files)
	if err != nil {
		return nil, fmt.Errorf("reading the Terraform code: %w", err)
	}
	for _, file := range parsed {
		dir := path.Dir(file.Path)
		if c.modules[dir] == nil {
			c.modules[dir] = newModule(dir)
		}
		c.modules[dir].add(file)
	}
	c.Units = c.findUnits()
	c.Roots = c.findRoots()
	return c, nil
}

// isGenerated reports whether a file is a tool's copy, should somebody have committed it.
func isGenerated(name string) bool {
	return hasFolder(name, ".terraform", terragrunt.CacheFolder, terragrunt.StackFolder)
}

// realDir resolves symlinks, as the programs do for a module's folder.
func (c *Codebase) realDir(dir string) string {
	if resolved, inside := c.Tree.RealPath(dir); inside {
		return path.Clean(resolved)
	}
	return dir
}

// reach returns a module, unless that is nil, and all the local modules that it calls, at any depth.
func (c *Codebase) reach(top *module) []*module {
	if top == nil {
		return nil
	}
	found, seen := []*module{top}, map[*module]bool{top: true}
	for i := 0; i < len(found); i++ {
		for _, call := range slices.Sorted(maps.Keys(found[i].calls)) {
			if m := c.modules[c.realDir(found[i].calls[call])]; m != nil && !seen[m] {
				seen[m], found = true, append(found, m)
			}
		}
	}
	return found
}

// filesIn returns the files directly in dir.
func (c *Codebase) filesIn(dir string) []git.File {
	var files []git.File
	for _, file := range c.Tree.Under(dir) {
		if file.Readable() && path.Dir(file.Path) == dir {
			files = append(files, file)
		}
	}
	return files
}

// hasFolder reports whether one of the folders on the way to name has one of the given names.
func hasFolder(name string, folders ...string) bool {
	for _, folder := range folders {
		if strings.Contains("/"+name+"/", "/"+folder+"/") {
			return true
		}
	}
	return false
}

// foldersUp lists a folder and those above it.
func foldersUp(dir string) []string {
	dirs := []string{dir}
	for dir != "." {
		dir = path.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}
