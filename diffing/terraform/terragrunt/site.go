// Package terragrunt finds the units of a repository, and tells from their code what each reads.
//
// It runs no program. What only Terragrunt could work out is unknown here, and a unit whose
// paths depend on that says so.
package terragrunt

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
)

// UnitFiles are the names of a unit's file, in the order that Terragrunt looks for them.
var UnitFiles = []string{"terragrunt.hcl.json", "terragrunt.hcl"}

// The folders that Terragrunt makes: for the copy of a unit's code, and for the units of a stack.
const (
	CacheFolder = ".terragrunt-cache"
	StackFolder = ".terragrunt-stack"
)

const (
	stackFile   = "terragrunt.stack.hcl"
	valuesFile  = "terragrunt.values.hcl"
	autoInclude = "terragrunt.autoinclude.hcl"
	// maxContent is the size of the largest file whose content is looked at.
	maxContent = 1 << 20
)

// A Unit is a folder that Terragrunt plans. Its paths are relative to the repository.
type Unit struct {
	// Dir is where Terragrunt runs, and Folder where the repository keeps the unit's files, if it does.
	// They differ for a unit that a stack generates; Stack is then the folder to generate it from.
	Dir, Folder, Stack string
	// Fetched is set if the unit's files come from another repository, and Unlisted if it
	// stands for a stack's units that cannot even be listed.
	Fetched, Unlisted bool
	// Module is the folder of the Terraform code, unless that comes from elsewhere.
	Module string
	// Refs are what its sources, and its stacks', clone from this repository. URLs are those that name a server.
	Refs []Ref
	URLs []string

	// Paths are the files and folders that are read or looked for, and Globs match others.
	Paths, Globs []string
	// Mentions are the strings that Terraform may take for paths from its working folder.
	Mentions []string
	// Doubt is a file that reads something that cannot be worked out, and Runs one that starts a program.
	Doubt, Runs string

	// Inputs holds the variables that the code is sure to set. Their values may be unknown.
	Inputs map[string]cty.Value
	// Places say where those are set that are written out one by one.
	Places map[string]hcl.Range
	// HasArguments is set if the program gets arguments that may set variables too.
	HasArguments bool
	Dependencies []Dependency
	Uses         []Use
	// Program and Versions are what the unit asks of Terraform or OpenTofu.
	Program, Versions string

	decrypts bool
	// inClear holds the strings that the code spells out or builds.
	inClear map[string]bool
}

// MayBeDecrypted reports whether a string that the unit hands to Terraform may come from an encrypted file.
func (u *Unit) MayBeDecrypted(text string) bool { return u.decrypts && !u.inClear[text] }

// A Site is the Terragrunt code of one tree.
type Site struct {
	Tree *git.Tree
	// Parse returns a file's syntax, and whether that is all of it.
	Parse func(git.File) (body *hclsyntax.Body, whole bool)
	// HasCode reports whether a folder holds Terraform code, and IsSet whether plans may have an environment variable.
	HasCode, IsSet func(string) bool

	// generated maps the folders that stacks make to those that they are copied from.
	generated map[string]string
	// made counts what the stacks generate, and work what evaluating has cost.
	made, work int
	contents   memo.Map[string, []byte]
}

// Units returns the units by their Dir.
func (s *Site) Units() map[string]*Unit {
	s.generated = map[string]string{}
	unitDirs, stackDirs := s.committed()
	parts := map[string][]*part{}
	for _, dir := range stackDirs {
		parts[dir] = s.expand(dir, nil)
	}
	templates := map[string]bool{}
	for folder := range maps.Values(s.generated) {
		templates[folder] = true
	}
	readings := map[string]*reading{}
	for _, dir := range unitDirs {
		if r := s.readUnit(dir, nil); !templates[dir] && !s.lacksValues(r) {
			readings[dir] = r
		}
	}
	for _, dir := range stackDirs {
		if _, isMade := s.generated[dir]; templates[dir] || isMade {
			continue
		}
		for _, p := range parts[dir] {
			readings[p.dir] = s.readUnit(p.dir, p)
		}
	}
	return s.withoutParents(readings)
}

func (s *Site) committed() (unitDirs, stackDirs []string) {
	for _, file := range s.Tree.Under(".") {
		dir, name := path.Dir(file.Path), path.Base(file.Path)
		switch {
		case !file.Readable() || !strings.HasPrefix(name, "terragrunt.") || strings.Contains("/"+dir, "/.terragrunt-"):
		case name == stackFile:
			stackDirs = append(stackDirs, dir)
		case path.Join(Top, file.Path) == s.unitFile(path.Join(Top, dir)):
			unitDirs = append(unitDirs, dir)
		}
	}
	return unitDirs, stackDirs
}

