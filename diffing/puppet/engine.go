package puppet

import (
	"context"
	"fmt"
	"path"
	"sync"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
	"fleetdiff/internal/secrets"
)

// An Engine compiles the hosts of one environment.
type Engine struct {
	setup     *engine.Setup
	info      engine.Info
	settings  config.Puppet
	rules     *secrets.Rules
	workspace workspace
	keys      keyReader
	modules   puppetfiles
	// known are the hosts of the trusted tree and of PuppetDB.
	known memo.Once[map[string]*host]
}

func newEngine(setup *engine.Setup, info engine.Info, settings config.Puppet) *Engine {
	e := &Engine{setup: setup, info: info, settings: settings, rules: secrets.NewRules(setup.Settings.Secrets)}
	e.info.NoTargets = fmt.Sprintf("found no Puppet hosts: put each one's facts in %s, or grant PuppetDB", path.Join(settings.Facts, "HOST.yaml"))
	e.workspace.grants, e.keys.workspace = setup.Grants, &e.workspace
	e.modules.store, e.modules.workspace, e.modules.settings = setup.Downloads, &e.workspace, &e.settings
	return e
}

// Info describes the engine.
func (e *Engine) Info() engine.Info { return e.info }

// Open returns an evaluator that checks the tree out when it is first asked to compile.
func (e *Engine) Open(_ context.Context, tree, trusted *git.Tree) (engine.Evaluator, error) {
	layout := sync.OnceValue(func() *layout { return newLayout(tree, &e.settings) })
	return &evaluator{Engine: e, tree: tree, trusted: trusted, layout: layout}, nil
}

// Close removes the checkouts of all trees.
func (e *Engine) Close() error {
	e.keys.close()
	return e.workspace.remove()
}
