// Package yamljson rewrites a YAML document of any size as JSON.
//
// The YAML library needs 80 times a document's size in memory, so a large one is cut between the entries of its
// block maps and lists, and parsed a piece at a time. Indentation only proposes the cuts. Each piece is parsed between
// two made-up entries, and a cut holds only if the library finds those as the piece's first and last.
package yamljson

import (
	"bytes"
	"context"
	"errors"
	"regexp"

	"go.yaml.in/yaml/v3"

	"fleetdiff/internal/value"
)

const (
	pieceSize = 64 << 10
	// maxKeyLine is above the 1,024 characters that YAML allows a key.
	maxKeyLine = 8 << 10
)

var errBadCut = errors.New("the YAML cannot be cut here")

// Convert returns the document in text as JSON of at most limit bytes. Scalars are typed as value.FromYAML types them,
// and spelled as Value.AppendJSON spells them. Of keys that repeat, the last one counts.
func Convert(ctx context.Context, text []byte, limit int) ([]byte, error) {
	return convert(ctx, text, limit, pieceSize)
}

// header is what may come before a document's first entry.
var header = regexp.MustCompile(`^(?: *(?:#[ -~]*)?\r?\n)*(?:--- *\r?\n)?`)

func convert(ctx context.Context, text []byte, limit, pieceSize int) ([]byte, error) {
	s := &splitter{ctx: ctx, text: text, pieceSize: pieceSize, writer: newWriter(len(text), limit)}
	pieceErr := errBadCut
	if len(text) > pieceSize {
		if pieceErr = s.below(len(header.Find(text)), len(text), 0, 0); pieceErr == nil {
			return s.out, nil
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if s.full {
		return nil, pieceErr
	}
	// The fault may lie in a cut, so the document as a whole has the last word if it is small enough.
	root, err := value.ParseYAML(text)
	switch {
	case errors.Is(err, value.ErrTooManyEntries) && !errors.Is(pieceErr, errBadCut):
		return nil, pieceErr
	case err != nil:
		return nil, err
	case root == nil:
		return []byte("null"), nil
	}
	s.reset()
	err = s.write(root)
	return s.out, err
}

type splitter struct {
	*writer
	ctx       context.Context
	text      []byte
	pieceSize int
}

// A block is a map or list in block style. Its first entry is at start, which is in the given column.
type block struct {
	start, end    int
	column, depth int
	isList        bool
}

// below converts the block on the lines from start to end, which must be indented by at least margin.
func (s *splitter) below(start, end, margin, depth int) error {
	for line := range bytes.Lines(s.text[start:end]) {
		content := bytes.TrimLeft(line, " ")
		column := len(line) - len(content)
		if !isBlank(content) {
			if column < margin && (column < margin-1 || !isItem(content)) { // a list may start right under its key
				break
			}
			return s.block(block{start + column, end, column, depth, isItem(content)})
		}
		if !blankLine.Match(content) {
			break
		}
		start += len(line)
	}
	return errBadCut
}

var blankLine = regexp.MustCompile(`^(?:#[ -~]*)?\r?\n$`)

func isBlank(content []byte) bool {
	return len(content) == 0 || content[0] <= ' ' || content[0] == '#'
}

func isItem(content []byte) bool {
	return len(content) > 1 && content[0] == '-' && content[1] <= ' '
}

// block converts runs of small entries together, and each large one by itself.
func (s *splitter) block(b block) error {
	if b.depth > value.MaxDepth {
		return value.ErrTooDeep
	}
	s.open(b.isList)
	done := b.start
	for start := b.start; start < b.end; {
		end := s.endOfEntry(b, start)
		next := min(end+b.column, b.end)
		var err error
		switch {
		case end-start > s.pieceSize:
			if done < start {
				err = s.piece(b, done, start-b.column)
			}
			if err == nil {
				err = s.largeEntry(b, start, end)
			}
			done = next
		case end-done > s.pieceSize || end == b.end:
			err = s.piece(b, done, end)
			done = next
		}
		if err != nil {
			return err
		}
		start = next
	}
	s.close(b.isList)
	return nil
}

// endOfEntry returns where the line of the block's next entry starts, or the block's end.
func (s *splitter) endOfEntry(b block, start int) int {
	at := start
	for line := range bytes.Lines(s.text[start:b.end]) {
		if at > start && len(line) > b.column && line[b.column] != ' ' {
			content := bytes.TrimLeft(line, " ")
			startsEntry := !isBlank(content) && isItem(content) == b.isList && content[0] != ':'
			if startsEntry && len(line)-len(content) == b.column && !bytes.HasPrefix(line, []byte("...")) {
				return at
			}
		}
		at += len(line)
	}
	return b.end
}

// opensBlock matches a key with nothing after it, and keyInItem a list item that is a block itself.
var (
	opensBlock = regexp.MustCompile(`^[^#\r\n]*: *\r?\n`)
	keyInItem  = regexp.MustCompile(`^(- +)(?:-\s|(?:\w[\w.-]*|"[^"\n]*"|'[^'\n]*'):\s)`)
)

// largeEntry descends into an entry whose value is a block. Any other is parsed whole.
func (s *splitter) largeEntry(b block, start, end int) error {
	entry := s.text[start:min(end, start+maxKeyLine)]
	if b.isList {
		match := keyInItem.FindSubmatch(entry)
		if match == nil {
			return s.piece(b, start, end)
		}
		s.separate()
		width := len(match[1])
		return s.block(block{start + width, end, b.column + width, b.depth + 1, isItem(entry[width:])})
	}
	body := start + len(opensBlock.Find(entry))
	pair, err := s.parse(b, start, body)
	if err != nil || len(pair) != 2 || !isBare(pair[0]) || !isBare(pair[1]) || pair[1].Value != "" {
		return s.piece(b, start, end)
	}
	written := len(s.out)
	if err := s.writeKey(pair[0]); err != nil {
		return s.locate(err, start)
	}
	keyEnd := len(s.out)
	err = s.below(body, end, b.column+1, b.depth+1)
	if err != nil && !s.full && len(s.out) <= keyEnd+1 { // such as a long string that starts on the next line
		s.out = s.out[:written]
		return s.piece(b, start, end)
	}
	return err
}

func isBare(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.Anchor == "" && node.Tag != "!!merge" &&
		node.Style&(yaml.TaggedStyle|yaml.LiteralStyle|yaml.FoldedStyle) == 0
}
