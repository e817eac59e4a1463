package puppet

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/git"
	"fleetdiff/internal/value"
)

// reach says whom a change to a file selects.
type reach uint8

const (
	// inert files select only the hosts whose traces name them.
	inert reach = iota
	// outside files do too, and those whose compile may have read anything.
	outside
	// traced files are of a kind whose every use is recorded.
	traced
	// data files are too, unless a custom Hiera backend reads them.
	data
	// unaccounted files select every host.
	unaccounted
)

// A layout sorts the files of one tree by their reach. Where it misreads the
// settings, files become unaccounted, which only selects more hosts.
type layout struct {
	tree       *git.Tree
	settings   *config.Puppet
	dirs       []string // all that belongs to Puppet
	modulePath []string
	dataDirs   []string
	modules    []string
}

var modulePathLine = regexp.MustCompile(`(?m)^[ \t]*modulepath[ \t]*=[ \t]*["']?([^"'\r\n]*)["']?.*$`)

func newLayout(tree *git.Tree, settings *config.Puppet) *layout {
	l := &layout{tree: tree, settings: settings}
	l.findModulePath()
	modules := map[string]bool{}
	for _, file := range tree.Under("") {
		if module, _, ok := l.module(file.Path); ok {
			modules[module] = true
		}
	}
	l.modules = slices.Sorted(maps.Keys(modules))
	l.findDataDirs()
	l.dirs = slices.Concat([]string{settings.Root}, l.modules, l.dataDirs)
	for _, place := range settings.Places() {
		l.dirs = append(l.dirs, path.Clean(place))
	}
	l.dirs = slices.DeleteFunc(l.dirs, func(dir string) bool { return dir != settings.Root && git.Within(settings.Root, dir) })
	return l
}

func (l *layout) findModulePath() {
	for _, dir := range l.settings.ModulePath {
		l.modulePath = append(l.modulePath, l.place(".", dir))
	}
	if len(l.modulePath) > 0 {
		return
	}
	dirs := "modules"
	text, _ := l.tree.ReadFile(path.Join(l.settings.Root, "environment.conf"))
	if match := modulePathLine.FindSubmatch(text); match != nil {
		dirs = string(match[1])
	}
	for dir := range strings.SplitSeq(dirs, ":") {
		l.modulePath = append(l.modulePath, l.place(l.settings.Root, strings.TrimSpace(dir)))
	}
}

// place returns the path in the repository of a name that may be relative to dir, or mapped by the settings.
func (l *layout) place(dir, name string) string {
	if !path.IsAbs(name) {
		return path.Join(dir, name)
	}
	return remap(path.Clean(name), l.settings.Paths)
}

// remap replaces the longest leading folder of name that is a key of dirs.
func remap(name string, dirs map[string]string) string {
	mapped, longest := name, 0
	for from, to := range dirs {
		if from = path.Clean(from); len(from) > longest && git.Within(from, name) {
			mapped, longest = path.Join(to, name[len(from):]), len(from)
		}
	}
	return mapped
}

// module splits a path at the folder of the module that it is in.
func (l *layout) module(name string) (dir, rest string, ok bool) {
	for _, pattern := range l.modulePath {
		depth := strings.Count(pattern, "/") + 1
		if pattern == "." {
			depth = 0
		}
		parts := strings.SplitN(name, "/", depth+2)
		if len(parts) < depth+2 {
			continue
		}
		parent := cmp.Or(strings.Join(parts[:depth], "/"), ".")
		if parent == pattern || strings.ContainsAny(pattern, "*?[{") && doublestar.MatchUnvalidated(pattern, parent) {
			return name[:len(name)-len(parts[depth+1])-1], parts[depth+1], true
		}
	}
	return "", "", false
}

