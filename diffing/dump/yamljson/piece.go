package yamljson

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"fleetdiff/internal/value"
)

// piece converts some whole entries of a block.
func (s *splitter) piece(b block, start, end int) error {
	content, err := s.parse(b, start, end)
	if err != nil {
		return s.locate(err, start)
	}
	if len(content) == 0 { // such as the mark that ends a document
		return errBadCut
	}
	isMerge := func(node *yaml.Node) bool { return node.Tag == "!!merge" }
	if start > b.start && slices.ContainsFunc(content, isMerge) {
		return errBadCut // what it merges would override the keys of earlier pieces
	}
	if b.isList {
		err = s.writeItems(content)
	} else {
		err = s.writePairs(&yaml.Node{Content: content})
	}
	if err == nil {
		err = s.keepAnchors(content)
	}
	return s.locate(err, start)
}

// locate turns a line of the piece at start into one of the document.
func (s *splitter) locate(err error, start int) error {
	if lineErr, ok := errors.AsType[*value.LineError](err); ok && lineErr.Line > 0 {
		above := bytes.Count(s.text[:start], []byte("\n"))
		return &value.LineError{Line: above + max(lineErr.Line-1, 1), Message: lineErr.Message}
	}
	return err
}

// parse returns the nodes of some entries of a block: a list's items, or a map's keys and values.
func (s *splitter) parse(b block, start, end int) ([]*yaml.Node, error) {
	if s.ctx.Err() != nil {
		return nil, context.Cause(s.ctx)
	}
	lead, width := strings.Repeat(" ", b.column)+"_: ", 2
	if b.isList {
		lead, width = lead[:b.column]+"- ", 1
	}
	last := lead + "end\n"
	if end == len(s.text) {
		last = ""
	}
	first := lead + s.declareAnchors(s.text[start:end]) + "\n" + lead[:b.column]
	root, err := value.ParseYAML(slices.Concat([]byte(first), s.text[start:end], []byte(last)))
	if err != nil {
		return nil, err
	}
	clear(s.standIns)
	for _, standIn := range root.Content[width-1].Content {
		s.standIn(standIn)
	}
	content := root.Content[width:]
	if last == "" {
		return content, nil
	}
	if len(content) < width || content[len(content)-1].Value != "end" || content[len(content)-1].Style != 0 {
		return nil, errBadCut
	}
	return content[:len(content)-width], nil
}

var aliasName = regexp.MustCompile(`\*[\w-]+`)

// declareAnchors returns a list with a stand-in for each anchor of an earlier piece that this one may refer to.
func (s *splitter) declareAnchors(piece []byte) string {
	if len(s.anchors) == 0 {
		return "[]"
	}
	declared := map[string]bool{}
	var list strings.Builder
	for _, alias := range aliasName.FindAll(piece, -1) {
		name := string(alias[1:])
		if _, known := s.anchors[name]; known && !declared[name] {
			declared[name] = true
			list.WriteString("&" + name + " {},")
		}
	}
	return "[" + list.String() + "]"
}
