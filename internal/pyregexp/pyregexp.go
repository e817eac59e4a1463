// Package pyregexp matches Python's regular expressions, which have lookaround and backreferences where Go's have
// none. Those need backtracking, which can take forever, so a pattern's time is bounded.
package pyregexp

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/dlclark/regexp2"
)

const (
	maxLength   = 10_000
	maxPatterns = 2000
	// maxMatchTime is for one match, and maxTime for all the slow matches of a Set together.
	maxMatchTime = 2 * time.Second
	maxTime      = 30 * time.Second
	slowMatch    = time.Millisecond
)

// ErrTooSlow is returned by every match of a Set's patterns once they have used up their time.
var ErrTooSlow = errors.New("matching the patterns takes longer than the limit of 2 seconds for one name, " +
	"or 30 in all; avoid a repetition inside another")

// A Set is some patterns that share their time, so that many slow ones take no longer than one. Its zero
// value is empty.
type Set struct {
	count int
	spent atomic.Int64
}

// A Pattern is safe for concurrent use.
type Pattern struct {
	compiled *regexp2.Regexp
	// groups numbers the named groups.
	groups map[string]int
	set    *Set
}

// Compile reads a pattern as Python's re.compile does.
func (s *Set) Compile(pattern string) (*Pattern, error) {
	s.count++
	if s.count > maxPatterns {
		return nil, fmt.Errorf("there are more than the limit of %d patterns", maxPatterns)
	}
	if len(pattern) > maxLength {
		return nil, fmt.Errorf("it is longer than the limit of %d characters", maxLength)
	}
	translated, groups := translate(pattern)
	compiled, err := regexp2.Compile(translated, regexp2.None)
	if err != nil {
		return nil, err
	}
	compiled.MatchTimeout = maxMatchTime
	return &Pattern{compiled: compiled, groups: groups, set: s}, nil
}

// A Match has the text of each group, the whole match first.
type Match struct {
	pattern *Pattern
	texts   []string
}

// Search returns the first match in text, or nil.
func (p *Pattern) Search(text string) (*Match, error) {
	if time.Duration(p.set.spent.Load()) >= maxTime {
		return nil, ErrTooSlow
	}
	start := time.Now()
	found, err := p.compiled.FindStringMatch(text)
	if err != nil { // it only ever times out
		p.set.spent.Add(int64(maxTime))
		return nil, ErrTooSlow
	}
	if took := time.Since(start); took > slowMatch {
		p.set.spent.Add(int64(took))
	}
	if found == nil {
		return nil, nil
	}
	match := &Match{pattern: p}
	for _, group := range found.Groups() {
		match.texts = append(match.texts, group.String())
	}
	return match, nil
}

var groupReference = regexp.MustCompile(`\\(\d\d?)|\\g<(\w+)>`)

// Expand replaces \1, \g<1> and \g<name> in template by what those groups matched.
func (m *Match) Expand(template string) (expanded string, err error) {
	expanded = groupReference.ReplaceAllStringFunc(template, func(reference string) string {
		parts := groupReference.FindStringSubmatch(reference)
		name := parts[1] + parts[2]
		number, known := m.pattern.groups[name]
		if given, notNumber := strconv.Atoi(name); notNumber == nil {
			number, known = given, given < len(m.texts)
		}
		if !known {
			err = fmt.Errorf("it has no group %s", name)
			return ""
		}
		return m.texts[number]
	})
	return expanded, err
}
