package puppet

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"

	"fleetdiff/internal/git"
	"fleetdiff/internal/input"
	"fleetdiff/internal/memo"
)

// A host is a name with the facts that both sides are compiled with.
type host struct {
	name string
	// digest changes with the facts.
	digest string
	facts  func() ([]byte, error)
	// file is where the facts are, unless they are PuppetDB's.
	file         string
	inBase       bool
	factsChanged bool
	classified   [2]memo.Once[classified]
}

type fleet struct {
	names  []string
	byName map[string]*host
}

var factsFile = regexp.MustCompile(`(?:^|/)(\w[^/]*)\.(?i:ya?ml|json)$`)

// hostOf returns the host that a file in the facts folder is for, if any.
func hostOf(file string) string {
	if match := factsFile.FindStringSubmatch(file); match != nil {
		return match[1]
	}
	return ""
}

// hosts takes a host's facts from the base, or else from PuppetDB, and only
// then from the change, which therefore cannot drop or disguise a host.
func (e *Engine) hosts(ctx context.Context) (*fleet, error) {
	return e.fleet.Get(func() (*fleet, error) {
		base, head, dir := e.job.Base, e.job.Head, e.settings.Facts
		if path.IsAbs(dir) {
			var err error
			if base, err = e.outsideFacts(ctx); err != nil {
				return nil, fmt.Errorf("reading the facts: %w", err)
			}
			head, dir = base, "."
		}
		known, err := hostsIn(base, dir)
		if err != nil {
			return nil, err
		}
		proposed, err := hostsIn(head, dir)
		if err != nil {
			return nil, err
		}
		for name, h := range known {
			h.inBase, h.factsChanged = true, proposed[name] == nil || proposed[name].digest != h.digest
		}
		if db := e.job.Grants.Puppet.PuppetDB; db != nil {
			reported, err := fetchHosts(ctx, db, &e.workspace)
			if err != nil {
				return nil, fmt.Errorf("asking PuppetDB for facts: %w", err)
			}
			maps.Copy(proposed, reported)
		}
		if maps.Copy(proposed, known); len(proposed) == 0 {
			return nil, fmt.Errorf("found no Puppet hosts: put each one's facts in %s, or grant PuppetDB", path.Join(e.settings.Facts, "HOST.yaml"))
		}
		return &fleet{slices.Sorted(maps.Keys(proposed)), proposed}, nil
	})
}

func (e *Engine) outsideFacts(ctx context.Context) (*git.Tree, error) {
	fetched, err := e.workspace.repositories(ctx)
	if err != nil {
		return nil, err
	}
	return git.Folder(remap(e.settings.Facts, fetched))
}

func hostsIn(tree *git.Tree, dir string) (map[string]*host, error) {
	hosts := map[string]*host{}
	for _, file := range tree.Under(dir) {
		name := hostOf(file.Path)
		if name == "" {
			continue
		}
		if other := hosts[name]; other != nil {
			return nil, fmt.Errorf("both %s and %s hold the facts of %s; keep one", other.file, file.Path, name)
		}
		hosts[name] = &host{name: name, digest: file.ID, file: file.Path, facts: func() ([]byte, error) {
			text, err := tree.ReadFile(file.Path)
			if err != nil {
				return nil, err
			}
			return input.Text(text)
		}}
	}
	return hosts, nil
}
