package secrets

import (
	"maps"
	"slices"
	"strings"
)

// MinCopyLength is the length from which copies of a secret are hidden too.
const MinCopyLength = 8

// A Set finds copies of known secrets, also within encoded text. The zero value is empty.
// It is not safe for concurrent use, not even for searches.
type Set struct {
	secrets map[string]struct{}
	// unindexed secrets wait for the first search, which many sets never see.
	unindexed []string
	index     index
	phrases   phrases
}

// Add remembers secrets that are long enough to be told from ordinary text.
func (s *Set) Add(secrets ...string) {
	for _, secret := range secrets {
		if _, known := s.secrets[secret]; known || len(secret) < MinCopyLength {
			continue
		}
		if s.secrets == nil {
			s.secrets = map[string]struct{}{}
		}
		s.secrets[secret] = struct{}{}
		s.unindexed = append(s.unindexed, secret)
	}
}

// All returns the secrets in order.
func (s *Set) All() []string { return slices.Sorted(maps.Keys(s.secrets)) }

// Take moves the secrets of another set, which was never searched, to this one.
func (s *Set) Take(other *Set) {
	for _, secret := range other.unindexed {
		if _, known := s.secrets[secret]; !known {
			s.Add(strings.Clone(secret)) // it may be a part of a large text
		}
	}
	clear(other.secrets)
	other.unindexed = other.unindexed[:0]
}

// Hide replaces every copy in text with Hidden.
func (s *Set) Hide(text string) string { return hide(text, s.find(text, inValue)) }

func hide(text string, spans []span) string {
	return replaceSpans(text, spans, func(string) string { return Hidden })
}

// spellings returns the ways to write secret that decoding a text does not undo.
func spellings(secret string) []string {
	trimmed := strings.TrimSpace(secret)
	all := []string{secret, trimmed}
	if strings.Contains(trimmed, "\n") {
		for line := range strings.Lines(trimmed) { // a key may be copied with other indentation
			line = strings.TrimSpace(line)
			if looksRandom(line) {
				all = append(all, line)
			}
		}
		return all
	}
	all = append(all, strings.ReplaceAll(trimmed, " ", "+")) // in a query
	for _, quote := range []string{`''`, `'\''`, `'"'"'`} {  // in SQL, YAML and shells
		all = append(all, strings.ReplaceAll(trimmed, "'", quote))
	}
	if decoded := decodeBase64(trimmed); isText(decoded) { // as Kubernetes keeps it
		all = append(all, strings.TrimSpace(decoded))
	}
	return all
}

// A place is the kind of text that is searched. It decides what becomes of a weak secret.
type place uint8

const (
	inValue place = iota
	// inName is an address, a key, a path or a host's name, where a weak secret is just a word.
	inName
)

func (s *Set) find(text string, where place) []span {
	if len(s.secrets) == 0 {
		return nil
	}
	for _, secret := range s.unindexed {
		if s.phrases.add(secret) {
			continue
		}
		for _, spelling := range spellings(secret) {
			if len(spelling) >= MinCopyLength && !commonWords[strings.ToLower(spelling)] {
				s.index.add(spelling)
			}
		}
	}
	s.unindexed = nil
	if len(text) < MinCopyLength {
		return s.phrases.find(text)
	}
	return append(s.findWithin(text, where, maxEncodings), s.phrases.find(text)...)
}

func (s *Set) findWithin(text string, where place, encodings int) []span {
	spans := slices.DeleteFunc(s.index.find(text), func(found span) bool {
		return isWeak(text[found.start:found.end]) && (where == inName || isPartOfName(text, found))
	})
	if encodings <= 0 {
		return spans
	}
	for part := range encodedParts(text, anyBytes) {
		if part.tooLarge {
			spans = append(spans, part.span)
			continue
		}
		for _, found := range s.findWithin(part.decoded, where, encodings-part.cost) {
			spans = append(spans, part.source(found))
		}
	}
	return spans
}

// isPartOfName reports whether a word lies within a longer name, a path or a reference such as Package[…],
// or is a key.
func isPartOfName(text string, word span) bool {
	before, after := byteAt(text, word.start-1), byteAt(text, word.end)
	twoBefore, twoAfter := byteAt(text, word.start-2), byteAt(text, word.end+1)
	switch {
	case isLetter(before), isLetter(after), after == '/', before == '/' && after != '@':
		return true
	case isOneOf(before, "_-.") && isLetter(twoBefore), isOneOf(after, "_-.") && isLetter(twoAfter):
		return true
	case before == '[' && after == ']' && isLetter(twoBefore), before == ':' && twoBefore == ':':
		return true
	}
	startsLine := before == 0 || isSpace(before)
	return after == ':' && (twoAfter == ':' || startsLine && (twoAfter == 0 || isSpace(twoAfter)))
}
