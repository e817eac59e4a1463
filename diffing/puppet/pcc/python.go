package pcc

import (
	"regexp"
	"strconv"
	"strings"

	"fleetdiff/internal/value"
)

var pythonWord = regexp.MustCompile(`^(?:True|False|None|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[-+]\d+)?)`)

// parsePrinted reads what Python's str() gave for a JSON value. Whatever is no literal was a string.
func parsePrinted(text string) *value.Value {
	parser := pythonParser{rest: text}
	if v := parser.literal(0); v != nil && parser.rest == "" && !v.Is(value.String) {
		return v
	}
	return value.NewString(text)
}

// A pythonParser's methods return nil for text that is not a literal.
type pythonParser struct{ rest string }

func (p *pythonParser) skip(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *pythonParser) literal(depth int) *value.Value {
	switch {
	case depth > value.MaxDepth:
		return nil
	case p.skip("["):
		return p.list(depth + 1)
	case p.skip("{"):
		return p.dict(depth + 1)
	case p.skip("'"):
		return p.quoted('\'')
	case p.skip(`"`):
		return p.quoted('"')
	}
	word := pythonWord.FindString(p.rest)
	p.skip(word)
	switch word {
	case "":
		return nil
	case "None":
		return value.Nil
	case "True", "False":
		return value.NewBool(word == "True")
	}
	return value.NewNumber(word)
}

func (p *pythonParser) list(depth int) *value.Value {
	var items []*value.Value
	for !p.skip("]") {
		if len(items) > 0 && !p.skip(", ") {
			return nil
		}
		item := p.literal(depth)
		if item == nil {
			return nil
		}
		items = append(items, item)
	}
	return value.NewList(items...)
}

func (p *pythonParser) dict(depth int) *value.Value {
	entries := map[string]*value.Value{}
	for !p.skip("}") {
		if len(entries) > 0 && !p.skip(", ") {
			return nil
		}
		key := p.literal(depth)
		if !key.Is(value.String) || entries[key.Text] != nil || !p.skip(": ") {
			return nil
		}
		if entries[key.Text] = p.literal(depth); entries[key.Text] == nil {
			return nil
		}
	}
	return value.NewMap(entries)
}

func (p *pythonParser) quoted(quote byte) *value.Value {
	var text strings.Builder
	for !p.skip(string(quote)) {
		// Go and Python spell escapes alike, but Python's \xe9 is a character, not a byte.
		r, _, rest, err := strconv.UnquoteChar(p.rest, quote)
		if err != nil {
			return nil
		}
		text.WriteRune(r)
		p.rest = rest
	}
	return value.NewString(text.String())
}