// lacksValues tells the units of a catalog, which only a stack can use.
func (s *Site) lacksValues(r *reading) bool {
	return r.wantsValues && !s.Tree.Has(path.Join(r.Dir, valuesFile))
}

// withoutParents drops the files that are named like a unit's, but are there to be included.
func (s *Site) withoutParents(readings map[string]*reading) map[string]*Unit {
	above, includedFromBelow := map[string]bool{}, map[string]bool{}
	for dir, r := range readings {
		for _, name := range r.included {
			if parent := path.Dir(name); slices.Contains(UnitFiles, path.Base(name)) && git.Within(parent, dir) {
				includedFromBelow[parent] = true
			}
		}
		for dir != "." {
			dir = path.Dir(dir)
			above[dir] = true
		}
	}
	units := map[string]*Unit{}
	for dir, r := range readings {
		if r.Stack != "" || s.HasCode(dir) || !includedFromBelow[dir] && (r.source != nil || !above[dir]) {
			units[dir] = r.Unit
		}
	}
	return units
}

// newReading starts on dir, which is that of p if a stack generates it.
func (s *Site) newReading(dir string, p *part) *reading {
	r := &reading{site: s, read: map[string]cty.Value{}, values: unknown,
		Unit: &Unit{Dir: dir, Folder: dir, Inputs: map[string]cty.Value{}, Places: map[string]hcl.Range{},
			inClear: map[string]bool{}}}
	if p != nil {
		from := p.stack
		r.Folder, r.Stack, r.values = p.folder, from.Stack, p.values
		r.Paths, r.Globs, r.Doubt, r.Runs = slices.Clone(from.Paths), slices.Clone(from.Globs), from.Doubt, from.Runs
		r.Refs, r.URLs = slices.Clone(from.Refs), slices.Clone(from.URLs)
		r.decrypts, r.inClear = from.decrypts, maps.Clone(from.inClear)
		return r
	}
	values := &file{reading: r, path: path.Join(Top, dir, valuesFile), dir: path.Join(Top, dir)}
	if body := values.open(); body != nil {
		r.values = cty.ObjectVal(values.attributes(body))
	}
	return r
}

func (s *Site) readUnit(dir string, p *part) *reading {
	r := s.newReading(dir, p)
	own := path.Join(Top, dir)
	unit := &file{reading: r, path: s.unitFile(own), dir: own, merged: true}
	if p != nil && p.added != nil {
		defer unit.add(p.added)
	}
	if r.Folder == "" {
		r.Unlisted = p.isStack
		r.fetched()
		return r
	}
	unit.readAll()
	(&file{reading: r, path: path.Join(own, autoInclude), dir: own, merged: true}).readAll()
	if r.Module = r.Folder; r.source != nil {
		r.Module = unit.localSource(*r.source)
	}
	if !r.spend(0) {
		r.suspect(unit.path)
	}
	slices.Sort(r.Paths)
	r.Paths = slices.Compact(r.Paths)
	return r
}

// stored returns where the repository keeps an absolute path, which may lie in a folder that a stack generates.
func (s *Site) stored(name string) (_ string, inside bool) {
	if name, inside = inRepository(name); !inside {
		return "", false
	}
	for dir := name; len(s.generated) > 0 && dir != "."; dir = path.Dir(dir) {
		if folder := s.generated[dir]; folder != "" {
			return path.Join(folder, name[len(dir):]), true
		}
	}
	return name, true
}

func (s *Site) isFolder(name string) bool {
	stored, inside := s.stored(name)
	return inside && len(s.Tree.Under(stored)) > 0
}

func (s *Site) unitFile(dir string) string {
	if stored, _ := s.stored(path.Join(dir, UnitFiles[0])); s.Tree.Has(stored) {
		return path.Join(dir, UnitFiles[0])
	}
	return path.Join(dir, UnitFiles[1])
}

func (s *Site) content(stored string) (_ string, readable bool) {
	data := s.contents.Get(stored, func() []byte {
		if data, err := s.Tree.ReadFile(stored); err == nil && len(data) <= maxContent {
			return data
		}
		return nil
	})
	return string(data), data != nil
}
