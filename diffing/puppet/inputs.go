package puppet

import (
	"cmp"
	"context"
	"strconv"

	"go.yaml.in/yaml/v3"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/git"
)

// The kinds of input that a catalog has beside paths, and Hiera keys, which are sections.
const (
	toolsInput engine.Kind = "tools"
	// factsInput and encInput are those of the host that the key names.
	factsInput engine.Kind = "facts"
	encInput   engine.Kind = "enc"
	// encFilesInput accounts for what the ENC may read. Its answer does the selecting.
	encFilesInput engine.Kind = "enc files"
	// environmentInput is what every compile reads before the tracer starts.
	environmentInput engine.Kind = "environment"
	// reachInput is the files whose reach is at least the key, a number.
	reachInput engine.Kind = "reach"
	// savedFactsInput is the tree's own facts of the hosts that the trusted tree has.
	savedFactsInput engine.Kind = "saved facts"
	agentInput      engine.Kind = "agent code"
)

var pathKinds = map[string]engine.Kind{"file": engine.File, "listing": engine.Listing}

var untraceable = map[string]string{
	"plain":   "the plain compiler records no traces",
	"hook":    "this version of Puppet cannot be traced",
	"program": "the compile starts a program that may read it",
}

// inputs returns all that a compile depends on: what the tracer saw, and what it cannot see.
func (e *evaluator) inputs(host string, used *uses) []engine.Input {
	widest, why := unaccounted, "traces cannot tell which hosts use it"
	if used.Everything != "" {
		widest, why = outside, cmp.Or(untraceable[used.Everything], untraceable["program"])
	} else if used.Backend != "" {
		widest, why = data, "the Hiera backend `"+used.Backend+"` or Puppet itself may read it"
	}
	inputs := []engine.Input{{Kind: toolsInput}, {Kind: factsInput, Key: host}, {Kind: environmentInput},
		{Kind: reachInput, Key: strconv.Itoa(int(widest)), Maybe: true, Why: why}}
	for kind, names := range used.Paths {
		for _, name := range names {
			inputs = append(inputs, engine.Input{Kind: cmp.Or(pathKinds[kind], engine.Folder), Path: name})
		}
	}
	for _, probe := range used.Probes {
		inputs = append(inputs, hieraInput(probe.File, probe.JSON, probe.Keys))
	}
	if len(e.settings.ENC) > 0 { // last, since it starts a program
		inputs = append(inputs, engine.Input{Kind: encFilesInput, Maybe: true}, engine.Input{Kind: encInput, Key: host})
	}
	return inputs
}

// untraced says why no record can stand for a compile: what the network answers may differ next time.
func (e *evaluator) untraced(used *uses) string {
	switch grants := e.setup.Grants; {
	case !grants.Network && !grants.NoSandbox:
		return ""
	case used.Network:
		return "its compile uses the network"
	case used.Everything != "":
		return "its compile runs code that cannot be traced, and that has the network"
	}
	return ""
}

func (e *evaluator) Read(ctx context.Context, in engine.Input) ([]engine.Part, error) {
	files := e.tree.Under(".")
	switch in.Kind {
	case toolsInput:
		tools, err := e.workspace.fingerprint(ctx)
		settings, settingsErr := yaml.Marshal(e.settings)
		return []engine.Part{{Name: "Puppet or its settings", ID: digest.Of(tools, string(settings))}}, cmp.Or(err, settingsErr)
	case factsInput:
		hosts, err := e.hosts(ctx)
		if h := hosts[in.Key]; h != nil {
			return []engine.Part{{File: h.file, Name: "its facts", ID: h.digest}}, nil
		}
		return nil, err
	case encInput:
		answer, err := e.classify(ctx, in.Key)
		return []engine.Part{{Name: "the ENC's answer", ID: digest.Of(answer)}}, err
	case encFilesInput:
		parts := engine.FileParts(files, func(file git.File) bool { return e.layout().reach(file) == outside })
		for i := range parts {
			parts[i].ID = ""
		}
		return parts, nil
	case environmentInput:
		return append(e.layout().environment(), engine.Part{Name: "what the `Puppetfile` installs", ID: e.modules.key(e.tree)}), nil
	case reachInput:
		least, err := strconv.Atoi(in.Key)
		return engine.FileParts(files, func(file git.File) bool { return int(e.layout().reach(file)) >= least }), err
	case engine.Everything:
		return engine.FileParts(files, func(file git.File) bool { return e.layout().reach(file) > outside }), nil
	case savedFactsInput:
		return e.savedFacts(ctx)
	case agentInput:
		return engine.FileParts(files, e.layout().runsOnAgents), nil
	}
	return e.keys.read(ctx, e.tree, in), nil
}

func (e *evaluator) gaps(compiled *result) []engine.Gap {
	gaps := []engine.Gap{
		{Harmless: true, Through: engine.Input{Kind: savedFactsInput},
			Message: "Both sides were compiled with the old facts."},
		{Harmless: true, Through: engine.Input{Kind: agentInput},
			Message: "That is code that runs on the agents; catalogs do not show what it does."},
	}
	if compiled.LacksModules {
		gaps = append(gaps, engine.Gap{Through: engine.Input{Kind: engine.File, Path: e.modules.name()},
			Message: "Its modules were not installed, so its effect cannot be told. " + installAdvice})
	}
	return gaps
}
