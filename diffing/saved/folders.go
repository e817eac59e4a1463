package saved

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/input"
)

// pairFolders reads a host's files only when its turn comes, so memory does not grow with the fleet.
func pairFolders(ctx context.Context, dirs [2]string) (engine.Finder, error) {
	var paths [2]map[string]string
	if err := both(func(i int) (err error) {
		paths[i], err = listFolder(dirs[i])
		return err
	}); err != nil {
		return nil, err
	}
	isCatalog := func(path string) bool { return ctx.Err() == nil && holdsCatalog(ctx, path) }
	all := slices.AppendSeq(slices.Collect(maps.Values(paths[before])), maps.Values(paths[after]))
	find := func(path string) side { return readHostFile(ctx, path) }
	return savedEngine(slices.ContainsFunc(all, isCatalog), paths, find), ctx.Err()
}

// holdsCatalog leaves errors to be reported when the file's host has its turn.
func holdsCatalog(ctx context.Context, path string) bool {
	data, _ := input.ReadFile(path)
	if !bytes.Contains(data, []byte("resources")) {
		return false
	}
	read, err := recognise(ctx, data)
	return err == nil && read.format == catalogs
}

func readHostFile(ctx context.Context, path string) side {
	read, err := readFile(ctx, path)
	if err != nil {
		return side{err: err}
	}
	read.settleAlone()
	if len(read.hosts) != 1 {
		return side{err: fmt.Errorf("%s: it holds %d hosts; compare it as a file, not in a folder", path, len(read.hosts))}
	}
	return side{file: read, text: read.hosts[0].Value}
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
