package reclass

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"fleetdiff/internal/pyregexp"
)

// A mapping gives classes to the nodes whose name matches.
type mapping struct {
	line    string
	pattern *pyregexp.Pattern
	// classes are templates for the groups of a regular expression.
	classes  []string
	isRegexp bool
}

var globToken = regexp.MustCompile(`(?s)\[!?\]?[^\]]*\]|.`)

// parseMapping reads a glob or /regex/ and then classes, quoted as in a shell.
func parseMapping(patterns *pyregexp.Set, line string) (mapping, error) {
	isRegexp := strings.HasPrefix(line, "/")
	fields, err := splitQuoted(line, isRegexp)
	if err == nil && len(fields) == 0 {
		err = errors.New("it is empty")
	}
	m := mapping{line: line, isRegexp: isRegexp}
	if err == nil {
		if !isRegexp {
			fields[0] = globToRegexp(fields[0])
		}
		m.pattern, err = patterns.Compile(fields[0])
	}
	if err != nil {
		return m, fmt.Errorf("class_mappings: %q: %w", line, err)
	}
	m.classes = fields[1:]
	return m, nil
}

func globToRegexp(glob string) string {
	return "(?s)^" + globToken.ReplaceAllStringFunc(glob, func(token string) string {
		switch {
		case token == "*":
			return ".*"
		case token == "?":
			return "."
		case strings.HasPrefix(token, "[!"):
			return "[^" + token[2:]
		case len(token) > 2 && token[0] == '[':
			return token
		}
		return regexp.QuoteMeta(token)
	}) + "$"
}

// splitQuoted cuts a line into words. With slashes set, a pair of them quotes too.
func splitQuoted(line string, slashes bool) ([]string, error) {
	var fields []string
	var word []byte
	var quote byte
	for i := 0; i < len(line); i++ {
		c := line[i]
		switch {
		case c == '\\' && i+1 < len(line) && quote != '\'' && (quote == 0 || line[i+1] == quote || line[i+1] == c):
			i++
			word = append(word, line[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\'' || c == '/' && slashes):
			quote = c
		case quote == 0 && (c == ' ' || c == '\t' || c == '\n'):
			if len(word) > 0 {
				fields, word = append(fields, string(word)), nil
			}
		default:
			word = append(word, c)
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("a closing %c is missing", quote)
	}
	if len(word) > 0 {
		fields = append(fields, string(word))
	}
	return fields, nil
}

func (m mapping) classesFor(name string) ([]string, error) {
	match, err := m.pattern.Search(name)
	var classes []string
	for i := 0; match != nil && err == nil && i < len(m.classes); i++ {
		class := m.classes[i]
		if m.isRegexp {
			class, err = match.Expand(class)
		}
		classes = append(classes, class)
	}
	if err != nil {
		return nil, fmt.Errorf("class_mappings: `%s`: %w", m.line, err)
	}
	return classes, nil
}
