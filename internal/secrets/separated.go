package secrets

import (
	"slices"
	"strings"
)

// A table is CSV, or the like with another separator, as far as its header tells.
type table struct {
	columns   []Scope
	separator byte
	// indent is that of the first row, or -1 until then. A line with less lies outside the table's block.
	indent int
	// hasOwners is set if a column says whose each secret is, which other lines with commas seldom do.
	hasOwners bool
}

const separators = ",;\t|"

// ownerColumns name an account, beside the keys that are names anywhere.
var ownerColumns = wordSet("login account uid usename hostname service site device")

// readSeparated reads the tables of a text, wherever they start. It goes through the text once.
func (s *scanner) readSeparated() {
	var current *table
	isFirst, followsRow := true, false
	for start := 0; start < len(s.text) && s.budget >= 0; {
		if s.hasPrefix(start, "\ufeff") {
			start += len("\ufeff")
		}
		line := span{start, s.find(start, "\n")}
		start = line.end + 1
		content := s.trim(line)
		if strings.TrimLeft(s.textOf(content), "-=+|: ") == "" { // blank, or a rule under the header
			followsRow = false
			continue
		}
		isComment := s.at(content.start) == '#'
		fits := false
		if current != nil {
			row, _ := s.cells(line.start, current.separator, '\n')
			if len(row) > 1 && current.holds(s.textOf(line)) {
				s.judgeRow(row, current.columns)
				fits = followsRow && len(row) == len(current.columns)
			} else if !isComment {
				current = nil
			}
		}
		if !fits || !current.hasOwners {
			if next := s.tableAt(line, isFirst); next != nil && (current == nil || next.hasOwners) {
				current = next
			}
		}
		isFirst, followsRow = isFirst && isComment, true
	}
}

// holds reports whether the next row is indented as the table is.
func (t *table) holds(row string) bool {
	indent := len(row) - len(strings.TrimLeft(row, " "))
	if t.indent < 0 {
		t.indent = indent
	}
	// A row that starts with a number may be aligned on the right.
	return indent >= t.indent || isDigit(byteAt(row, indent)) || t.separator == '|'
}

func isHeaderPart(c byte) bool {
	return isNamePart(c) || isOneOf(c, separators+" \r\"'`()[]/") || c >= 0x80
}

// tableAt returns the table whose header is line, if that names a secret. isFirst is set if only comments come before.
func (s *scanner) tableAt(line span, isFirst bool) *table {
	text := strings.TrimLeft(s.textOf(line), "# \t")
	at := strings.IndexAny(text, separators)
	if at < 0 || line.end == len(s.text) || skip(text, 0, isHeaderPart) < len(text) {
		return nil
	}
	t := &table{separator: text[at], indent: -1}
	header, _ := s.cells(line.end-len(text), t.separator, '\n')
	var names int
	if t.columns, names = s.columns(header); t.columns == nil || names < 2 {
		return nil
	}
	t.hasOwners = slices.ContainsFunc(header, s.namesOwner)
	// Code and prose put a space after a comma, and tables seldom do.
	isSpaced := t.separator != '|' && strings.Contains(text, string(t.separator)+" ")
	if names < len(header) && (isSpaced || !t.hasOwners) {
		return nil
	}
	if !isFirst && !t.hasOwners { // it may be a setting that lists some words, so a value must look the part
		for i, column := range t.columns {
			t.columns[i].Secrecy = min(column.Secrecy, maybeKey)
		}
	}
	return t
}

func (s *scanner) namesOwner(cell span) bool {
	name := strings.ToLower(s.textOf(cell))
	k := s.rules.key(s.textOf(cell))
	return (k.isName || ownerColumns[name]) && k.secrecy < aboutSecret && !strings.HasPrefix(name, "select ")
}
