package reclass

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/value"
)

// maxProblems is how many of a host's errors are reported.
const maxProblems = 50

// A host is a node of the inventory with its classes worked out, but not merged.
type host struct {
	inventory   *inventory
	name        string
	file        *source
	environment *value.Value
	lineage     *lineage
	lineageKey  string
	problem     *engine.Problem
}

func (inv *inventory) host(name string) *host {
	file := inv.load(sourceKey{name, inv.nodes[name], true})
	h := &host{inventory: inv, name: name, file: file, lineage: &lineage{}}
	h.environment = h.file.environment
	if h.environment == nil || h.environment.Kind == value.Null {
		h.environment = value.NewString(inv.DefaultEnvironment)
	}
	h.problem = cmp.Or(inv.problem, h.file.problem)
	if h.problem != nil {
		return h
	}
	mapped, err := h.mappedClasses()
	if err != nil {
		h.problem = &engine.Problem{Message: err.Error()}
		return h
	}
	h.lineageKey = lineageKey(mapped, h.file.classes)
	h.lineage = inv.lineageOf(h.lineageKey)
	if h.lineage.personal {
		h.lineage = inv.walk(mapped, h.file.classes, h.preset)
	}
	h.problem = h.lineage.problem
	if h.problem != nil && h.problem.File == "" {
		located := *h.problem
		if at := h.lineage.problemAt; at >= 0 {
			located.File, located.Line = h.file.path, h.file.classes[at].line
		} else {
			located.Message += ", as `class_mappings` asks"
		}
		h.problem = &located
	}
	return h
}

func (h *host) mappedClasses() ([]include, error) {
	subject := h.name
	if h.inventory.ClassMappingsMatchPath {
		subject, _ = stem(h.inventory.NodesURI, h.inventory.nodes[h.name])
	}
	var mapped []include
	for _, m := range h.inventory.mappings {
		classes, err := m.classesFor(subject)
		if err != nil {
			return nil, err
		}
		for _, class := range classes {
			mapped = append(mapped, include{name: class})
		}
	}
	return mapped, nil
}

// preset returns the parameters that come before the node's classes.
func (h *host) preset() *node {
	preset := emptyDict
	if h.inventory.AutomaticParameters {
		short, _, _ := strings.Cut(h.name, ".")
		name := fromValue(value.NewSortedMap([]string{"full", "short"},
			[]*value.Value{value.NewString(h.name), value.NewString(short)}))
		preset = dictOf("_reclass_", merge(dictOf("name", name), dictOf("environment", fromValue(h.environment))))
	}
	markPersonal(preset)
	if key := h.inventory.ScalarParameters; key != "" {
		preset = merge(preset, markPersonal(dictOf(key, cmp.Or(h.file.parameters.child(key), emptyDict))))
	}
	return preset
}

func (h *host) hasExports() bool { return h.lineage.hasExports || len(h.file.exports.keys) > 0 }
func (h *host) hasQuery() bool   { return h.lineage.hasQuery || h.file.hasQuery }

// A resolver that its family helps needs only small maps, which are quicker to clear.
var (
	resolvers       = sync.Pool{New: func() any { return newResolver() }}
	helpedResolvers = sync.Pool{New: func() any { return newResolver() }}
)

// newResolver returns a resolver for the host's merged parameters, and its merged exports. common may be nil.
func (h *host) newResolver(common *resolutions) (r *resolver, exports *node) {
	mapped, own := h.lineage.merged()
	if common == nil {
		r = resolvers.Get().(*resolver)
	} else {
		r = helpedResolvers.Get().(*resolver)
		r.common = *common
	}
	r.options, r.ask = h.inventory.options, h.answer
	r.root = mergeAll([]*node{mapped.parameters, h.preset(), own.parameters, h.file.parameters})
	return r, mergeAll([]*node{mapped.exports, own.exports, h.file.exports})
}

func (r *resolver) release() {
	clear(r.own.shapes)
	clear(r.own.values)
	clear(r.followed)
	pool := &resolvers
	if r.common.values != nil {
		pool = &helpedResolvers
	}
	*r = resolver{own: r.own, followed: r.followed}
	pool.Put(r)
}

func (h *host) snapshot() *engine.Snapshot {
	if h.problem != nil {
		return &engine.Snapshot{Problems: []engine.Problem{*h.problem}}
	}
	family := h.family()
	r, exports := h.newResolver(family.common.Load())
	defer r.release()
	tracer := &tracer{host: h, root: r.root, exports: exports}
	parameters := r.value(r.root)
	r.ask = nil
	exported := r.value(exports)
	if len(r.faults) > 0 {
		return &engine.Snapshot{Problems: h.problems(r.faults, tracer)}
	}
	family.learn(h.name, r)
	return &engine.Snapshot{Origins: tracer.origins, Exports: h.export, Items: []engine.Item{
		{Address: "parameters", Role: engine.Keys, Value: parameters.Value},
		{Address: "exports", Role: engine.Keys, Value: exported.Value},
		{Address: "applications", Value: value.NewStrings(h.applications())},
		{Address: "environment", Value: h.environment},
		{Address: "classes", Role: engine.Uncounted, Value: h.lineage.classesList()},
	}}
}

func (h *host) export(topic string) []byte {
	if topic != PillarTopic {
		return nil
	}
	return h.pillar()
}

func (h *host) applications() []string {
	seen := map[string]bool{}
	all := addApplications(slices.Clone(h.lineage.applications), 0, h.file.applications)
	return slices.DeleteFunc(all, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}

func (h *host) problems(faults []*fault, t *tracer) []engine.Problem {
	limit := maxProblems
	if !h.inventory.GroupErrors {
		limit = 1
	}
	var problems []engine.Problem
	for _, f := range faults[:min(len(faults), limit)] {
		problem := engine.Problem{Message: f.message}
		if at := f.at.written(); at != nil {
			problem.File, problem.Line = at.file.path, int(at.line)
			problem.Key = strings.Join(at.keyPath(), h.inventory.Delimiter)
		}
		if f.missing != nil {
			problem.Missing = append([]string{"parameters"}, f.missing...)
		}
		problem.Origins = t.faultOrigins(f)
		problems = append(problems, problem)
	}
	return problems
}
