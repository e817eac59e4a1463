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
	for start := 0; ; { // the header is the first line that is no comment, or one of those before it
		line, _, hasRows := strings.Cut(s.text[start:], "\n")
		header := strings.TrimLeft(line, "\ufeff# ")
		if at := strings.IndexAny(header, ",;\t|"); hasRows && at > 0 {
			s.readSeparated(start+len(line)-len(header), header[at])
		}
		if !hasRows || !strings.HasPrefix(strings.TrimLeft(line, "\ufeff \r")+"#", "#") {
			break
		}
		start += len(line) + 1
	}
	if strings.Contains(lower, "into") {
		for _, at := range insertInto.FindAllStringIndex(s.text, -1) {
			s.readInsert(at[1])
		}
	}
}

// readSeparated reads CSV whose header starts at i.
func (s *scanner) readSeparated(i int, separator byte) {
	header, end := s.cells(i, separator, '\n')
	columns := s.secretColumns(header)
	for columns != nil && end < len(s.text) && s.budget >= 0 {
		var row []span
		if row, end = s.cells(end+1, separator, '\n'); len(row) > 1 {
			s.judgeRow(row, columns)
		} else if len(row) == 1 && row[0].start < row[0].end && s.at(row[0].start) != '#' {
			return // it was no table, or the table has ended
		}
	}
}

// readInsert reads "a, b) VALUES (1, 2), (3, 4)".
func (s *scanner) readInsert(i int) {
	header, end := s.cells(i, ',', ')')
	columns := s.secretColumns(header)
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
			if inside, closed := s.quoted(i, false); closed {
				if i = inside.end; quoted == nil {
					quoted = &inside
				}
			}
		}
	}
	return nil, len(s.text)
}

// secretColumns returns nil unless all of header are names, and one names a secret.
func (s *scanner) secretColumns(header []span) []Scope {
	var columns []Scope
	for _, cell := range header {
		name := strings.Trim(s.textOf(cell), "`[]")
		if !columnName.MatchString(name) {
			return nil
		}
		columns = append(columns, s.rules.Named(name))
	}
	if !slices.ContainsFunc(columns, func(column Scope) bool { return column.Secrecy >= maybeKey }) {
		return nil
	}
	return columns
}

func (s *scanner) judgeRow(row []span, columns []Scope) {
	for i, cell := range row[:min(len(row), len(columns))] {
		s.judge(cell, columns[i])
	}
}