func (l *layout) findDataDirs() {
	var files []git.File
	for _, dir := range append([]string{l.settings.Root}, l.modules...) {
		if file, found := l.tree.Lookup(path.Join(dir, "hiera.yaml")); found {
			files = append(files, file)
		}
	}
	if file, found := l.tree.Lookup(path.Clean(l.settings.HieraConfig)); found {
		files = append(files, file)
	}
	texts, _ := l.tree.ReadFiles(files)
	for i, text := range texts {
		hiera, _ := value.FromYAML(text)
		dirs := []string{cmp.Or(hiera.Get("defaults", "datadir").Str(), "data"), hiera.Get(":yaml", ":datadir").Str(), hiera.Get(":eyaml", ":datadir").Str()}
		for _, level := range slices.Concat(hiera.Get("hierarchy").Elements(), hiera.Get("default_hierarchy").Elements()) {
			dirs = append(dirs, level.Get("datadir").Str())
		}
		for _, dir := range dirs {
			if fixed, _, varies := strings.Cut(dir, "%{"); varies {
				dir = fixed[:strings.LastIndexByte(fixed, '/')+1]
			}
			if dir != "" {
				l.dataDirs = append(l.dataDirs, l.place(path.Dir(files[i].Path), dir))
			}
		}
	}
}

var (
	dataExtensions = []string{".yaml", ".yml", ".eyaml", ".json"}
	// housekeeping is what forges, git and fleetdiff read, and Puppet does not.
	housekeeping = slices.Concat([]string{".gitignore", ".gitattributes", ".gitreview", ".gitlab-ci.yml", "CODEOWNERS", "LICENSE"}, config.FileNames)
)

func (l *layout) reach(file git.File) reach {
	name, extension := file.Path, path.Ext(file.Path)
	_, rest, _ := l.module(name)
	folder, _, _ := strings.Cut(rest, "/")
	served := slices.ContainsFunc(slices.Collect(maps.Values(l.settings.FileMounts)), holds(name))
	switch {
	case l.settings.Inert.Match(name), git.Within(l.settings.Facts, name) && hostOf(name) != "":
		return inert
	case l.isLoaded(name), file.Mode == git.Submodule && slices.ContainsFunc(l.dirs, holds(name)):
		return unaccounted
	case folder == "files", folder == "templates", served,
		extension == ".pp" && (folder == "manifests" || folder == "types" || folder == "functions"):
		return traced
	case strings.EqualFold(extension, ".md"), extension == ".markdown", folder == "spec", slices.Contains(housekeeping, path.Base(name)):
		return inert
	case slices.Contains(dataExtensions, extension) && path.Base(name) != "hiera.yaml" && rest != "metadata.json" &&
		slices.ContainsFunc(l.dataDirs, holds(name)):
		return data
	case slices.ContainsFunc(l.dirs, holds(name)):
		return unaccounted
	}
	return outside
}

// isLoaded reports whether the settings have the file loaded past the tracer, wherever it lies.
func (l *layout) isLoaded(name string) bool {
	return name == path.Clean(l.settings.HieraConfig) || name == path.Clean(l.settings.Preload) ||
		path.Ext(name) == ".rb" && slices.ContainsFunc(l.settings.RubyLib, holds(name))
}

// environment returns the files that set Puppet up, and the modules, of which one that comes or goes can hide another.
func (l *layout) environment() []engine.Part {
	parts := engine.FileParts(l.tree.Under("."), func(file git.File) bool {
		name := path.Base(file.Path)
		sets := slices.Contains([]string{"environment.conf", "hiera.yaml", "metadata.json", "Puppetfile"}, name)
		return (sets || l.isLoaded(file.Path)) && l.reach(file) == unaccounted
	})
	return append(parts, engine.Part{Name: "the list of modules", ID: digest.Of(l.modules...)})
}

func (l *layout) runsOnAgents(file git.File) bool {
	_, rest, _ := l.module(file.Path)
	return slices.ContainsFunc([]string{"facts.d", "lib/facter", "lib/puppet/provider", "lib/puppet/type", "lib/augeas"}, holds(rest))
}

func holds(name string) func(dir string) bool {
	return func(dir string) bool { return git.Within(path.Clean(dir), name) }
}
