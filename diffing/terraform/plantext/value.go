package plantext

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/internal/value"
)

const forcesMark = "# forces replacement"

// A textBody reads the attributes of one resource into the values before and after.
// Both lack whatever the text leaves out as unchanged.
type textBody struct {
	*textPlan
	// margin is the indentation of the resource's first line.
	margin  int
	forcing [][]string
	// ending is what followed the bracket that closed the last map or list.
	ending string
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// cutSymbol splits off the +, - or ~ that says what happens to a line.
func cutSymbol(line string) (symbol byte, rest string) {
	for _, both := range []string{"-/+ ", "+/- "} {
		if rest, found := strings.CutPrefix(line, both); found {
			return '~', rest
		}
	}
	if len(line) > 1 && line[1] == ' ' && strings.IndexByte("+-~", line[0]) >= 0 {
		return line[0], strings.TrimSpace(line[1:])
	}
	return 0, line
}

// cutName splits `name = value`. For a nested block, text is what follows the name.
func cutName(line string) (name, text string, isAttribute bool) {
	if strings.HasPrefix(line, `"`) {
		name, text = quotedText(line)
	} else {
		name, text, _ = strings.Cut(line, " ")
	}
	text, isAttribute = strings.CutPrefix(strings.TrimSpace(text), "= ")
	return name, strings.TrimSpace(text), isAttribute
}

// nextLine returns the next line of a map or list, until the closing bracket.
func (b *textBody) nextLine() (symbol byte, rest string, more bool) {
	for b.ending = ""; b.next < len(b.lines); {
		line := b.peek()
		if matchHeading(line) != nil || matchOpening(line) != nil || strings.HasPrefix(line, "Plan: ") ||
			strings.HasPrefix(line, "Error: ") || strings.HasPrefix(line, "│") {
			break
		}
		b.next++
		symbol, rest = cutSymbol(line)
		switch {
		case rest == "":
		case rest[0] == '}' || rest[0] == ']' || rest[0] == ')':
			b.ending = rest[1:]
			return 0, "", false
		case rest[0] != '#' || strings.HasPrefix(rest, "# At least one attribute in this block"):
			return symbol, rest, true
		}
	}
	b.cut = true
	return 0, "", false
}

func (b *textBody) readMembers(path []string) value.Pair {
	sides := [2]map[string]*value.Value{{}, {}}
	blocks := [2]map[string][]*value.Value{{}, {}}
	concealed := false
	for symbol, rest, more := b.nextLine(); more; symbol, rest, more = b.nextLine() {
		name, text, isAttribute := cutName(rest)
		if label, isLabelled := strings.CutPrefix(text, `"`); isLabelled && !isAttribute {
			label, text = quotedText(`"` + label)
			name, text = name+"."+label, strings.TrimSpace(text)
		}
		concealed = concealed || name == "#"
		if !isAttribute && !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "(known after") {
			continue
		}
		member := b.readValue(symbol, text, append(slices.Clip(path), name))
		for side, v := range [2]*value.Value{member.Before, member.After} {
			if v != nil && (isAttribute || v.Is(value.Unknown)) {
				sides[side][name] = v
			} else if v != nil {
				blocks[side][name] = append(blocks[side][name], v)
			}
		}
	}
	if concealed {
		return value.Pair{Before: concealedBlock, After: concealedBlock}
	}
	for side := range sides {
		for name, list := range blocks[side] {
			sides[side][name] = value.NewList(list...)
		}
	}
	return value.Pair{Before: value.NewMap(sides[0]), After: value.NewMap(sides[1])}
}

// concealedBlock is what readMembers gives for a block that the text does not show.
var concealedBlock = &value.Value{Kind: value.Sensitive}

func (b *textBody) readElements(path []string) value.Pair {
	var before, after []*value.Value
	for symbol, rest, more := b.nextLine(); more; symbol, rest, more = b.nextLine() {
		element := b.readValue(symbol, rest, append(slices.Clip(path), strconv.Itoa(len(after))))
		if element.Before != nil {
			before = append(before, element.Before)
		}
		if element.After != nil {
			after = append(after, element.After)
		}
	}
	return value.Pair{Before: value.NewList(before...), After: value.NewList(after...)}
}

// readValue reads the value that starts with text, and the lines that belong to it.
func (b *textBody) readValue(symbol byte, text string, path []string) value.Pair {
	sides, rest := b.readOperand(symbol, text, path)
	if replacement, changes := strings.CutPrefix(strings.TrimSpace(rest), "->"); changes {
		if sides.Before == nil { // a value that changes its type prints as one removed and one added
			sides.Before = sides.After
		}
		var after value.Pair
		after, rest = b.readOperand('~', strings.TrimSpace(replacement), path)
		sides.After = after.After
	}
	if strings.HasSuffix(rest, forcesMark) || strings.HasSuffix(text, forcesMark) {
		b.forcing = append(b.forcing, path)
	}
	switch symbol {
	case '+':
		sides.Before = nil
	case '-':
		sides.After = nil
	}
	return sides
}

