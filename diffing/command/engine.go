// Package command compares what any tool prints about its targets, as JSON or
// YAML. Nothing says what such a tool reads, so every target is evaluated.
package command

import (
	"cmp"
	"context"
	"fmt"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
)

// Find returns an engine for each entry of the settings' commands.
func Find(setup *engine.Setup, _ ...*git.Tree) (engines []engine.Engine, _ error) {
	for _, settings := range setup.Settings.Commands {
		engines = append(engines, &Engine{settings: settings, grants: setup.Grants})
	}
	return engines, nil
}

// An Engine runs one entry of the settings' commands.
type Engine struct {
	settings config.Command
	grants   config.Grants
}

// Info describes the engine.
func (e *Engine) Info() engine.Info {
	return engine.Info{Name: e.settings.Name, Noun: cmp.Or(e.settings.Noun, "host"), Unit: "key", Unstable: true,
		NoTargets: fmt.Sprintf("`%s` lists no targets", e.settings.List[0])}
}

// Open returns an evaluator that checks the tree out when it is first asked.
func (e *Engine) Open(_ context.Context, tree, _ *git.Tree) (engine.Evaluator, error) {
	return &evaluator{Engine: e, tree: tree, timesFresh: map[string]int{}}, nil
}

// Check has nothing to add: listing the targets starts the tool.
func (*Engine) Check(context.Context) (string, error) { return "", nil }

// Close has nothing to end.
func (*Engine) Close() error { return nil }
