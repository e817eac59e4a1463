package puppet

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/value"
)

// A layout says where Puppet's files are in one tree.
type layout struct {
	tree       *git.Tree
	settings   *config.Puppet
	dirs       []string // all that belongs to Puppet
	modulePath []string
	dataDirs   []string
	modules    []string
	// manifest is the main one.
	manifest string
}

var modulePathLine = regexp.MustCompile(`(?m)^[ \t]*modulepath[ \t]*=[ \t]*["']?([^"'\r\n]*)["']?.*$`)

var manifestLine = regexp.MustCompile(`(?m)^[ \t]*manifest[ \t]*=[ \t]*["']?([^"'\s]+)`)

func newLayout(tree *git.Tree, settings *config.Puppet) *layout {
	l := &layout{tree: tree, settings: settings}
	conf, _ := tree.ReadFile(path.Join(settings.Root, "environment.conf"))
	l.findModulePath(conf)
	l.manifest = path.Join(settings.Root, "manifests")
	if match := manifestLine.FindSubmatch(conf); match != nil {
		l.manifest = l.place(settings.Root, string(match[1]))
	}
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
	l.dirs = slices.DeleteFunc(l.dirs, func(dir string) bool {
		return dir != settings.Root && git.Within(settings.Root, dir)
	})
	return l
}

func (l *layout) findModulePath(conf []byte) {
	for _, dir := range l.settings.ModulePath {
		l.modulePath = append(l.modulePath, l.place(".", dir))
	}
	if len(l.modulePath) > 0 {
		return
	}
	dirs := "modules"
	if match := modulePathLine.FindSubmatch(conf); match != nil {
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
		dirs := []string{cmp.Or(hiera.Get("defaults", "datadir").Str(), "data"),
			hiera.Get(":yaml", ":datadir").Str(), hiera.Get(":eyaml", ":datadir").Str()}
		levels := slices.Concat(hiera.Get("hierarchy").Elements(), hiera.Get("default_hierarchy").Elements())
		for _, level := range levels {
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