func (b *textBody) readOperand(symbol byte, text string, path []string) (sides value.Pair, rest string) {
	same := func(v *value.Value) value.Pair { return value.Pair{Before: v, After: v} }
	code, _, _ := strings.Cut(text, " #")
	switch {
	case len(path) > value.MaxDepth:
		b.cut = true
		return same(value.NotKnown), ""
	case strings.HasPrefix(text, `"`):
		content, rest := quotedText(text)
		return same(value.NewString(content)), rest
	case code == "{":
		if sides = b.readMembers(path); sides.Before == concealedBlock {
			sides.Before, sides.After = b.hidden(symbol != 0)
		}
		return sides, b.ending
	case code == "[":
		sides = b.readElements(path)
		return sides, b.ending
	case code == "jsonencode(":
		sides = b.readEncoded(path, strings.Contains(text, "# whitespace changes"))
		return sides, b.ending
	case strings.HasPrefix(code, "<<"):
		return b.readHeredoc(symbol, strings.TrimLeft(code, "<-~"))
	case strings.HasPrefix(text, "("):
		word, rest, _ := strings.Cut(text, ")")
		if word == "(known after apply" {
			return same(value.NotKnown), rest
		}
		sides.Before, sides.After = b.hidden(symbol == '~' || symbol == '+')
		return sides, rest
	}
	end := strings.IndexAny(text+" ", " ,")
	return same(bareValue(text[:end])), text[end:]
}

func bareValue(word string) *value.Value {
	if inner, encoded := strings.CutPrefix(word, "jsonencode("); encoded {
		return value.NewString(strings.ToValidUTF8(strings.TrimSuffix(inner, ")"), "\uFFFD"))
	}
	if jsontext.Value(word).IsValid() {
		if v, err := value.FromJSON([]byte(word)); err == nil {
			return v
		}
	}
	return value.NewString(strings.ToValidUTF8(word, "\uFFFD"))
}

// readEncoded turns the structure printed for a JSON string back into strings, as plan JSON has them.
func (b *textBody) readEncoded(path []string, reformatted bool) value.Pair {
	sides := b.readElements(path)
	encode := func(list *value.Value) *value.Value {
		if len(list.Items) == 0 {
			return nil
		}
		return value.NewString(string(list.Items[0].AppendJSON(nil)))
	}
	sides = value.Pair{Before: encode(sides.Before), After: encode(sides.After)}
	if reformatted && sides.After != nil { // the text does not say how, so any difference of layout will do
		sides.After = value.NewString(sides.After.Text + "\n")
	}
	return sides
}

// readHeredoc reads a string of many lines. In one that changes, the two
// columns before each line's text say whether the line is added or removed.
func (b *textBody) readHeredoc(symbol byte, terminator string) (sides value.Pair, rest string) {
	opener := b.lines[b.next-1]
	column := indentOf(opener)
	indented := column > b.margin
	if own, _ := cutSymbol(strings.TrimSpace(opener)); own != 0 {
		column += 2
	}
	var before, after strings.Builder
	for ; b.next < len(b.lines); b.next++ {
		line := b.lines[b.next]
		outside := !indented || indentOf(line) <= column
		ending, ends := strings.CutPrefix(b.peek(), terminator)
		if ends && outside && (ending == "" || ending[0] == ',' || ending[0] == ' ') {
			b.next, rest = b.next+1, ending
			break
		}
		if outside && (matchHeading(b.peek()) != nil || totalsLine.MatchString(b.peek())) {
			b.cut = true
			break
		}
		mark, text := heredocLine(line, column, indented, symbol == '~')
		if mark != '+' {
			before.WriteString(text + "\n")
		}
		if mark != '-' {
			after.WriteString(text + "\n")
		}
	}
	text := func(lines *strings.Builder) *value.Value {
		return value.NewString(strings.ToValidUTF8(lines.String(), "\uFFFD"))
	}
	return value.Pair{Before: text(&before), After: text(&after)}, rest
}

func heredocLine(line string, column int, indented, changes bool) (mark byte, text string) {
	text = line[min(indentOf(line), column+4):]
	if !indented {
		text = strings.TrimSpace(line)
	}
	marked := changes && text != "" && (text[0] == '+' || text[0] == '-') && (len(text) == 1 || text[1] == ' ')
	if marked && (!indented || indentOf(line) < column+4) {
		return text[0], text[min(2, len(text)):]
	}
	return 0, text
}
