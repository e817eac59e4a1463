// Package salt renders pillars with real Salt, in warm sandboxed workers.
//
// Every render records what it read. A minion is left out only if all of that,
// and its grains, are the same after the change.
package salt

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/trace"
)

const usualTop = "pillar/top.sls"

// Open returns the Salt engine if the settings ask for it or a tree has pillar/top.sls.
func Open(job *diffing.Job) ([]diffing.Engine, error) {
	if job.Settings.Salt == nil && !job.Base.Has(usualTop) && !job.Head.Has(usualTop) {
		return nil, nil
	}
	e := &Engine{job: job, settings: *cmp.Or(job.Settings.Salt, &config.Salt{}), store: trace.Store{Cache: job.Cache}}
	e.base, e.head = newSide(e, job.Base), newSide(e, job.Head)
	e.setup = sync.OnceValues(e.fingerprint)
	e.treesDiffer = sync.OnceValue(func() bool { return len(git.Changes(job.Base, job.Head)) > 0 })
	return []diffing.Engine{e}, nil
}

type Engine struct {
	job        *diffing.Job
	settings   config.Salt
	store      trace.Store
	base, head *side
	// setup stands for everything but the trees that a pillar depends on.
	setup       func() (string, error)
	treesDiffer func() bool
	// unaffected holds a minion's base answer until its head is asked for, if that will be the same.
	unaffected sync.Map
}

func (e *Engine) Traits() engine.Info {
	return engine.Info{Name: "salt", Noun: "host", Unit: "key", Rechecks: true, Caches: true}
}

func (e *Engine) fingerprint() (string, error) {
	install, err := findInstallation()
	if err != nil {
		return "", err
	}
	settings, err := json.Marshal([]any{workerSettings(e.settings, e.job.Grants, ""), e.job.Grants.Network, e.job.Grants.NoSandbox})
	if err != nil {
		return "", fmt.Errorf("salt.options and salt.stubs must be what JSON can hold, with keys that are text: %w", err)
	}
	return trace.Digest(append(e.job.Grants.Environment(), trace.Embedded(workerFiles), install.fingerprint(), string(settings))...), nil
}

func (e *Engine) Candidates(context.Context) ([]diffing.Candidate, error) {
	before, err := e.base.minions()
	if err != nil {
		return nil, err
	}
	after, err := e.head.minions()
	if err != nil {
		return nil, err
	}
	all := maps.Clone(before)
	if maps.Copy(all, after); len(all) == 0 {
		return nil, fmt.Errorf("there is a Salt pillar, but no minion: save their grains with "+
			"`salt '*' grains.items --out=json --static > grains.json`, or put `disable: [salt]` in %s", config.FileName)
	}
	var candidates []diffing.Candidate
	for _, name := range slices.Sorted(maps.Keys(all)) {
		candidate := diffing.Candidate{Name: name, InBase: before[name] != nil, InHead: after[name] != nil, Touched: true}
		switch {
		case !candidate.InBase:
			candidate.Reason = "it is new"
		case !candidate.InHead:
			candidate.Reason = "its grains were removed"
		case before[name].id != after[name].id:
			candidate.Reason = "its grains changed"
		default:
			candidate.Touched, candidate.Reason = e.touched(before[name])
		}
		candidates = append(candidates, candidate)
	}
	return candidates, nil
}

func (e *Engine) touched(m *minion) (bool, string) {
	recorded, found := e.recorded(m)
	if !found {
		return true, "no record says which files its pillar reads"
	}
	if reason := recorded.difference(e.head); reason != "" {
		return true, reason
	}
	if len(recorded.Skipped) > 0 {
		return false, "nothing that its pillar reads changed, though " + skippedNote(recorded.Skipped)
	}
	return false, "nothing that its pillar reads changed"
}

func (e *Engine) key(m *minion) (string, error) {
	setup, err := e.setup()
	return "salt/" + trace.Digest(setup, m.name, m.id), err
}

// recorded returns the inputs of an earlier render, if the base still has them.
func (e *Engine) recorded(m *minion) (*inputs, bool) {
	var recorded inputs
	key, err := e.key(m)
	return &recorded, err == nil && e.store.GetJSON(key, &recorded) && recorded.difference(e.base) == ""
}

func (e *Engine) Evaluate(ctx context.Context, which diffing.Side, target string) (*engine.Snapshot, error) {
	s := e.base
	if which == diffing.Head {
		s = e.head
	}
	minions, err := s.minions()
	if err != nil {
		return nil, err
	}
	m := minions[target]
	if m == nil {
		return nil, fmt.Errorf("no grains are saved for %s", target)
	}
	grains, problem := m.grains()
	if problem != nil {
		return &engine.Snapshot{Problems: []engine.Problem{*problem}}, nil
	}
	if _, err := e.setup(); err != nil {
		return nil, err
	}
	request := request{Minion: target, Grains: grains.AppendJSON(nil), Afresh: which == diffing.BaseAgain}
	var result *answer
	if which == diffing.Base {
		result, err = e.renderBase(ctx, m, request)
	} else if kept, found := e.unaffected.LoadAndDelete(target); found && which == diffing.Head {
		result, _ = kept.(*answer)
	} else {
		result, err = s.render(ctx, request)
	}
	if err != nil {
		return nil, err
	}
	return result.snapshot(s.tree, m.file)
}

func (e *Engine) renderBase(ctx context.Context, m *minion, request request) (*answer, error) {
	key, err := e.key(m)
	if err != nil {
		return nil, err
	}
	result := &answer{}
	recorded, found := e.recorded(m)
	if result.inputs = recorded; !found || !e.store.GetJSON(key+recorded.digest(), result) {
		if result, err = e.base.render(ctx, request); err != nil {
			return nil, err
		}
		if result.Untraced != "" {
			return result, nil
		}
		e.store.PutJSON(key+result.inputs.digest(), result)
		e.store.PutJSON(key, result.inputs)
	}
	// Warming a cache has one tree for both sides, and never comes back for the head. Whoever asks for all trusts no record.
	if after, _ := e.head.minions(); !e.job.All && e.treesDiffer() && after[m.name] != nil && after[m.name].id == m.id && result.inputs.difference(e.head) == "" {
		e.unaffected.Store(m.name, result)
	}
	return result, nil
}

func (e *Engine) Close() error {
	return cmp.Or(e.base.close(), e.head.close())
}
