package saved

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/puppet"
	"fleetdiff/internal/input"
)

var pillarTraits = engine.Info{Name: "pillar", Noun: "host", Unit: "key"}

type loaders = map[string]engine.Loader

// Pair returns the engine that compares two files, or two folders with a file for each host.
func Pair(before, after string) (engine.Finder, error) {
	if before == "-" && after == "-" {
		return nil, errors.New("only one side can be standard input")
	}
	var folders [2]bool
	for i, name := range []string{before, after} {
		info, err := os.Stat(name)
		if err != nil && name != "-" {
			return nil, err
		}
		folders[i] = name != "-" && info.IsDir()
	}
	switch {
	case folders[0] != folders[1]:
		return nil, fmt.Errorf("%s and %s must be two files or two folders", before, after)
	case folders[0]:
		return pairFolders(before, after)
	}
	return pairFiles([2]string{before, after})
}

// A file is what one saved file holds.
type file struct {
	path string
	data []byte
}

func (f file) empty() bool { return len(bytes.TrimSpace(f.data)) == 0 }

func pairFiles(paths [2]string) (engine.Finder, error) {
	var files [2]file
	if err := both(func(i int) (err error) {
		files[i].path = paths[i]
		files[i].data, err = input.ReadFile(paths[i])
		return err
	}); err != nil {
		return nil, err
	}
	read, traits := readDumps, pillarTraits
	if puppet.IsCatalog(files[0].data) || puppet.IsCatalog(files[1].data) {
		read, traits = readCatalogs, puppet.Traits()
	}
	hosts, err := read(files)
	if err != nil {
		return nil, err
	}
	// Two single hosts are compared with each other whatever they are called.
	if len(hosts[0]) == 1 && len(hosts[1]) == 1 {
		oldName, before := only(hosts[0])
		newName, after := only(hosts[1])
		name := cmp.Or(newName, oldName, "host")
		if stem(paths[0]) == stem(paths[1]) {
			name = cmp.Or(newName, oldName, stem(paths[0]))
		}
		hosts = [2]loaders{{name: before}, {name: after}}
	} else if hosts[0][""] != nil || hosts[1][""] != nil {
		return nil, fmt.Errorf("one of %s and %s holds several hosts, and the other a host without a name", paths[0], paths[1])
	}
	return engine.Saved(traits, hosts[0], hosts[1]), nil
}

func readCatalogs(files [2]file) (hosts [2]loaders, err error) {
	err = both(func(i int) error {
		name, snapshot, err := puppet.ReadCatalog(files[i].data)
		if err != nil {
			return fmt.Errorf("%s: %w", files[i].path, err)
		}
		hosts[i] = loaders{name: loaded(snapshot, nil)}
		return nil
	})
	return hosts, err
}

// pairFolders reads a host's files only when its turn comes, so memory does not grow with the fleet.
func pairFolders(before, after string) (engine.Finder, error) {
	var paths [2]map[string]string
	if err := both(func(i int) (err error) {
		paths[i], err = listFolder([]string{before, after}[i])
		return err
	}); err != nil {
		return nil, err
	}
	traits, read := pillarTraits, readOneHost
	if holdsCatalogs(paths) {
		traits, read = puppet.Traits(), func(f file) (*engine.Snapshot, error) {
			_, snapshot, err := puppet.ReadCatalog(f.data)
			return snapshot, err
		}
	}
	hosts := [2]loaders{{}, {}}
	for i := range hosts {
		for name, path := range paths[i] {
			hosts[i][name] = func() (*engine.Snapshot, error) {
				data, err := input.ReadFile(path)
				if err != nil {
					return nil, err
				}
				snapshot, err := read(file{path, data})
				if err != nil {
					return nil, fmt.Errorf("%s: %w", path, err)
				}
				return snapshot, nil
			}
		}
	}
	return engine.Saved(traits, hosts[0], hosts[1]), nil
}

// holdsCatalogs goes by the first file that is not empty.
func holdsCatalogs(paths [2]map[string]string) bool {
	var all []string
	for _, side := range paths {
		for _, path := range side {
			all = append(all, path)
		}
	}
	slices.Sort(all)
	for _, path := range all {
		if data, _ := input.ReadFile(path); !(file{data: data}).empty() {
			return puppet.IsCatalog(data)
		}
	}
	return false
}

var extensions = []string{".json", ".yaml", ".yml", ".pson"}

// stem is a file's name without the extensions of a saved file.
func stem(path string) string {
	name := strings.TrimSuffix(filepath.Base(path), ".gz")
	if extension := filepath.Ext(name); slices.Contains(extensions, strings.ToLower(extension)) {
		return strings.TrimSuffix(name, extension)
	}
	return name
}

// listFolder maps each host to its file, at any depth.
func listFolder(dir string) (map[string]string, error) {
	paths := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if hidden || entry.IsDir() || stem(name) == strings.TrimSuffix(entry.Name(), ".gz") {
			return nil
		}
		host := filepath.Join(filepath.Dir(name), stem(name))
		if other := paths[host]; other != "" {
			return fmt.Errorf("both %s and %s are for %s; keep one", filepath.Base(other), entry.Name(), host)
		}
		paths[host] = filepath.Join(dir, name)
		return nil
	})
	if err == nil && len(paths) == 0 {
		err = errors.New("it holds no .json, .yaml or .yml file")
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", dir, err)
	}
	return paths, nil
}

// both does the two sides at once, and prefers the first one's error.
func both(do func(side int) error) error {
	var group errgroup.Group
	group.Go(func() error { return do(1) })
	return cmp.Or(do(0), group.Wait())
}

func loaded(snapshot *engine.Snapshot, err error) engine.Loader {
	return func() (*engine.Snapshot, error) { return snapshot, err }
}

func only(hosts loaders) (name string, loader engine.Loader) {
	for name, loader = range hosts {
		break
	}
	return name, loader
}
