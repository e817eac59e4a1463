package puppet

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/puppet/facts"
	"fleetdiff/diffing/puppet/puppetdb"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/git"
	"fleetdiff/internal/value"
)

// A host is a name with the facts that both sides are compiled with.
type host struct {
	name string
	// digest changes with the facts.
	digest string
	facts  func() ([]byte, error)
	// file is where the repository has the facts, if it does.
	file string
}

var factsFile = regexp.MustCompile(`(?:^|/)(\w[^/]*)\.(?i:ya?ml|json)$`)

// hostOf returns the host that a file in the facts folder is for, if any.
func hostOf(file string) string {
	if match := factsFile.FindStringSubmatch(file); match != nil {
		return match[1]
	}
	return ""
}

// hosts takes a host's facts from the trusted tree, or else from PuppetDB, and
// only then from the change, which therefore cannot drop or disguise a host.
func (e *evaluator) hosts(ctx context.Context) (map[string]*host, error) {
	return e.fleet.Get(func() (map[string]*host, error) {
		known, err := e.knownHosts(ctx)
		if err != nil {
			return nil, err
		}
		all, err := hostsIn(e.tree, e.settings.Facts)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, known)
		return all, nil
	})
}

func (e *evaluator) knownHosts(ctx context.Context) (map[string]*host, error) {
	return e.known.Get(func() (map[string]*host, error) {
		saved, err := hostsIn(e.trusted, e.settings.Facts)
		if path.IsAbs(e.settings.Facts) {
			saved, err = e.outsideHosts(ctx)
		}
		db := e.setup.Grants.Puppet.PuppetDB
		if err != nil || db == nil {
			return saved, err
		}
		reported, err := e.reportedHosts(ctx)
		if err != nil {
			return nil, fmt.Errorf("asking PuppetDB for facts: %w", err)
		}
		maps.Copy(reported, saved)
		return reported, nil
	})
}

// reportedHosts keeps PuppetDB's facts on disk, where no sandbox shows them, so that memory does not grow with the fleet.
func (e *Engine) reportedHosts(ctx context.Context) (map[string]*host, error) {
	db, err := puppetdb.New(e.setup.Grants.Puppet.PuppetDB)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	dir, err := e.workspace.folder()
	if err != nil {
		return nil, err
	}
	hosts := map[string]*host{}
	return hosts, db.EachNode(ctx, func(name string, values *value.Value) error {
		file := filepath.Join(dir, "facts-"+digest.Of(name))
		hosts[name] = &host{name: name, digest: digest.Of(string(facts.Steady(values, "").AppendJSON(nil))),
			facts: func() ([]byte, error) { return os.ReadFile(file) }}
		return os.WriteFile(file, facts.Named(name, values.AppendJSON(nil)), 0o600)
	})
}

func (e *Engine) outsideHosts(ctx context.Context) (map[string]*host, error) {
	fetched, err := e.workspace.repositories(ctx)
	if err != nil {
		return nil, err
	}
	folder, err := git.Folder(remap(e.settings.Facts, fetched))
	if err != nil {
		return nil, fmt.Errorf("reading the facts: %w", err)
	}
	hosts, err := hostsIn(folder, ".")
	for _, h := range hosts {
		h.file = ""
	}
	return hosts, err
}

func (e *evaluator) savedFacts(ctx context.Context) ([]engine.Part, error) {
	known, err := e.knownHosts(ctx)
	return engine.FileParts(e.tree.Under(e.settings.Facts), func(file git.File) bool { return known[hostOf(file.Path)] != nil }), err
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
			return facts.Read(name, text)
		}}
	}
	return hosts, nil
}
