// Package command finds the lines of a comment that are commands to the bot.
package command

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"fleetdiff/internal/selector"
)

// The verbs.
const (
	Rerun  = "rerun"
	Accept = "accept"
	Help   = "help"
)

// Markdown parsers are slow on some long texts, and anybody can comment.
const maxCommentSize = 16 << 10

// A Command is one line of a comment that speaks to the bot.
type Command struct {
	Verb      string
	Selectors []string
}

// Parse finds the commands in a comment: whole lines, outside quotes and code.
func Parse(comment string, aliases []string) []Command {
	if len(comment) > maxCommentSize {
		return nil
	}
	comment = strings.ReplaceAll(comment, "\r\n", "\n")
	isCommand := func(line string) bool { _, ok := parseLine(line, aliases); return ok }
	if !slices.ContainsFunc(strings.Split(comment, "\n"), isCommand) {
		return nil
	}
	var commands []Command
	for _, line := range plainLines(comment) {
		if found, ok := parseLine(line, aliases); ok {
			commands = append(commands, found)
		}
	}
	return commands
}

func parseLine(line string, aliases []string) (Command, bool) {
	line = strings.TrimSpace(line)
	bare := strings.TrimPrefix(line, "/")
	if bare == line {
		bare = strings.TrimPrefix(line, "@")
	}
	words := strings.Fields(bare)
	whole := strings.TrimSuffix(strings.Join(words, " "), ".")
	is := func(phrase string) bool { return strings.EqualFold(phrase, whole) }
	switch {
	case is("fleetdiff rerun") || slices.ContainsFunc(aliases, is):
		return Command{Verb: Rerun}, true
	case is("fleetdiff accept"):
		return Command{Verb: Accept}, true
	case len(words) == 0 || !strings.EqualFold(words[0], "fleetdiff"):
		return Command{}, false
	case len(words) > 2 && strings.EqualFold(words[1], Rerun):
		// People put globs in backticks, to keep the stars from becoming emphasis.
		return Command{Rerun, selector.Split(strings.ReplaceAll(strings.Join(words[2:], " "), "`", ""))}, true
	}
	// "fleetdiff says no" is talk about the bot; "/fleetdiff rerrun" is meant for it.
	return Command{Verb: Help}, is("fleetdiff help") || bare != line && len(words) <= 2
}

// plainLines returns the lines of top-level paragraphs that do not start inside a code span.
func plainLines(comment string) []string {
	var kept strings.Builder
	quoted := false
	for line := range strings.Lines(comment) {
		// GitLab's quote of many lines is not part of CommonMark.
		if mark := strings.TrimSpace(line); len(mark) >= 3 && strings.Trim(mark, ">") == "" {
			quoted, line = !quoted, "\n"
		}
		if !quoted {
			kept.WriteString(line)
		}
	}
	source := []byte(kept.String())
	var lines []string
	document := goldmark.DefaultParser().Parse(text.NewReader(source))
	for block := document.FirstChild(); block != nil; block = block.NextSibling() {
		if block.Kind() != ast.KindParagraph {
			continue
		}
		code := codeStarts(block)
		for _, line := range block.Lines().Sliced(0, block.Lines().Len()) {
			if !code[line.Start] {
				lines = append(lines, string(line.Value(source)))
			}
		}
	}
	return lines
}

// codeStarts returns where each line of a paragraph's code spans and inline HTML starts.
func codeStarts(paragraph ast.Node) map[int]bool {
	starts := map[int]bool{}
	_ = ast.Walk(paragraph, func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		switch node := node.(type) {
		case *ast.Text:
			if node.Parent().Kind() == ast.KindCodeSpan {
				starts[node.Segment.Start] = true
			}
		case *ast.RawHTML:
			for _, segment := range node.Segments.Sliced(0, node.Segments.Len()) {
				starts[segment.Start] = true
			}
		}
		return ast.WalkContinue, nil
	})
	return starts
}
