// Package reclass renders a reclass inventory (the salt-formulas dialect)
// straight from git, with no Python and no checkout.
//
// Each file is parsed once for both sides of a change, and runs of classes are
// merged once for all the nodes that share them. Only references are resolved
// node by node.
package reclass

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"reflect"
	"slices"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
)

// usualFolders are where an inventory is looked for when no setting says.
var usualFolders = []string{".", "reclass", "inventory"}

// Open returns the engine if the settings name an inventory or a tree has one.
func Open(job *diffing.Job) ([]diffing.Engine, error) {
	settings := job.Settings.Reclass
	if settings == nil {
		i := slices.IndexFunc(usualFolders, func(dir string) bool { return isInventory(job.Base, dir) || isInventory(job.Head, dir) })
		if i < 0 {
			return nil, nil
		}
		settings = &config.Reclass{Dir: usualFolders[i]}
	}
	e, err := newEngine(job, settings)
	if err != nil {
		return nil, err
	}
	if len(e.base.nodes)+len(e.head.nodes) == 0 {
		return nil, fmt.Errorf("the reclass inventory has no node files in %s/; set reclass.dir in %s", e.head.NodesURI, config.FileName)
	}
	return []diffing.Engine{e}, nil
}

func isInventory(tree *git.Tree, dir string) bool {
	if tree.Has(path.Join(dir, configName)) {
		return true
	}
	nodes := path.Join(dir, "nodes")
	for _, file := range tree.Under(nodes) {
		if _, ok := stem(nodes, file); !ok {
			continue
		}
		if len(tree.Under(path.Join(dir, "classes"))) > 0 {
			return true
		}
		// Git keeps no empty classes folder. Puppet's node classifiers have such files too.
		data, _ := tree.ReadFile(file.Path)
		return !tree.Has("environment.conf") && (bytes.Contains(data, []byte("parameters:")) || bytes.Contains(data, []byte("classes:")))
	}
	return false
}

type Engine struct {
	job        *diffing.Job
	base, head *inventory
}

func newEngine(job *diffing.Job, settings *config.Reclass) (*Engine, error) {
	dir := path.Clean(settings.Dir)
	headOptions, err := loadOptions(job.Head, dir, settings.Options)
	if err != nil {
		return nil, err
	}
	e := &Engine{job: job}
	if e.head, err = newInventory(job.Head, headOptions, newLibrary()); err != nil || job.Base == job.Head {
		e.base = e.head
		return e, err
	}
	baseOptions, err := loadOptions(job.Base, dir, settings.Options)
	if err == nil && !reflect.DeepEqual(baseOptions, headOptions) {
		if e.base, err = newInventory(job.Base, baseOptions, newLibrary()); err == nil {
			return e, nil
		}
	}
	e.base, _ = newInventory(job.Base, headOptions, e.head.library) // these options have just worked
	if err != nil {                                                 // the change mends them
		e.base.problem = &engine.Problem{Message: err.Error()}
	}
	return e, nil
}

func newLibrary() *library {
	shared := &library{}
	shared.merged.Limit = 2 * remembered
	return shared
}

func (*Engine) Traits() engine.Info {
	return engine.Info{Name: "reclass", Noun: "host", Unit: "key", Instant: true}
}

func (*Engine) Close() error { return nil }

func (e *Engine) Evaluate(_ context.Context, side diffing.Side, name string) (*engine.Snapshot, error) {
	inv := e.base
	if side == diffing.Head {
		inv = e.head
	}
	snapshot := inv.host(name).snapshot()
	return snapshot, e.err()
}

func (e *Engine) err() error { return cmp.Or(e.base.err(), e.head.err()) }
