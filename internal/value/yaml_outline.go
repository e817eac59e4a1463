package value

import (
	"bytes"
	"slices"

	"go.yaml.in/yaml/v3"
)

// An Outline says on which lines a YAML file writes a key, and the keys below it.
type Outline struct {
	// First and Last are 0 if part of the value is written elsewhere, behind an alias.
	First, Last int
	keys        map[string]*Outline
}

// OutlineYAML returns the outline of a file, or nil if it is not valid YAML.
func OutlineYAML(text []byte) *Outline {
	root, err := ParseYAML(text)
	if err != nil {
		return nil
	}
	if root == nil {
		return &Outline{}
	}
	return outline(root, 1, bytes.Count(text, []byte("\n"))+1)
}

func outline(node *yaml.Node, first, last int) *Outline {
	o := &Outline{First: first, Last: last, keys: map[string]*Outline{}}
	elsewhere := node.Kind != yaml.MappingNode && hasAlias(node)
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		key, end := node.Content[i], last
		if i+2 < len(node.Content) {
			end = max(key.Line, node.Content[i+2].Line-1)
		}
		o.keys[key.Value] = outline(node.Content[i+1], key.Line, end)
		elsewhere = elsewhere || o.keys[key.Value].First == 0
	}
	if elsewhere {
		o.First, o.Last = 0, 0
	}
	return o
}

func hasAlias(node *yaml.Node) bool {
	return node.Kind == yaml.AliasNode || slices.ContainsFunc(node.Content, hasAlias)
}

// Get follows map keys, and returns nil where the file does not write such a path.
func (o *Outline) Get(path ...string) *Outline {
	for i := 0; o != nil && i < len(path); i++ {
		o = o.keys[path[i]]
	}
	return o
}
