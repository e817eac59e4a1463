package puppet

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/git"
)

// The kinds of input that a catalog has beside paths, and Hiera keys, which are sections.
const (
	toolsInput engine.Kind = "tools"
	// factsInput is the facts of the host that the key names: all, or those whose names follow.
	factsInput engine.Kind = "facts"
	// encInput is the ENC's answer for the host that the key names.
	encInput engine.Kind = "enc"
	// encFilesInput accounts for what the ENC may read. Its answer does the selecting.
	encFilesInput engine.Kind = "enc files"
	// environmentInput is what every compile reads before the tracer starts.
	environmentInput engine.Kind = "environment"
	// reachInput is the files whose reach is at least the key, a number.
	reachInput engine.Kind = "reach"
	// nodeBlockInput and nodeClashInput are parts of the main manifest at the path.
	nodeBlockInput engine.Kind = "node block"
	nodeClashInput engine.Kind = "node clash"
	// existsInput is whether each path of the key is a file, a folder or absent.
	existsInput engine.Kind = "exists"
	// providersInput is the providers of the key's resource types.
	providersInput engine.Kind = "providers"
	outerInput     engine.Kind = "outer"
	dnsInput       engine.Kind = "dns"
)

// The kinds that only lead into gaps.
const (
	// savedFactsInput is the tree's own facts of the hosts that the trusted tree has.
	savedFactsInput engine.Kind = "saved facts"
	// everyAgentInput is the code that all agents run, and agentInput that of the key's resource types.
	everyAgentInput engine.Kind = "code of every agent"
	agentInput      engine.Kind = "agent code"
	// readableInput is all that could act on a compile whose trace is incomplete.
	readableInput engine.Kind = "readable"
	// patternInput is the files that the key would name, with any value in the place of absentMark.
	patternInput engine.Kind = "pattern"
)

func (e *evaluator) Read(ctx context.Context, in engine.Input) ([]engine.Part, error) {
	switch in.Kind {
	case toolsInput:
		tools, err := e.workspace.fingerprint()
		settings, settingsErr := yaml.Marshal(e.settings)
		part := engine.Part{Name: "Puppet or its settings", ID: digest.Of(tools, string(settings))}
		return []engine.Part{part}, cmp.Or(err, settingsErr)
	case factsInput:
		return e.readFacts(ctx, in)
	case savedFactsInput:
		return e.savedFacts(ctx)
	case readableInput:
		return e.readable(ctx)
	case encInput:
		answer, err := e.classify(ctx, in.Key)
		if errors.Is(err, errOwnENC) { // what that means for the host is for Evaluate to say
			return nil, nil
		}
		return []engine.Part{{Name: "the ENC's answer", ID: digest.Of(answer)}}, err
	case nodeBlockInput:
		return e.readNodeBlock(ctx, in), nil
	case nodeClashInput:
		return e.readNodeClashes(ctx, in), nil
	case outerInput:
		return e.readOuter(ctx, in)
	case dnsInput:
		return e.readDNS(ctx, in)
	case engine.Section:
		if strings.HasPrefix(in.Key, factsSection) {
			return e.readFacts(ctx, in)
		}
		return e.keys.read(ctx, e.tree, in), nil
	}
	return e.readFiles(in)
}

// readFiles reads the kinds that the tree's listing tells.
func (e *evaluator) readFiles(in engine.Input) ([]engine.Part, error) {
	l := e.layout()
	switch in.Kind {
	case encFilesInput:
		parts := engine.FileParts(e.tree.Under("."), func(file git.File) bool { return l.reach(file) == outside })
		for i := range parts {
			parts[i].ID = ""
		}
		return parts, nil
	case environmentInput:
		installed := engine.Part{Name: "what the `Puppetfile` installs", ID: e.modules.key(e.tree)}
		return append(l.environment(), installed), nil
	case reachInput:
		least, err := strconv.Atoi(in.Key)
		return l.reaching(reach(least)), err //nolint:gosec // inputs made the key from a reach
	case engine.Everything:
		return l.reaching(traced), nil
	case existsInput:
		return readExistence(e.tree, splitKey(in.Key)), nil
	case providersInput:
		return l.pluginsOf(splitKey(in.Key), providerDir), nil
	case agentInput:
		return l.pluginsOf(splitKey(in.Key), providerDir, typeDir), nil
	case everyAgentInput:
		return engine.FileParts(e.tree.Under("."), l.runsOnEveryAgent), nil
	case patternInput:
		return readPattern(e.tree, in.Key)
	}
	return nil, errors.New("the cache names an input that this version does not know: " + string(in.Kind))
}

// wildcards turns a quoted path of Hiera's, which may be a glob, into a regular expression.
var wildcards = strings.NewReplacer(absentMark, "[^/]+", `\*\*/`, "(.*/)?", `\*`, "[^/]*")

func readPattern(tree *git.Tree, name string) ([]engine.Part, error) {
	pattern, err := regexp.Compile("^" + wildcards.Replace(regexp.QuoteMeta(name)) + "$")
	if err != nil {
		return nil, err
	}
	return engine.FileParts(tree.Under("."), func(file git.File) bool { return pattern.MatchString(file.Path) }), nil
}

func readExistence(tree *git.Tree, names []string) (parts []engine.Part) {
	for _, name := range names {
		file, found := tree.Entry(name)
		switch part := (engine.Part{Name: "whether `" + name + "` exists"}); {
		case found && !file.Readable():
			parts = append(parts, engine.FilePart(file))
		case found:
			part.ID = "file"
			parts = append(parts, part)
		case len(tree.Under(name)) > 0:
			part.ID = "folder"
			parts = append(parts, part)
		}
	}
	return parts
}

func (e *evaluator) readDNS(ctx context.Context, in engine.Input) (parts []engine.Part, _ error) {
	for _, question := range splitKey(in.Key) {
		answer := e.resolver.Ask(ctx, question)
		if answer.Error != "" {
			return nil, errors.New(answer.Error)
		}
		name := "what DNS says of `" + question + "`"
		parts = append(parts, engine.Part{Name: name, ID: digest.Of(answer.Records...)})
	}
	return parts, nil
}
