package value

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"
)

// ParseYAML returns the root of the only document in data, or nil if there is
// none. It refuses a document that is too deep or too large once aliases are
// expanded, so callers may walk it freely. Errors are *LineError.
func ParseYAML(data []byte) (*yaml.Node, error) {
	if countEntries(data) > maxYAMLEntries {
		return nil, ErrTooManyEntries
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var document, second yaml.Node
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err == nil {
		if err = decoder.Decode(&second); err == nil {
			return nil, ErrorAt(&second, "a second YAML document starts here; a file may hold only one")
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, syntaxError(data, err)
	}
	left := expansion{values: maxYAMLValues, text: len(data) + maxAliasedText}
	return document.Content[0], left.spend(document.Content[0], 0)
}

// FollowAlias returns the node that an alias stands for, or node itself.
func FollowAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// YAMLPairs returns a mapping's keys and values, alternating, with "<<"
// expanded. Where a key repeats, the later pair is the one that counts.
func YAMLPairs(mapping *yaml.Node) ([]*yaml.Node, error) {
	all := mapping.Content
	if !slices.ContainsFunc(all, func(node *yaml.Node) bool { return node.Tag == "!!merge" }) {
		return all, nil
	}
	var merged, own []*yaml.Node
	for i := 0; i < len(all); i += 2 {
		if all[i].Tag != "!!merge" {
			own = append(own, all[i], all[i+1])
			continue
		}
		sources := []*yaml.Node{FollowAlias(all[i+1])}
		if sources[0].Kind == yaml.SequenceNode {
			sources = sources[0].Content
		}
		for j := len(sources) - 1; j >= 0; j-- { // the earlier source wins
			source := FollowAlias(sources[j])
			if source.Kind != yaml.MappingNode {
				return nil, ErrorAt(all[i], `"<<" needs a map or a list of maps`)
			}
			pairs, err := YAMLPairs(source)
			if err != nil {
				return nil, err
			}
			merged = append(merged, pairs...)
		}
	}
	return append(merged, own...), nil
}

// FromYAML reads one YAML 1.1 document as PyYAML's safe loader does. An empty one is null.
func FromYAML(data []byte) (*Value, error) {
	root, err := ParseYAML(data)
	if err != nil || root == nil {
		return Nil, err
	}
	return FromYAMLNode(root)
}

// FromYAMLNode converts a node that ParseYAML returned, or any node below it.
func FromYAMLNode(node *yaml.Node) (*Value, error) {
	node = FollowAlias(node)
	if node.Kind == yaml.ScalarNode {
		return YAMLScalar(node)
	}
	if err := CheckYAMLTag(node); err != nil {
		return nil, err
	}
	if node.Kind == yaml.SequenceNode {
		items := make([]*Value, len(node.Content))
		for i, child := range node.Content {
			var err error
			if items[i], err = FromYAMLNode(child); err != nil {
				return nil, err
			}
		}
		return NewList(items...), nil
	}
	pairs, err := YAMLPairs(node)
	if err != nil {
		return nil, err
	}
	members := make([]entry, len(pairs)/2)
	for i := range members {
		if members[i].key, err = YAMLKey(pairs[2*i]); err != nil {
			return nil, err
		}
		if members[i].value, err = FromYAMLNode(pairs[2*i+1]); err != nil {
			return nil, err
		}
	}
	return mapOf(members), nil
}

// CheckYAMLTag refuses a list or map with a tag that makes it something else.
func CheckYAMLTag(node *yaml.Node) error {
	if node.Tag != "!!map" && node.Tag != "!!seq" {
		return unsupportedTag(node)
	}
	return nil
}

// YAMLKey returns a map key as Python prints it.
func YAMLKey(node *yaml.Node) (string, error) {
	node = FollowAlias(node)
	if node.Kind != yaml.ScalarNode {
		return "", ErrorAt(node, "a list or map cannot be a key; if this is text with braces, quote it")
	}
	if node.Style != 0 && node.Style&yaml.TaggedStyle == 0 || node.Style == 0 && isPlainString(node.Value) {
		return node.Value, nil
	}
	if node.Value == "=" {
		return "=", nil
	}
	key, err := YAMLScalar(node)
	if err != nil {
		return "", err
	}
	return key.PythonText(), nil
}
