// Package salt renders pillars, states and the files behind them with real Salt, in warm sandboxed workers.
//
// It runs no state. Every render says what it read, and what it could not find out.
package salt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/salt/grains"
	"fleetdiff/internal/config"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
	"fleetdiff/internal/private"
	"fleetdiff/internal/secrets"
)

const (
	usualPillarTop = "pillar/top.sls"
	usualStatesTop = "salt/top.sls"
)

// Find returns the engine if the settings ask for it or a tree has a top file in its usual place.
func Find(setup *engine.Setup, trees ...*git.Tree) ([]engine.Engine, error) {
	hasTop := func(tree *git.Tree) bool { return tree.Has(usualPillarTop) || tree.Has(usualStatesTop) }
	if setup.Settings.Salt == nil && !slices.ContainsFunc(trees, hasTop) {
		return nil, nil
	}
	return newEngine(setup, *cmp.Or(setup.Settings.Salt, &config.Salt{}), nil)
}

func newEngine(setup *engine.Setup, settings config.Salt, inventory engine.Engine) ([]engine.Engine, error) {
	if err := config.ValidateRepositories("salt.repositories", setup.Grants.Salt.Repositories); err != nil {
		return nil, err
	}
	e := &Engine{setup: setup, settings: settings, inventory: inventory}
	e.rules = secrets.NewRules(setup.Settings.Secrets)
	e.fingerprint = sync.OnceValues(e.findFingerprint)
	e.repositories.Repositories, e.repositories.Listings = setup.Grants.Salt.Repositories, setup.Downloads
	e.served.Limit = filesKept
	return []engine.Engine{e}, nil
}

// An Engine renders the minions of one master.
type Engine struct {
	setup    *engine.Setup
	settings config.Salt
	// inventory is reclass, if that gives the minions their pillars and their states' names.
	inventory    engine.Engine
	repositories private.Set
	rules        *secrets.Rules
	// fingerprint stands for everything but the trees that a minion depends on.
	fingerprint func() (string, error)
	saved       memo.Map[*git.Tree, savedMinions]
	// served holds the content of the files that states copy as they are, by id.
	served memo.Map[string, served]
}

type savedMinions struct {
	byName map[string]*grains.Minion
	err    error
}

// Info describes the engine. An inventory keeps its name.
func (e *Engine) Info() engine.Info {
	info := engine.Info{Name: "salt", Noun: "host", Unit: "item", Unstable: true, Cached: true,
		Topics: []string{mineTopic},
		NoTargets: "there is a Salt tree, but no minion: save their grains with " +
			"`salt '*' grains.items --out=json --static > grains.json`, or put `disable: [salt]` in " + config.FileName}
	if e.inventory != nil {
		own := e.inventory.Info()
		info.Name, info.NoTargets, info.Topics = own.Name, own.NoTargets, append(info.Topics, own.Topics...)
	}
	return info
}

// Open returns an evaluator that starts workers when it is first asked to render.
func (e *Engine) Open(ctx context.Context, tree, trusted *git.Tree) (_ engine.Evaluator, err error) {
	opened := &evaluator{Engine: e, tree: tree, trusted: trusted}
	opened.offered.Limit = 2
	opened.minionsIn = func(tree *git.Tree) (map[string]*grains.Minion, error) { return e.readMinions(ctx, tree) }
	opened.minions = sync.OnceValues(func() (map[string]*grains.Minion, error) { return opened.findMinions(ctx) })
	if e.inventory != nil {
		if opened.nodes, err = e.inventory.Open(ctx, tree, trusted); err != nil {
			return nil, err
		}
	}
	return opened, nil
}

// Close removes the operator's repositories. Workers belong to a tree.
func (e *Engine) Close() error {
	if e.inventory == nil {
		return e.repositories.Close()
	}
	return errors.Join(e.inventory.Close(), e.repositories.Close())
}

// readMinions returns those whose grains a tree holds.
func (e *Engine) readMinions(ctx context.Context, tree *git.Tree) (map[string]*grains.Minion, error) {
	saved := e.saved.Get(tree, func() savedMinions {
		minions, err := grains.Find(ctx, tree, e.settings.Grains, e.setup.Grants)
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
	settings, err := json.Marshal(
		[]any{workerSettings(e.settings), grants.Paths, grants.Salt.Repositories, grants.Network, grants.NoSandbox},
		json.Deterministic(true))
	if err != nil {
		return "", fmt.Errorf("salt.options and salt.stubs must be what JSON can hold, "+
			"with keys that are text: %w", err)
	}
	parts := append(grants.Environment(), digest.Embedded(workerFiles), install.fingerprint(), string(settings))
	return digest.Of(parts...), nil
}
