package reclass

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"fleetdiff/internal/value"
)

// convert makes a node of YAML that ends by line last. With prefixes set, ~ and = on keys are understood.
func (p *sourceParser) convert(y *yaml.Node, last int, prefixes bool) (n *node, err error) {
	written := y.Line
	if y.Kind == yaml.AliasNode {
		y, last = y.Alias, 0
	}
	switch y.Kind {
	case yaml.ScalarNode:
		n, err = p.scalar(y)
	case yaml.SequenceNode:
		n, err = p.list(y, last)
	default:
		n, err = p.dict(y, last, prefixes)
	}
	if err != nil {
		return nil, err
	}
	n.file, n.keyLine, n.line, n.endLine = p.source, int32(written), int32(y.Line), int32(y.Line)
	if y.Kind == yaml.ScalarNode {
		n.endLine = int32(p.endOfScalar(y, last))
	}
	return n, nil
}

func (p *sourceParser) endOfScalar(y *yaml.Node, last int) int {
	least := y.Line
	if y.Style&yaml.LiteralStyle != 0 {
		least += strings.Count(strings.TrimSuffix(y.Value, "\n"), "\n") + 1
	}
	if y.Style&yaml.LiteralStyle != 0 || y.Style&yaml.FoldedStyle == 0 && !strings.ContainsAny(y.Value, " \n") {
		return least
	}
	for last = min(last, len(p.lines)); last > least; last-- {
		if line := bytes.TrimSpace(p.lines[last-1]); len(line) > 0 && line[0] != '#' {
			return last
		}
	}
	return least
}

func (p *sourceParser) scalar(y *yaml.Node) (*node, error) {
	v, err := value.YAMLScalar(y)
	if err != nil {
		return nil, err
	}
	if v.Kind != value.String || !p.isTemplate(v.Text) {
		return newScalar(v), nil
	}
	pieces, err := p.parseTemplate(v.Text)
	if err != nil {
		return nil, value.ErrorAt(y, "in `%s`, %v", strings.Join(p.keys, p.Delimiter), err)
	}
	if len(pieces) == 1 && pieces[0].isLiteral() {
		return newScalar(value.NewString(pieces[0].text)), nil
	}
	p.hasQuery = p.hasQuery || slices.ContainsFunc(pieces, func(one piece) bool { return one.query != nil })
	return &node{kind: template, pieces: pieces}, nil
}

func (p *sourceParser) list(y *yaml.Node, last int) (*node, error) {
	n := &node{kind: list, items: make([]*node, len(y.Content))}
	err := value.CheckYAMLTag(y)
	for i := 0; err == nil && i < len(y.Content); i++ {
		n.items[i], err = p.convert(y.Content[i], nextLine(y.Content, i+1, last), false)
	}
	return n, err
}

type dictEntry struct {
	key     string
	rank    int32
	content *node
}

func (p *sourceParser) dict(y *yaml.Node, last int, prefixes bool) (*node, error) {
	pairs, err := value.YAMLPairs(y)
	if err = cmp.Or(err, value.CheckYAMLTag(y)); err != nil {
		return nil, err
	}
	entries := make([]dictEntry, len(pairs)/2)
	for i := range entries {
		entry := &entries[i]
		if entry.key, err = value.YAMLKey(pairs[2*i]); err != nil {
			return nil, err
		}
		entry.content, err = p.member(entry.key, pairs[2*i], pairs[2*i+1], nextLine(pairs, 2*i+2, last), prefixes)
		if err != nil {
			return nil, err
		}
		entry.rank = int32(i)
	}
	// Of two equal keys the later wins; "k" and "~k" are not equal, and merge.
	entries = foldEntries(entries, func(_, later *node) *node { return later })
	if slices.ContainsFunc(entries, func(e dictEntry) bool { return e.content.isFlagged() }) {
		for i, entry := range entries {
			if entry.content.isFlagged() {
				_, size := utf8.DecodeRuneInString(entry.key)
				entries[i].key = entry.key[size:]
			}
		}
		entries = foldEntries(entries, merge)
	}
	n := &node{kind: dict, keys: make([]string, len(entries)), items: make([]*node, len(entries)),
		ranks: make([]int32, len(entries))}
	for i, entry := range entries {
		n.keys[i], n.items[i], n.ranks[i] = entry.key, entry.content, entry.rank
	}
	return n, nil
}

func (p *sourceParser) member(key string, keyYAML, y *yaml.Node, last int, prefixes bool) (*node, error) {
	if key == "" && prefixes {
		return nil, value.ErrorAt(keyYAML, "a key is empty, which reclass cannot read")
	}
	p.keys = append(p.keys, key)
	defer func() { p.keys = p.keys[:len(p.keys)-1] }()
	override := prefixes && strings.HasPrefix(key, p.OverridePrefix)
	constant := prefixes && strings.HasPrefix(key, p.ConstantPrefix)
	n, err := p.convert(y, last, prefixes && !override && !constant)
	if err != nil {
		return nil, err
	}
	n.override, n.constant, n.keyLine = override, constant, int32(keyYAML.Line)
	if n.isFlagged() && n.kind == dict {
		n.mergeable, err = p.convert(y, last, true)
	}
	return n, err
}

// foldEntries sorts entries by key, and joins those that share one in the order they were written.
func foldEntries(entries []dictEntry, join func(earlier, later *node) *node) []dictEntry {
	slices.SortFunc(entries, func(a, b dictEntry) int {
		return cmp.Or(strings.Compare(a.key, b.key), cmp.Compare(a.rank, b.rank))
	})
	folded := entries[:0]
	for _, entry := range entries {
		if last := len(folded) - 1; last >= 0 && folded[last].key == entry.key {
			folded[last].content = join(folded[last].content, entry.content)
		} else {
			folded = append(folded, entry)
		}
	}
	return folded
}
