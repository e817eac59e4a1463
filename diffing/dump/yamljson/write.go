package yamljson

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"fleetdiff/internal/value"
)

// anchorCost is about what an anchor takes in memory beside its JSON.
const anchorCost = 100

// A writer spells YAML nodes as JSON.
type writer struct {
	out   []byte
	limit int
	// full is set once something did not fit the limit.
	full bool
	// anchors has the JSON of the anchors in earlier pieces, and kept is how much that is.
	anchors map[string][]byte
	kept    int
	// standIns has the JSON behind the nodes that stand for those anchors in the current piece.
	standIns map[*yaml.Node][]byte
}

func newWriter(size, limit int) *writer {
	return &writer{out: make([]byte, 0, min(size+size/4, limit)), limit: limit,
		anchors: map[string][]byte{}, standIns: map[*yaml.Node][]byte{}}
}

func (w *writer) reset() { w.out, w.kept = w.out[:0], 0 }

// separate writes the comma before a key or item, unless it is the first.
func (w *writer) separate() {
	if last := w.out[len(w.out)-1]; last != '{' && last != '[' {
		w.out = append(w.out, ',')
	}
}

func (w *writer) open(isList bool) {
	bracket := byte('{')
	if isList {
		bracket = '['
	}
	w.out = append(w.out, bracket)
}

func (w *writer) close(isList bool) {
	bracket := byte('}')
	if isList {
		bracket = ']'
	}
	w.out = append(w.out, bracket)
}

// copyAnchored grows the output in few steps, since aliases can make it many times the size of the input.
func (w *writer) copyAnchored(json []byte) error {
	size := len(w.out) + len(json)
	if size+w.kept > w.limit {
		return w.tooLarge()
	}
	if size > cap(w.out) {
		w.out = append(make([]byte, 0, min(8*size, w.limit)), w.out...)
	}
	w.out = append(w.out, json...)
	return nil
}

func (w *writer) tooLarge() error {
	w.full = true
	return fmt.Errorf("it holds more than the limit of %d MiB once its aliases are expanded", w.limit>>20)
}

func (w *writer) write(node *yaml.Node) error {
	node = value.FollowAlias(node)
	if json, ok := w.standIns[node]; ok {
		return w.copyAnchored(json)
	}
	if node.Kind == yaml.ScalarNode {
		scalar, err := value.YAMLScalar(node)
		if len(w.out)+len(node.Value)+w.kept > w.limit {
			return w.tooLarge()
		}
		w.out = scalar.AppendJSON(w.out)
		return err
	}
	if err := value.CheckYAMLTag(node); err != nil {
		return err
	}
	isList := node.Kind == yaml.SequenceNode
	w.open(isList)
	defer w.close(isList)
	if isList {
		return w.writeItems(node.Content)
	}
	return w.writePairs(node)
}

func (w *writer) writeItems(items []*yaml.Node) error {
	for _, item := range items {
		w.separate()
		if err := w.write(item); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) writePairs(mapping *yaml.Node) error {
	pairs, err := value.YAMLPairs(mapping)
	for i := 0; err == nil && i < len(pairs); i += 2 {
		if pairs[i] == allKeys {
			err = w.writeMerged(w.standIns[pairs[i+1]])
		} else if err = w.writeKey(pairs[i]); err == nil {
			err = w.write(pairs[i+1])
		}
	}
	return err
}

func (w *writer) writeKey(node *yaml.Node) error {
	if w.standIns[value.FollowAlias(node)] != nil {
		return errBadCut
	}
	key, err := value.YAMLKey(node)
	w.separate()
	w.out = append(value.NewString(key).AppendJSON(w.out), ':')
	return err
}

// writeMerged writes the members of a map that "<<" takes from an earlier piece.
func (w *writer) writeMerged(json []byte) error {
	if json[0] != '{' {
		return errBadCut
	}
	if len(json) > len("{}") {
		w.separate()
	}
	return w.copyAnchored(json[1 : len(json)-1])
}

// allKeys is the one key of a stand-in. It shows where "<<" has merged one.
var allKeys = &yaml.Node{}

func (w *writer) standIn(node *yaml.Node) {
	node.Content = []*yaml.Node{allKeys, node}
	w.standIns[node] = w.anchors[node.Anchor]
}

// keepAnchors saves the anchored values among nodes for later pieces.
func (w *writer) keepAnchors(nodes []*yaml.Node) error {
	for _, node := range nodes {
		if node.Anchor != "" {
			start := len(w.out)
			if err := w.write(node); err != nil {
				return err
			}
			w.anchors[node.Anchor] = slices.Clone(w.out[start:])
			w.kept += len(w.out) - start + anchorCost
			w.out = w.out[:start]
		}
		if err := w.keepAnchors(node.Content); err != nil {
			return err
		}
	}
	return nil
}
