package puppet

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"fleetdiff/diffing/dump"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/puppet/facts"
	"fleetdiff/diffing/puppet/puppetdb"
	"fleetdiff/internal/align"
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
	// reported is set if the facts are PuppetDB's, and inPuppetDB if it has some that a file comes before.
	reported, inPuppetDB bool
	// lender names the host whose facts these are, if that is another.
	lender string
	// retired is set if the change deletes the host's only facts, and dismantled if it then is no longer compiled.
	retired, dismantled bool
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
// only then from the change, which therefore cannot disguise a host.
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
		dismantled := sync.OnceValue(func() func(string) bool { return e.dismantled(ctx) })
		for name, h := range known {
			if h.file != "" && !h.inPuppetDB && all[name] == nil {
				retired := *h
				retired.retired, retired.dismantled = true, dismantled()(name)
				h = &retired
			}
			all[name] = h
		}
		names, _ := e.newNodes(ctx)
		lendFacts(all, names)
		return all, nil
	})
}

// lendFacts adds the nodes that have no facts, each with those of the host whose name is most like its own.
func lendFacts(hosts map[string]*host, nodes []string) {
	if len(nodes) == 0 {
		return
	}
	names := slices.Sorted(maps.Keys(hosts))
	for _, node := range nodes {
		if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return dump.SameHost(name, node) }) {
			continue
		}
		lender := hosts[align.MostAlike(node, names)]
		hosts[node] = &host{name: node, digest: lender.digest, facts: lender.facts, lender: lender.name}
	}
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
		for name, h := range saved {
			h.inPuppetDB = reported[name] != nil
			reported[name] = h
		}
		return reported, nil
	})
}

// reportedHosts keeps PuppetDB's facts on disk, where no sandbox shows them,
// so that memory does not grow with the fleet.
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
		sum := digest.Of(string(facts.Steady(values, "").AppendJSON(nil)))
		hosts[name] = &host{name: name, reported: true, digest: sum,
			facts: func() ([]byte, error) { return os.ReadFile(file) }}
		return os.WriteFile(file, facts.Named(name, values.AppendJSON(nil)), 0o600)
	})
}

func (e *Engine) outsideHosts(ctx context.Context) (map[string]*host, error) {
	fetched, err := e.workspace.repositories.Checkouts(ctx, nil)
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

// savedFacts returns the tree's files of facts for known hosts. That of a retired host counts as unchanged.
func (e *evaluator) savedFacts(ctx context.Context) ([]engine.Part, error) {
	known, err := e.knownHosts(ctx)
	if err != nil {
		return nil, err
	}
	hosts, err := e.hosts(ctx)
	isKnown := func(file git.File) bool { return known[hostOf(file.Path)] != nil }
	isRetired := func(file git.File) bool {
		h := hosts[hostOf(file.Path)]
		return h != nil && h.retired
	}
	return append(engine.FileParts(e.tree.Under(e.settings.Facts), isKnown),
		engine.FileParts(e.trusted.Under(e.settings.Facts), isRetired)...), err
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

// factsSection starts the key of a section that is some facts of a file in the repository.
const factsSection = "facts "

// factsInput returns the input that stands for some of a host's facts, or for all if names is nil.
// Those of the repository are a section, which is only read again once its file differs.
func (e *evaluator) factsInput(h *host, names []string) engine.Input {
	if names == nil || h.lender != "" {
		return engine.Input{Kind: factsInput, Key: h.name}
	}
	key := h.name + "\x00" + joinKey(names)
	if h.file != "" {
		return engine.Input{Kind: engine.Section, Path: h.file, Key: factsSection + key}
	}
	return engine.Input{Kind: factsInput, Key: key}
}

func (e *evaluator) readFacts(ctx context.Context, in engine.Input) ([]engine.Part, error) {
	name, names, _ := strings.Cut(strings.TrimPrefix(in.Key, factsSection), "\x00")
	hosts, err := e.hosts(ctx)
	h := hosts[name]
	if h == nil {
		return nil, err
	}
	part := engine.Part{File: h.file, Name: "its facts", ID: h.digest}
	if h.retired {
		part.ID = "retired"
	}
	if names == "" || h.retired {
		return []engine.Part{part}, nil
	}
	if text, err := h.facts(); err == nil { // otherwise they count as a whole
		if sum, ok := facts.Digest(text, splitKey(names), h.reported); ok {
			part.ID = sum
		}
	}
	return []engine.Part{part}, nil
}
