package saved

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"

	"fleetdiff/diffing/dump"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/puppet/catalog"
	"fleetdiff/internal/config"
)

// A Comparison is two files or folders that are ready to be compared.
type Comparison struct {
	Finder engine.Finder
	// Notes say what was skipped, or could be read another way.
	Notes []string
	// largest is the size of the largest host's text.
	largest int
}

// maxTextAtOnce is how much of each side is turned into values at a time. They take several times as much.
const maxTextAtOnce = 96 << 20

// Room returns how many hosts may be compared at once, so that memory does not grow with the number of cores.
func (c *Comparison) Room() int { return max(maxTextAtOnce/max(c.largest, 1), 1) }

// Pair reads two files, or two folders with a file for each host.
func Pair(ctx context.Context, settings *config.Repo, beforePath, afterPath string) (*Comparison, error) {
	if beforePath == "-" && afterPath == "-" {
		return nil, errors.New("only one side can be standard input")
	}
	paths := [2]string{beforePath, afterPath}
	var folders [2]bool
	for i, path := range paths {
		info, err := os.Stat(path)
		if err != nil && path != "-" {
			return nil, err
		}
		folders[i] = path != "-" && info.IsDir()
	}
	switch {
	case folders[before] != folders[after]:
		return nil, fmt.Errorf("%s and %s must be two files or two folders", beforePath, afterPath)
	case folders[before]:
		return pairFolders(ctx, paths)
	}
	var files [2]*file
	if err := both(func(i int) (err error) {
		files[i], err = readFile(ctx, paths[i])
		return err
	}); err != nil {
		return nil, err
	}
	preferKeys(files, settings)
	return pairFiles(files)
}

func pairFiles(files [2]*file) (*Comparison, error) {
	holdsCatalogs, err := agreeOnFormat(files)
	if err != nil {
		return nil, err
	}
	var hosts [2]map[string]side
	for i, f := range files {
		if hosts[i], err = f.sides(); err != nil {
			return nil, fmt.Errorf("%s: %w", f.path, err)
		}
	}
	_, unnamedBefore := hosts[before][""]
	_, unnamedAfter := hosts[after][""]
	switch {
	case len(hosts[before]) == 1 && len(hosts[after]) == 1: // compared with each other whatever they are called
		name := pairName(files)
		for i, f := range files {
			hosts[i] = map[string]side{name: hosts[i][f.hosts[0].Key]}
		}
	case unnamedBefore || unnamedAfter:
		return nil, fmt.Errorf("one of %s and %s holds several hosts, and the other a host without a name",
			files[before].path, files[after].path)
	}
	found := &Comparison{Finder: savedEngine(holdsCatalogs, hosts, func(s side) side { return s })}
	if files[before].mayHideMinions() && files[after].mayHideMinions() {
		found.Notes = []string{noteAsKeys}
	}
	for _, f := range files {
		for _, host := range f.hosts {
			found.largest = max(found.largest, len(host.Value))
		}
	}
	return found, nil
}

// agreeOnFormat refuses two files that are not of one kind, and reports whether they are Puppet's.
func agreeOnFormat(files [2]*file) (holdsCatalogs bool, err error) {
	either := func(test func(format) bool) bool { return test(files[before].format) || test(files[after].format) }
	holdsDumps := either(func(f format) bool { return f > catalogs })
	holdsCatalogs = either(func(f format) bool { return f == catalogs || f == failure && !holdsDumps })
	for _, f := range files {
		switch {
		case holdsCatalogs && f.format > catalogs:
			return false, fmt.Errorf("%s: it holds no Puppet catalog, as the other file does", f.path)
		case !holdsCatalogs && f.format == blank:
			return false, fmt.Errorf("%s: %w", f.path, errBlank)
		case !holdsCatalogs && f.format == failure:
			return false, fmt.Errorf("%s: %w", f.path, errFailure)
		}
	}
	if files[before].isEmptyMap() && files[after].isEmptyMap() {
		return false, fmt.Errorf("%s and %s hold no host and no key", files[before].path, files[after].path)
	}
	original := *files[before]
	files[before].settle(files[after])
	files[after].settle(&original)
	return holdsCatalogs, nil
}

func (f *file) isEmptyMap() bool { return f.format == keys && f.top.IsEmpty() }

func (f *file) sides() (map[string]side, error) {
	switch {
	case len(f.hosts) == 0:
		return nil, errors.New("it holds no host")
	case len(f.hosts) > dump.MaxHosts:
		return nil, fmt.Errorf("it holds more than the limit of %d hosts", dump.MaxHosts)
	case f.hosts.Repeat():
		return nil, errors.New("it lists a host twice; was a run appended to an older one?")
	}
	sides := make(map[string]side, len(f.hosts))
	for _, host := range f.hosts {
		sides[host.Key] = side{file: f, text: host.Value}
	}
	return sides, nil
}

// pairName names the one host of two files.
func pairName(files [2]*file) string {
	name := cmp.Or(files[after].hostName(), files[before].hostName())
	if common := stem(files[before].path); common == stem(files[after].path) {
		return cmp.Or(name, common)
	}
	return cmp.Or(name, "host")
}

func (f *file) hostName() string {
	if f.format == catalogs {
		return catalog.HostOf(f.hosts[0].Value)
	}
	return f.hosts[0].Key
}

// both does the two sides at once, and prefers the first one's error.
func both(do func(side int) error) error {
	var group errgroup.Group
	group.Go(func() error { return do(after) })
	return cmp.Or(do(before), group.Wait())
}
