package reclass

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/value"
)

// maxSourceSize is far above any real class; the YAML parser needs many times a file's size.
const maxSourceSize = 8 << 20

// A source is one parsed class or node file.
type source struct {
	path   string
	id     string // of its content
	serial uint32 // distinct in a run

	classes             []include
	applications        []string // in order; a leading ~ removes
	parameters, exports *node
	environment         *value.Value
	hasQuery            bool
	// sectionLines has the first and last line of applications and environment.
	sectionLines map[string][2]int
	// problem is set if the file cannot be used.
	problem *engine.Problem
}

// An include is an entry of a classes list, with a relative name made absolute.
type include struct {
	name string
	line int
}

// parseSource reads the file of the class or node called name.
func parseSource(o *options, name, path string, data []byte) *source {
	s := &source{path: path, parameters: emptyDict, exports: emptyDict}
	if len(data) > maxSourceSize {
		message := fmt.Sprintf("the file is larger than the limit of %d MiB for a reclass file", maxSourceSize>>20)
		s.problem = &engine.Problem{Message: message, File: path,
			Origins: []engine.Origin{{File: path, Relation: engine.Read}}}
		return s
	}
	p := sourceParser{options: o, source: s, lines: bytes.Split(data, []byte("\n"))}
	if err := p.document(name, data); err != nil {
		s.problem = &engine.Problem{Message: err.Error(), File: path}
		if lineErr, ok := errors.AsType[*value.LineError](err); ok {
			s.problem.Message, s.problem.Line = lineErr.Message, lineErr.Line
		}
		// A parser often stumbles some lines after the mistake.
		s.problem.Origins = []engine.Origin{{File: path, Relation: engine.Read}}
	}
	return s
}

type sourceParser struct {
	*options
	*source
	lines [][]byte
	keys  []string // that lead to the value being read
}

func (p *sourceParser) document(name string, data []byte) error {
	root, err := value.ParseYAML(data)
	if err != nil || root == nil || isNull(root) {
		return err
	}
	if root.Kind != yaml.MappingNode {
		return value.ErrorAt(root, "the file must be a map with keys such as `classes` and `parameters`")
	}
	pairs, err := value.YAMLPairs(root)
	for i := 0; err == nil && i < len(pairs); i += 2 {
		content := value.FollowAlias(pairs[i+1])
		key, last := pairs[i].Value, nextLine(pairs, i+2, len(p.lines))
		if key == "applications" || key == "environment" {
			if p.sectionLines == nil {
				p.sectionLines = map[string][2]int{}
			}
			p.sectionLines[key] = [2]int{pairs[i].Line, last}
		}
		switch key {
		case "classes":
			p.classes, err = includes(name, content)
		case "applications":
			p.applications, err = texts(key, content)
		case "parameters":
			p.parameters, err = p.section(key, content, last)
		case "exports":
			p.exports, err = p.section(key, content, last)
		case "environment":
			p.environment, err = value.FromYAMLNode(content)
		default:
			_, err = value.FromYAMLNode(content) // ignored, but it must load
		}
	}
	return err
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// nextLine returns the last line that the sibling before siblings[i] can reach.
func nextLine(siblings []*yaml.Node, i, last int) int {
	if i < len(siblings) {
		return siblings[i].Line - 1
	}
	return last
}

func texts(key string, n *yaml.Node) ([]string, error) {
	if n.Kind != yaml.SequenceNode && !isNull(n) {
		return nil, value.ErrorAt(n, "`%s` must be a list", key)
	}
	all := make([]string, len(n.Content))
	for i, entry := range n.Content {
		v, err := value.FromYAMLNode(entry)
		if err != nil {
			return nil, err
		}
		if v.Kind != value.String || v.Text == "" {
			return nil, value.ErrorAt(entry,
				"each entry of `%s` must be a name; quote one that looks like a number", key)
		}
		all[i] = v.Text
	}
	return all, nil
}

func includes(owner string, n *yaml.Node) ([]include, error) {
	names, err := texts("classes", n)
	all := make([]include, len(names))
	for i, name := range names {
		if strings.ContainsAny(name, " /") {
			return nil, value.ErrorAt(n.Content[i], "the class name `%s` must not hold a space or a slash", name)
		}
		// Each leading dot drops one part of the including class's name.
		if rest := strings.TrimLeft(name, "."); rest != name {
			parts := strings.Split(owner, ".")
			name = strings.Join(append(parts[:max(len(parts)-(len(name)-len(rest)), 0)], rest), ".")
		}
		all[i] = include{name, n.Content[i].Line}
	}
	return all, err
}

func (p *sourceParser) section(key string, n *yaml.Node, last int) (*node, error) {
	if isNull(n) {
		return emptyDict, nil
	}
	if n.Kind != yaml.MappingNode {
		return nil, value.ErrorAt(n, "`%s` must be a map", key)
	}
	return p.convert(n, last, true)
}
