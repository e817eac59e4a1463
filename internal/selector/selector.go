// Package selector reads the words by which people ask for hosts: names,
// globs, re:, and the Puppet catalog compiler's O:, P:, C:, R: and auto.
package selector

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	maxSelectors = 1000
	maxLength    = 1000
)

// A Selector is one word.
type Selector struct {
	word    string
	pattern *regexp.Regexp
	class   string // lower case
	typ     string // lower case
}

// A Set is the selectors of one run. The zero value selects nothing.
type Set []Selector

// Split cuts text into words at spaces and at commas outside braces and brackets.
func Split(text string) []string {
	var words []string
	for field := range strings.FieldsSeq(text) {
		depth, start := 0, 0
		for i, r := range field + "," {
			switch {
			case r == '{' || r == '[':
				depth++
			case r == '}' || r == ']':
				depth--
			case r == ',' && (depth <= 0 || i == len(field)):
				if i > start {
					words = append(words, field[start:i])
				}
				start = i + 1
			}
		}
	}
	return words
}

// HostsLines returns the words of every "Hosts:" line in a commit message or description.
func HostsLines(text string) []string {
	const label = "hosts:"
	var words []string
	for line := range strings.Lines(text) {
		if len(line) >= len(label) && strings.EqualFold(line[:len(label)], label) {
			list, _, _ := strings.Cut(line[len(label):], "#")
			words = append(words, Split(list)...)
		}
	}
	return words
}

// FromAuthor is Parse for the words of Hosts: lines. A mistake in one stops nothing, and gives a note for the report.
func FromAuthor(words []string) (set Set, notes []string) {
	set, err := Parse(words)
	if err != nil {
		notes = []string{"A `Hosts:` line was not followed in full: " + err.Error()}
	}
	return set, notes
}

// Parse returns the words that are valid, and an error for the first that is not.
func Parse(words []string) (Set, error) {
	words = slices.Compact(slices.Sorted(slices.Values(words)))
	var first error
	if len(words) > maxSelectors {
		words = words[:maxSelectors]
		first = fmt.Errorf("more than %d selectors; use a glob or re: for many hosts", maxSelectors)
	}
	var set Set
	for _, word := range words {
		selector, err := parse(word)
		if err == nil {
			set = append(set, selector)
		} else if first == nil {
			first = err
		}
	}
	return set, first
}

func parse(word string) (Selector, error) {
	if len(word) > maxLength {
		return Selector{}, fmt.Errorf("a selector may have at most %d characters", maxLength)
	}
	selector := Selector{word: word}
	prefix, rest, _ := strings.Cut(word, ":")
	name := strings.TrimPrefix(strings.ToLower(rest), "::")
	var err error
	switch prefix {
	case "re":
		if selector.pattern, err = regexp.Compile(rest); err != nil {
			err = fmt.Errorf("selector %q: %w", word, err)
		}
	case "O":
		selector.class = "role::" + strings.TrimPrefix(name, "role::")
	case "P":
		selector.class = "profile::" + strings.TrimPrefix(name, "profile::")
	case "C":
		selector.class = name
	case "R":
		selector.typ = name
	case "cumin":
		err = fmt.Errorf("selector %q: cumin queries are not supported; use a name, a glob, re:, O:, P:, C: or R", word)
	default:
		if !doublestar.ValidatePattern(word) || strings.Count(word, "{") > 4 || strings.Count(word, "*") > 8 {
			err = fmt.Errorf("selector %q is not a valid glob (at most 4 braces and 8 stars)", word)
		}
	}
	return selector, err
}

// String returns the word as it was written.
func (s Selector) String() string { return s.word }

// ByName reports whether the selector looks at names, not at what a host holds.
func (s Selector) ByName() bool { return s.class == "" && s.typ == "" && s.word != "auto" }

// MatchName reports whether the selector picks the target of that name.
func (s Selector) MatchName(name string) bool {
	if s.pattern != nil {
		return s.pattern.MatchString(name)
	}
	return s.ByName() && (s.word == name || s.word == "*" || doublestar.MatchUnvalidated(s.word, name))
}

// Auto reports whether the set asks for the automatic choice.
func (s Set) Auto() bool {
	return slices.ContainsFunc(s, func(one Selector) bool { return one.word == "auto" })
}

// NeedsContent reports whether the set has an O:, P:, C: or R: selector.
func (s Set) NeedsContent() bool {
	return slices.ContainsFunc(s, func(one Selector) bool { return one.class != "" || one.typ != "" })
}

// MatchContent reports whether the set picks a host with these classes and
// resource types. Case does not matter, and reclass's "." counts as "::".
func (s Set) MatchContent(classes, types []string) bool {
	has := func(names []string, wanted string) bool {
		return wanted != "" && slices.ContainsFunc(names, func(name string) bool {
			return strings.EqualFold(strings.ReplaceAll(name, ".", "::"), strings.ReplaceAll(wanted, ".", "::"))
		})
	}
	return slices.ContainsFunc(s, func(one Selector) bool { return has(classes, one.class) || has(types, one.typ) })
}
