package reclass

import (
	"cmp"
	"context"
	"fmt"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/git"
	"fleetdiff/internal/value"
)

// The kinds of input that a node has beside its own file.
const (
	optionsInput engine.Kind = "options"
	// lineageInput is the classes that a list of includes leads to. Its key is that of the lineage.
	lineageInput engine.Kind = "lineage"
	// ownLineageInput is the same for a node, named by the key, whose class names hold references.
	ownLineageInput engine.Kind = "own lineage"
	// exportsInput is all that inventory queries can see.
	exportsInput engine.Kind = "exports"
)

// An evaluator is the inventory of one tree. A node's inputs are known from its classes, without rendering it.
type evaluator struct {
	engine.AsksNothing
	*inventory
	configFile string
}

func (e *evaluator) Close() error { return nil }

func (e *evaluator) Targets(context.Context) ([]engine.Target, error) {
	targets, source, bounds := make([]engine.Target, len(e.nodeNames)), e.source, e.appendBounds
	for i, name := range e.nodeNames {
		targets[i] = engine.Target{Name: name, Source: source, AppendBounds: bounds}
	}
	return targets, nil
}

func (e *evaluator) appendBounds(to []engine.Input, name string) []engine.Input {
	return append(to, engine.Input{Kind: engine.File, Path: e.nodes[name].Path},
		engine.Input{Kind: engine.Folder, Path: e.ClassesURI}, engine.Input{Kind: optionsInput})
}

func (e *evaluator) source(name string) (engine.Source, error) {
	h := e.host(name)
	return engine.Source{
		Inputs: h.inputs(), Incomplete: h.problem != nil, Contents: engine.Contents{Classes: h.lineage.classes},
		Exports: h.problem != nil || h.hasExports(), // a query fails on a node that does not load
	}, e.err()
}

func (e *evaluator) Evaluate(_ context.Context, request engine.Request) (*engine.Snapshot, error) {
	if _, exists := e.nodes[request.Target]; !exists {
		return &engine.Snapshot{Problems: []engine.Problem{{Message: "its node file is not found"}}}, nil
	}
	h := e.host(request.Target)
	snapshot := h.snapshot()
	snapshot.Inputs, snapshot.Contents.Classes = h.inputs(), h.lineage.classes
	return snapshot, e.err()
}

func (h *host) inputs() []engine.Input {
	inputs := []engine.Input{{Kind: engine.File, Path: h.file.path}, {Kind: optionsInput}}
	if h.lineage.personal {
		inputs = append(inputs, engine.Input{Kind: ownLineageInput, Key: h.name})
	} else if h.lineageKey != "" {
		inputs = append(inputs, engine.Input{Kind: lineageInput, Key: h.lineageKey})
	}
	if h.hasQuery() {
		inputs = append(inputs, engine.Input{Kind: exportsInput})
	}
	return inputs
}

func (e *evaluator) Read(_ context.Context, in engine.Input) (parts []engine.Part, err error) {
	switch in.Kind {
	case optionsInput:
		parts = []engine.Part{{File: e.configFile, ID: fmt.Sprintf("%#v", *e.options)}}
		if e.problem != nil {
			parts = append(parts, engine.Part{File: e.problem.File, ID: e.problem.Message})
		}
	case lineageInput:
		parts = e.lineageOf(in.Key).parts()
	case ownLineageInput:
		if _, exists := e.nodes[in.Key]; exists {
			parts = e.host(in.Key).lineage.parts()
		}
	case exportsInput:
		parts = e.exportParts()
	case engine.Everything: // another node's file reaches a node only through exports
		parts = append(engine.FileParts(e.tree.Under(e.ClassesURI), nil),
			engine.FileParts(e.tree.Under(e.NodesURI), func(file git.File) bool {
				_, isNode := stem(e.NodesURI, file)
				return !isNode
			})...)
		parts = append(parts, engine.FileParts(e.tree.Under("."), func(file git.File) bool {
			return !file.Readable() && git.Within(file.Path, e.ClassesURI) // a missing submodule may hold them all
		})...)
	}
	return parts, e.err()
}

func (l *lineage) parts() []engine.Part {
	parts := make([]engine.Part, 0, len(l.steps)+len(l.unfinished))
	for _, s := range l.steps {
		parts = append(parts, engine.Part{File: s.file.path, ID: s.file.id})
	}
	for _, file := range l.unfinished {
		parts = append(parts, engine.Part{File: file.path, ID: file.id})
	}
	return parts
}

func (e *evaluator) exportParts() (parts []engine.Part) {
	for _, p := range e.peers() {
		if p.exports == nil && p.problem == "" {
			continue
		}
		// A part that failed differs from one that is absent, and from any value.
		plain := cmp.Or(p.exports, nullNode)
		exports := value.Rewrite(plain.plainValue(), func(v *value.Value) *value.Value {
			if v == failed {
				return value.NotKnown
			}
			return v
		})
		seen := value.AppendIdentity(value.AppendIdentity([]byte(p.problem), p.environment), exports)
		seen = plain.appendJSON(seen) // for the order of its keys
		parts = append(parts, engine.Part{Name: "what `" + p.name + "` exports", ID: digest.Of(string(seen))})
	}
	return parts
}
