package reclass

import (
	"errors"
	"fmt"
	"strings"
	"unique"
)

const maxReferenceNesting = 50

// A piece of a string is literal text, a ${reference} or a $[ query ].
type piece struct {
	// text is the literal text, or how the reference or query was written.
	text string
	// path is where a reference leads; nested is set instead if the path holds references itself.
	path   []string
	nested []piece
	query  *query
	// name is equal for equal paths, and quick to compare.
	name unique.Handle[string]
}

func (p piece) isLiteral() bool { return p.path == nil && p.nested == nil && p.query == nil }

// isTemplate reports whether text needs parseTemplate.
func (o *options) isTemplate(text string) bool {
	return strings.Contains(text, o.ReferenceSentinels[0]) || strings.Contains(text, o.ExportSentinels[0])
}

// parseTemplate cuts a string into pieces, with escapes undone.
func (o *options) parseTemplate(text string) ([]piece, error) {
	p := templateParser{options: o, rest: expandTabs(text)}
	return p.pieces(0)
}

// expandTabs does to a string what reclass's parser does before reading it.
func expandTabs(text string) string {
	if !strings.Contains(text, "\t") {
		return text
	}
	var out strings.Builder
	column := 0
	for _, r := range text {
		switch r {
		case '\t':
			out.WriteString(strings.Repeat(" ", 8-column%8))
			column = 0
		case '\n', '\r':
			out.WriteRune(r)
			column = 0
		default:
			out.WriteRune(r)
			column++
		}
	}
	return out.String()
}

type templateParser struct {
	*options
	rest string
}

func (p *templateParser) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

// escaped takes an escape sequence for one of the sentinels, and returns the text it stands for.
func (p *templateParser) escaped(sentinels ...string) (string, bool) {
	after, found := strings.CutPrefix(p.rest, p.Escape)
	if !found {
		return "", false
	}
	for _, sentinel := range sentinels {
		if strings.HasPrefix(after, sentinel) {
			p.rest = after[len(sentinel):]
			return sentinel, true
		}
		if second, double := strings.CutPrefix(after, p.Escape); double && strings.HasPrefix(second, sentinel) {
			p.rest = second
			return p.Escape, true
		}
	}
	return "", false
}

// pieces reads to the end of the text or, inside a reference, past its closer.
func (p *templateParser) pieces(depth int) ([]piece, error) {
	opener, closer := p.ReferenceSentinels[0], p.ReferenceSentinels[1]
	other := p.ExportSentinels[0]
	if depth > 0 {
		other = closer
	}
	var pieces []piece
	var literal []byte
	flush := func() []piece {
		if len(literal) > 0 {
			pieces, literal = append(pieces, piece{text: string(literal)}), literal[:0]
		}
		return pieces
	}
	for p.rest != "" {
		start := p.rest
		var next piece
		var err error
		if text, found := p.escaped(opener, other); found {
			literal = append(literal, text...)
			continue
		}
		switch {
		case depth > 0 && p.take(closer):
			return flush(), nil
		case p.take(opener):
			next, err = p.reference(depth + 1)
		case depth == 0 && p.take(p.ExportSentinels[0]):
			next.query, err = p.query()
		default:
			literal, p.rest = append(literal, p.rest[0]), p.rest[1:]
			continue
		}
		if err != nil {
			return nil, err
		}
		next.text = start[:len(start)-len(p.rest)]
		pieces = append(flush(), next)
	}
	if depth > 0 {
		return nil, fmt.Errorf("a `%s` is never closed; write `%s%s` for the text itself", opener, p.Escape, opener)
	}
	return flush(), nil
}

func (p *templateParser) reference(depth int) (piece, error) {
	if depth > maxReferenceNesting {
		return piece{}, fmt.Errorf("references nest more than %d deep", maxReferenceNesting)
	}
	inner, err := p.pieces(depth)
	switch {
	case err != nil:
		return piece{}, err
	case len(inner) == 0:
		return piece{}, errors.New("a reference is empty")
	case len(inner) == 1 && inner[0].isLiteral():
		return piece{path: p.splitPath(inner[0].text), name: unique.Make(inner[0].text)}, nil
	}
	return piece{nested: inner}, nil
}

func (p *templateParser) query() (*query, error) {
	text, rest, closed := strings.Cut(p.rest, p.ExportSentinels[1])
	if !closed {
		return nil, fmt.Errorf("a `%s` is never closed; write `%s%[1]s` for the text itself",
			p.ExportSentinels[0], p.Escape)
	}
	p.rest = rest
	return p.parseQuery(text)
}

// splitPath cuts at each delimiter that no backslash comes before. The backslash stays, as in reclass.
func (o *options) splitPath(text string) []string {
	parts := strings.Split(text, o.Delimiter)
	if !strings.Contains(text, `\`) {
		return parts
	}
	var path []string
	start := 0
	for i, part := range parts {
		if i == len(parts)-1 || !strings.HasSuffix(part, `\`) {
			path, start = append(path, strings.Join(parts[start:i+1], o.Delimiter)), i+1
		}
	}
	return path
}
