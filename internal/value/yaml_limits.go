package value

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// The YAML library builds a whole document before it can be looked at, at about 200 bytes a value.
const (
	maxYAMLEntries = 500_000
	maxYAMLValues  = 2 * maxYAMLEntries
	// maxAliasedText is how much text aliases may add to a document.
	maxAliasedText = 32 << 20
)

// ErrTooManyEntries is returned for YAML that is too large to parse at once.
var ErrTooManyEntries error = &LineError{
	Message: fmt.Sprintf("the YAML has more than the limit of %d keys and list items", maxYAMLEntries),
}

// countEntries is at least the number of keys and list items in data. It counts punctuation, also inside strings.
func countEntries(data []byte) int {
	count := 0
	for i, c := range data {
		switch c {
		case ',', '[', '{':
			count++
		case '-', ':', '?':
			// Three of YAML's line breaks are not ASCII.
			if i+1 == len(data) || data[i+1] <= ' ' || data[i+1] == 0xc2 || data[i+1] == 0xe2 {
				count++
			}
		}
	}
	return count
}

// maxDecodedKeys is how many keys a map may have if the library is to decode it.
const maxDecodedKeys = 1000

// CheckYAMLKeys refuses a map with a key twice, or with very many. It must come before the library decodes a node
// into Go values: that compares every key with every other, and keeps a message for each pair that is equal.
func CheckYAMLKeys(node *yaml.Node) error {
	node = FollowAlias(node)
	if node.Kind == yaml.MappingNode {
		if len(node.Content) > 2*maxDecodedKeys {
			return ErrorAt(node, "a map has more than the limit of %d keys", maxDecodedKeys)
		}
		lines := map[string]int{}
		for i := 0; i < len(node.Content); i += 2 {
			key := node.Content[i]
			if first, seen := lines[key.Value]; seen {
				return ErrorAt(key, "the key %.40q is already set on line %d", key.Value, first)
			}
			lines[key.Value] = key.Line
		}
	}
	for _, child := range node.Content {
		if err := CheckYAMLKeys(child); err != nil {
			return err
		}
	}
	return nil
}

// An expansion is how much more a document may hold, with its aliases followed.
type expansion struct{ values, text int }

func (left *expansion) spend(node *yaml.Node, depth int) error {
	target := FollowAlias(node)
	left.values--
	left.text -= len(target.Value)
	switch {
	case depth > MaxDepth:
		return ErrorAt(node, "%v", ErrTooDeep)
	case left.values < 0:
		return ErrorAt(node, "the document has more than the limit of %d values once its aliases are expanded",
			maxYAMLValues)
	case left.text < 0:
		return ErrorAt(node, "aliases add more than the limit of %d MiB of text", maxAliasedText>>20)
	}
	for _, child := range target.Content {
		if err := left.spend(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}
