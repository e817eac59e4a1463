package puppet

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
	"fleetdiff/internal/memo"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/selector"
	"fleetdiff/internal/trace"
)

// cacheFormat changes with the meaning of what the cache holds.
const cacheFormat = "1"

// An Engine compiles the hosts of one environment.
type Engine struct {
	job       *diffing.Job
	traits    engine.Info
	settings  config.Puppet
	rules     *secrets.Rules
	workspace workspace
	archive   archive
	modules   puppetfiles
	sides     [2]side
	changes   func() []change
	fleet     memo.Once[*fleet]
	key       memo.Once[string]
	// bases holds a host's base from its evaluation to that of its head.
	bases sync.Map
}

type side struct {
	layout   func() *layout
	compiler memo.Once[*compiler]
}

// compiled is one host at one tree.
type compiled struct {
	record *record
	result *result
	// snapshot is set if making the record has already paid for it.
	snapshot *engine.Snapshot
}

func newEngine(job *diffing.Job, traits engine.Info, settings config.Puppet) *Engine {
	e := &Engine{job: job, traits: traits, settings: settings, rules: secrets.NewRules(job.Settings.Secrets)}
	e.workspace.grants = job.Grants
	e.archive.store, e.archive.reader.workspace = trace.Store{Cache: job.Cache}, &e.workspace
	e.modules.store, e.modules.workspace, e.modules.settings = e.archive.store, &e.workspace, &e.settings
	for _, which := range []diffing.Side{diffing.Base, diffing.Head} {
		e.sides[which].layout = sync.OnceValue(func() *layout { return newLayout(job.Tree(which), &e.settings) })
	}
	e.changes = sync.OnceValue(func() []change {
		return classifyChanges(e.sides[diffing.Base].layout(), e.sides[diffing.Head].layout())
	})
	return e
}

func (e *Engine) Traits() engine.Info { return e.traits }

func (e *Engine) Evaluate(ctx context.Context, which diffing.Side, name string) (*engine.Snapshot, error) {
	hosts, err := e.hosts(ctx)
	if err != nil {
		return nil, err
	}
	h := hosts.byName[name]
	if h == nil {
		return nil, fmt.Errorf("there are no facts for %s", name)
	}
	var c *compiled
	switch which {
	case diffing.Base:
		c, err = e.base(ctx, h)
	case diffing.Head:
		c, err = e.head(ctx, h)
	default:
		which = diffing.Base
		c, err = e.compile(ctx, which, h)
	}
	if err != nil {
		return nil, err
	}
	if c.snapshot == nil {
		if c.snapshot, _, err = c.result.snapshot(e.rules); err != nil {
			return nil, err
		}
	}
	snapshot := *c.snapshot
	snapshot.Problems, snapshot.Notes = slices.Clone(snapshot.Problems), slices.Clone(snapshot.Notes)
	if h.factsChanged {
		snapshot.Notes = append(snapshot.Notes, "The change edits or deletes the facts of these hosts; both sides were compiled with the old facts.")
	}
	return &snapshot, e.explain(ctx, which, c, &snapshot)
}

func (e *Engine) base(ctx context.Context, h *host) (*compiled, error) {
	r, err := e.recorded(ctx, h)
	if err != nil {
		return nil, err
	}
	c := &compiled{record: r}
	if r != nil {
		c.result = e.archive.result(r)
	}
	if c.result == nil {
		if c, err = e.compile(ctx, diffing.Base, h); err != nil {
			return nil, err
		}
	}
	if len(e.changes()) > 0 { // while the cache is warmed, no head follows
		e.bases.Store(h.name, c)
	}
	return c, nil
}

// head spares the compile if the base's trace shows that it would give the same, unless somebody asked for it.
func (e *Engine) head(ctx context.Context, h *host) (*compiled, error) {
	kept, _ := e.bases.LoadAndDelete(h.name)
	base, _ := kept.(*compiled)
	if base == nil || e.job.All || e.job.Only || e.reason(ctx, h, base.record) != "" ||
		e.job.Selectors.MatchContent(base.record.contents.Classes, base.record.contents.Types) ||
		slices.ContainsFunc(e.job.Selectors, func(s selector.Selector) bool { return s.MatchName(h.name) }) {
		return e.compile(ctx, diffing.Head, h)
	}
	return base, nil
}

// recorded returns the host's cached trace if it holds for the base, and otherwise nil.
func (e *Engine) recorded(ctx context.Context, h *host) (*record, error) {
	key, err := e.hostKey(ctx, h)
	if err != nil || !h.inBase {
		return nil, err
	}
	r := e.archive.get(ctx, key, e.sides[diffing.Base].layout())
	if r != nil && e.needsClassifying() {
		if classified, err := e.classify(ctx, diffing.Base, h); err != nil || classified.digest() != r.Classified {
			return nil, err
		}
	}
	return r, nil
}

// cacheKey stands for all that the catalogs of the base depend on and traces do not record.
func (e *Engine) cacheKey(ctx context.Context) (string, error) {
	tools, err := e.workspace.fingerprint(ctx)
	settings, _ := json.Marshal(e.settings)
	return trace.Digest(cacheFormat, tools, string(settings), e.sides[diffing.Base].layout().digests[unaccounted], e.modules.key(e.job.Base)), err
}

// hostKey is what the cache knows a host's base by.
func (e *Engine) hostKey(ctx context.Context, h *host) (string, error) {
	key, err := e.key.Get(func() (string, error) { return e.cacheKey(ctx) })
	return trace.Digest(key, h.name, h.digest), err
}

// compile runs Puppet, and caches what it gives for the base.
func (e *Engine) compile(ctx context.Context, which diffing.Side, h *host) (*compiled, error) {
	compiler, err := e.compiler(ctx, which)
	if err != nil {
		return nil, err
	}
	facts, err := h.facts()
	if err != nil {
		return nil, fmt.Errorf("reading the facts of %s: %w", h.name, err)
	}
	classified, err := e.classify(ctx, which, h)
	if err != nil {
		return nil, err
	}
	c, used := &compiled{result: &result{Problem: classified.problem}}, &uses{}
	if classified.problem == nil {
		if c.result, used, err = compiler.compile(ctx, request{h.name, string(facts), classified.text}); err != nil {
			return nil, err
		}
	}
	var read *catalog
	if c.snapshot, read, err = c.result.snapshot(e.rules); err != nil {
		return nil, err
	}
	key, keyErr := e.hostKey(ctx, h)
	// With the network, a failure may be a passing one.
	keep := which == diffing.Base && keyErr == nil && (c.result.Problem == nil || !e.job.Grants.Network)
	c.record = e.archive.record(ctx, e.sides[which].layout(), used, read.contents(), keep)
	if c.record.Classified = classified.digest(); keep {
		e.archive.put(key, c.record, c.result)
	}
	return c, nil
}

func (e *Engine) compiler(ctx context.Context, which diffing.Side) (*compiler, error) {
	return e.sides[which].compiler.Get(func() (*compiler, error) {
		made, err := newCheckout(ctx, &e.workspace, &e.settings, e.job.Tree(which), []string{"base", "head"}[which])
		if err != nil {
			return nil, err
		}
		compiler := newCompiler(made, e.job.Workers())
		compiler.notes, err = e.installModules(ctx, which, made)
		return compiler, err
	})
}

func (e *Engine) Close() error {
	for i := range e.sides {
		if compiler := e.sides[i].compiler.Settle(); compiler != nil {
			compiler.warm.Close()
		}
	}
	e.archive.reader.close()
	return e.workspace.remove()
}
