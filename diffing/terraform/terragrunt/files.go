package terragrunt

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/zclconf/go-cty/cty"

	"fleetdiff/diffing/terraform/syntax"
)

// Top is where the repository lies in the sandbox. While code is evaluated, paths are absolute.
const Top = "/fleetdiff/code"

// absent is what a search that fails gives, so that reading it raises no doubt.
const absent = "/absent"

// resolve returns the absolute form of a path that is written in dir.
func resolve(dir, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}

// inRepository returns an absolute path as the repository has it, if it lies there.
func inRepository(name string) (string, bool) {
	rest, inside := strings.CutPrefix(name+"/", Top+"/")
	return path.Clean(rest), inside
}

func relative(from, to string) string {
	name, _ := filepath.Rel(from, to) // both are absolute
	return name
}

// place answers the functions that say where the code lies.
func (f *file) place(function string, args []cty.Value) (_ string, found bool) {
	switch function {
	case "get_terragrunt_dir":
		return f.dir, true
	case "get_original_terragrunt_dir":
		return path.Join(Top, f.Dir), true
	case "get_repo_root":
		return Top, true
	case "get_path_from_repo_root":
		return relative(Top, f.dir), true
	case "get_path_to_repo_root":
		return relative(f.dir, Top), true
	case "get_parent_terragrunt_dir":
		return f.includedDir(args), true
	case "path_relative_to_include":
		return relative(f.includedDir(args), f.dir), true
	case "path_relative_from_include":
		return relative(f.dir, f.includedDir(args)), true
	}
	return "", false
}

func (f *file) includedDir(args []cty.Value) string {
	label, _ := argument(args, 0)
	switch {
	case f.isIncluded:
		return path.Dir(f.path)
	case len(f.includes) == 1:
		return path.Dir(slices.Collect(maps.Values(f.includes))[0])
	case f.includes[label] != "":
		return path.Dir(f.includes[label])
	}
	return f.dir
}

// ownFileFunctions start from the unit's folder even in an included file. Terraform's start from their file's.
var ownFileFunctions = []string{"read_terragrunt_config", "read_tfvars_file", "sops_decrypt_file", "mark_as_read",
	"mark_glob_as_read", "find_in_parent_folders"}

// callOnFiles answers the functions that look at files, and notes what they read.
func (f *file) callOnFiles(function string, args []cty.Value) (_ cty.Value, found bool) {
	from := f.dir
	switch {
	case function == "run_cmd":
		f.run(args)
		return unknown, true
	case function == "find_in_parent_folders" && len(args) == 0:
		args = []cty.Value{cty.StringVal("")}
	case syntax.IsFileFunction(function):
		from = path.Dir(f.path)
	case !slices.Contains(ownFileFunctions, function):
		return unknown, false
	}
	f.decrypts = f.decrypts || function == "sops_decrypt_file"
	written, known := argument(args, 0)
	if !known {
		f.suspect(f.path)
		return unknown, true
	}
	name := resolve(from, written)
	switch function {
	case "find_in_parent_folders":
		return f.findAbove(written, args[1:]), true
	case "read_terragrunt_config":
		return f.readConfig(name, args[1:]), true
	case "fileset":
		pattern, known := argument(args, 1)
		if files := f.glob(name, cmp.Or(pattern, "**")); known {
			return files, true
		}
	case "mark_glob_as_read":
		f.glob(doublestar.SplitPattern(name))
	default:
		return f.readFile(function, name, args[0]), true
	}
	return unknown, true
}

func (f *file) readFile(function, name string, written cty.Value) cty.Value {
	stored, inside := f.note(name)
	content, readable := f.site.content(stored)
	switch {
	case function == "mark_as_read":
		return written
	case !inside:
	case function == "fileexists":
		return cty.BoolVal(f.site.Tree.Has(stored))
	case function == "file" && readable:
		return cty.StringVal(content)
	case function == "templatefile" && syntax.TemplateReadsFiles(content):
		f.suspect(f.path)
	}
	return unknown
}

// note records that a path is read or looked for, and returns where the repository keeps it.
func (r *reading) note(name string) (stored string, inside bool) {
	if stored, inside = r.site.stored(name); inside {
		r.Paths = append(r.Paths, stored)
	}
	return stored, inside
}

// suspect records that a file reads something that cannot be worked out.
func (r *reading) suspect(file string) {
	if r.Doubt == "" {
		r.Doubt, _ = r.site.stored(file)
	}
}

func (f *file) findAbove(wanted string, fallback []cty.Value) cty.Value {
	candidates := []string{wanted}
	if wanted == "" {
		candidates = UnitFiles
	}
	for dir := f.dir; strings.HasPrefix(dir, Top+"/"); {
		dir = path.Dir(dir)
		for _, candidate := range candidates {
			name := path.Join(dir, candidate)
			if f.site.isFolder(name) || name == Top+"/.git" { // finding a folder reads nothing in it
				return cty.StringVal(name)
			}
			if stored, _ := f.note(name); f.site.Tree.Has(stored) {
				return cty.StringVal(name)
			}
		}
	}
	if len(fallback) > 0 {
		return fallback[0]
	}
	return cty.StringVal(absent)
}

func (f *file) glob(dir, pattern string) cty.Value {
	stored, inside := f.site.stored(dir)
	if !inside {
		return unknown
	}
	pattern = path.Join(stored, pattern)
	f.Globs = append(f.Globs, pattern)
	matches := []cty.Value{}
	start, _ := doublestar.SplitPattern(pattern)
	for _, file := range f.site.Tree.Under(start) {
		if f.spend(1) && file.Readable() && doublestar.MatchUnvalidated(pattern, file.Path) {
			matches = append(matches, cty.StringVal(relative("/"+stored, "/"+file.Path)))
		}
	}
	if len(matches) == 0 {
		return cty.SetValEmpty(cty.String)
	}
	return cty.SetVal(matches)
}

// mention notes the strings that Terraform gets and that may be paths, as in "-var-file=../common.tfvars".
func (f *file) mention(v cty.Value) {
	for _, written := range Strings(v) {
		if strings.HasPrefix(written, "-") {
			_, written, _ = strings.Cut(written, "=")
		}
		switch {
		case written == "" || len(written) > maxText || strings.Contains(written, "\n"):
		case !path.IsAbs(written):
			f.Mentions = append(f.Mentions, written)
		case !f.isAbove(written):
			f.note(path.Clean(written))
		}
	}
}

// isAbove reports whether a folder holds the unit. To name such a folder is seldom to read all of it.
func (r *reading) isAbove(dir string) bool {
	return strings.HasPrefix(path.Join(Top, r.Dir)+"/", strings.TrimSuffix(path.Clean(dir), "/")+"/")
}
