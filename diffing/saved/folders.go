package saved

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fleetdiff/internal/input"
	"fleetdiff/internal/words"
)

// pairFolders reads a host's files only when its turn comes, so memory does not grow with the fleet.
func pairFolders(ctx context.Context, dirs [2]string) (*Comparison, error) {
	var paths [2]map[string]string
	var skipped [2][]string
	if err := both(func(i int) (err error) {
		if paths[i], skipped[i], err = listFolder(ctx, dirs[i]); err != nil {
			return fmt.Errorf("reading %s: %w", dirs[i], err)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	isCatalog := func(path string) bool { return holdsCatalog(ctx, path) }
	all := slices.AppendSeq(slices.Collect(maps.Values(paths[before])), maps.Values(paths[after]))
	find := func(path string) side { return readHostFile(ctx, path) }
	found := &Comparison{Finder: savedEngine(slices.ContainsFunc(all, isCatalog), paths, find)}
	if names := slices.Concat(skipped[:]...); len(names) > 0 {
		found.Notes = []string{
			"Skipped, as neither a catalog nor a .json, .yaml or .yml file: " + words.Names(names, 10) + ".",
		}
	}
	for _, path := range all {
		found.largest = max(found.largest, likelySize(path))
	}
	return found, context.Cause(ctx)
}

// holdsCatalog leaves errors to be reported when the file's host has its turn.
func holdsCatalog(ctx context.Context, path string) bool {
	if ctx.Err() != nil {
		return false
	}
	data, _ := input.Read(ctx, path)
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
		return side{err: fmt.Errorf("%s: it holds %d hosts; compare it as a file, not in a folder",
			path, len(read.hosts))}
	}
	return side{file: read, text: read.hosts[0].Value}
}

var extensions = []string{".json", ".yaml", ".yml", ".pson"}

// stem is a file's name without the extensions of a saved file.
func stem(path string) string {
	name := filepath.Base(path)
	if strings.EqualFold(filepath.Ext(name), ".gz") {
		name = name[:len(name)-len(".gz")]
	}
	if extension := filepath.Ext(name); slices.Contains(extensions, strings.ToLower(extension)) {
		return strings.TrimSuffix(name, extension)
	}
	return name
}

// listFolder maps each host to its file, at any depth. A catalog counts whatever its file is called.
func listFolder(ctx context.Context, dir string) (paths map[string]string, skipped []string, err error) {
	names, err := visibleFiles(dir)
	if err != nil {
		return nil, nil, err
	}
	paths = map[string]string{}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if !slices.Contains(extensions, extensionOf(name)) && (!isRegular(path) || !holdsCatalog(ctx, path)) {
			skipped = append(skipped, path)
			continue
		}
		host := filepath.Join(filepath.Dir(name), stem(name))
		if other := paths[host]; other != "" {
			return nil, nil, fmt.Errorf("both %s and %s are for %s; keep one",
				filepath.Base(other), filepath.Base(name), host)
		}
		paths[host] = path
	}
	if len(paths) == 0 {
		return nil, nil, errors.New("it holds no .json, .yaml or .yml file")
	}
	return paths, skipped, nil
}

// isRegular is false for a pipe, which may never end.
func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// gzipRatio is about how much smaller gzip makes a catalog or a pillar.
const gzipRatio = 10

// likelySize returns how much text a file holds, without reading it.
func likelySize(path string) int {
	info, err := os.Stat(path)
	switch {
	case err != nil: // it is reported when the host has its turn
		return 0
	case strings.EqualFold(filepath.Ext(path), ".gz"):
		return gzipRatio * int(info.Size())
	}
	return int(info.Size())
}
