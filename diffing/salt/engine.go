// Package salt renders pillars with real Salt, in warm sandboxed workers.
//
// Every render says what it read. States are not rendered, so a change to them leaves minions unchecked.
package salt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
)

const usualTop = "pillar/top.sls"

// Find returns the engine if the settings ask for it or a tree has pillar/top.sls.
func Find(setup *engine.Setup, trees ...*git.Tree) ([]engine.Engine, error) {
	hasTop := func(tree *git.Tree) bool { return tree.Has(usualTop) }
	if setup.Settings.Salt == nil && !slices.ContainsFunc(trees, hasTop) {
		return nil, nil
	}
	e := &Engine{setup: setup, settings: *cmp.Or(setup.Settings.Salt, &config.Salt{})}
	e.fingerprint = sync.OnceValues(e.findFingerprint)
	return []engine.Engine{e}, nil
}

// An Engine renders the pillars of one master.
type Engine struct {
	setup    *engine.Setup
	settings config.Salt
	// fingerprint stands for everything but the trees that a pillar depends on.
	fingerprint func() (string, error)
	saved       memo.Map[*git.Tree, savedMinions]
}

type savedMinions struct {
	byName map[string]*minion
	err    error
}

// Info describes the engine.
func (*Engine) Info() engine.Info {
	return engine.Info{Name: "salt", Noun: "host", Unit: "key", Unstable: true, Cached: true,
		NoTargets: "there is a Salt pillar, but no minion: save their grains with " +
			"`salt '*' grains.items --out=json --static > grains.json`, or put `disable: [salt]` in " + config.FileName}
}

// Open returns an evaluator that starts workers when it is first asked to render.
func (e *Engine) Open(ctx context.Context, tree, trusted *git.Tree) (engine.Evaluator, error) {
	opened := &evaluator{Engine: e, tree: tree, trusted: trusted}
	opened.minionsIn = func(tree *git.Tree) (map[string]*minion, error) { return e.readMinions(ctx, tree) }
	opened.minions = sync.OnceValues(opened.findMinions)
	return opened, nil
}

// Close has nothing to end, since workers belong to a tree.
func (*Engine) Close() error { return nil }

// readMinions returns those whose grains a tree holds.
func (e *Engine) readMinions(ctx context.Context, tree *git.Tree) (map[string]*minion, error) {
	saved := e.saved.Get(tree, func() savedMinions {
		minions, err := findMinions(ctx, tree, e.settings.Grains, e.setup.Grants)
		return savedMinions{minions, err}
	})
	return saved.byName, saved.err
}

func (e *Engine) findFingerprint() (string, error) {
	install, err := findInstallation()
	if err != nil {
		return "", err
	}
	grants := e.setup.Grants
	settings, err := json.Marshal([]any{workerSettings(e.settings, grants, ""), grants.Network, grants.NoSandbox},
		json.Deterministic(true))
	if err != nil {
		return "", fmt.Errorf("salt.options and salt.stubs must be what JSON can hold, "+
			"with keys that are text: %w", err)
	}
	parts := append(grants.Environment(), digest.Embedded(workerFiles), install.fingerprint(), string(settings))
	return digest.Of(parts...), nil
}
