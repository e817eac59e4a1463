package secrets

import (
	"regexp"
	"slices"
	"strings"
)

// columnName leaves out prose, which has commas too.
var columnName = regexp.MustCompile(`^[A-Za-z_][\w.-]*( [\w.-]+)?$`)

// insertInto matches an SQL statement up to the bracket before its columns.
var insertInto = regexp.MustCompile(`(?i)\binto\s+[^\s(]+\s*\(`)

// readTables finds the values of columns whose names call them secret. lower is the text in lower case.
func (s *scanner) readTables(lower string) {
	s.readSeparated()
	if strings.Contains(lower, "into") {
		for _, at := range insertInto.FindAllStringIndex(s.text, -1) {
			s.readInsert(at[1])
		}
	}
}

// readInsert reads "a, b) VALUES (1, 2), (3, 4)".
func (s *scanner) readInsert(i int) {
	header, end := s.cells(i, ',', ')')
	columns, names := s.columns(header)
	if names < len(header) {
		return
	}
	for before := "values"; columns != nil && end < len(s.text) && s.budget >= 0; before = "," {
		open := s.find(end, "(")
		if open == len(s.text) || !strings.EqualFold(strings.TrimSpace(s.text[end+1:open]), before) {
			return
		}
		var row []span
		row, end = s.cells(open+1, ',', ')')
		s.judgeRow(row, columns)
	}
}

// cells splits a row, and returns where closer ends it. Of a cell with a
// string in it, such as crypt('…', gen_salt('bf')), it gives that string.
func (s *scanner) cells(i int, separator, closer byte) (row []span, end int) {
	start, depth := i, 0
	var quoted *span
	for ; s.spend(1); i++ {
		c := s.at(i)
		isLast := i >= len(s.text) || c == closer && depth == 0
		switch {
		case isLast || c == separator && depth == 0:
			cell := s.trim(span{start, i})
			if quoted != nil {
				cell = *quoted
			}
			if row, start, quoted = append(row, cell), i+1, nil; isLast {
				return row, i
			}
		case c == '(' && closer == ')':
			depth++
		case c == ')' && depth > 0:
			depth--
		case isQuote(c) && (closer == ')' || i == start || isSpace(s.at(i-1))):
			if inside, closed := s.quotedCell(i); closed {
				if i = inside.end; quoted == nil {
					quoted = &inside
				}
			}
		}
	}
	return nil, len(s.text)
}

// quotedCell is quoted for CSV, which doubles a quote within a cell.
func (s *scanner) quotedCell(i int) (span, bool) {
	inside, closed := s.quoted(i, false)
	for closed && s.hasPrefix(inside.end, `""`) {
		more, goesOn := s.quoted(inside.end+1, false)
		if !goesOn {
			break
		}
		inside.end = more.end
	}
	return inside, closed
}

// columns returns the scopes of a header's cells, or nil if none names a secret, and how many of them are names.
func (s *scanner) columns(header []span) (columns []Scope, names int) {
	columns = make([]Scope, len(header))
	for i, cell := range header {
		if name := strings.Trim(s.textOf(cell), "`[]"); columnName.MatchString(name) {
			columns[i] = s.rules.Named(name)
			names++
		}
	}
	if !slices.ContainsFunc(columns, func(column Scope) bool { return column.Secrecy >= maybeKey }) {
		return nil, names
	}
	return columns, names
}

func (s *scanner) judgeRow(row []span, columns []Scope) {
	for i, cell := range row[:min(len(row), len(columns))] {
		s.judge(cell, columns[i])
	}
}
