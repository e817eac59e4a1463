package secrets

import (
	"context"
	"strings"

	"github.com/zeebo/xxh3"
)

// A finding is a place that a text itself shows to be secret.
type finding struct {
	span
	// secret is what the place holds, decoded. It is empty if its copies need no hiding.
	secret string
}

const (
	// minScanLength is below the shortest secret that any reader finds, with its label.
	minScanLength = 5
	// maxReadsPerByte bounds how often the readers may look ahead over one text.
	maxReadsPerByte = 32
)

// A scanner reads one text in every format at once. Files' contents are often templates, fragments or broken, and
// carry one format within another, so its readers are tolerant: each starts wherever it sees a clue.
type scanner struct {
	ctx   context.Context
	rules *Rules
	text  string
	found []finding
	// isQuoted is set for a string within a larger text, which is more often a title or a message than a file.
	isQuoted bool
	// budget is how many more bytes may be read in looking ahead. Past it, all of the text is hidden.
	budget int
}

func (r *Rules) newScanner(ctx context.Context, text string) *scanner {
	return &scanner{ctx: ctx, rules: r, text: text, budget: maxReadsPerByte*len(text) + 1<<12}
}

// spend charges for n bytes of reading, and reports whether the scan may go on.
func (s *scanner) spend(n int) bool {
	const betweenChecks = 1 << 14
	if (s.budget-n)/betweenChecks != s.budget/betweenChecks && s.ctx.Err() != nil {
		s.budget = 0
	}
	s.budget -= n
	return s.budget >= 0
}

// find returns where wanted next stands from i on, or the end of the text.
func (s *scanner) find(i int, wanted string) int {
	if i >= len(s.text) || s.budget < 0 {
		return len(s.text)
	}
	n := strings.Index(s.text[i:], wanted)
	if n < 0 {
		n = len(s.text) - i
	}
	s.spend(n)
	return i + n
}

func (s *scanner) skip(i int, wanted func(byte) bool) int {
	end := skip(s.text, i, wanted)
	s.spend(end - i)
	return end
}

func (s *scanner) at(i int) byte { return byteAt(s.text, i) }

func (s *scanner) hasPrefix(i int, prefix string) bool {
	return i <= len(s.text) && strings.HasPrefix(s.text[i:], prefix)
}

func (s *scanner) textOf(place span) string { return s.text[place.start:place.end] }

// trim returns a span without the white space at its ends.
func (s *scanner) trim(place span) span {
	place.start = skip(s.text[:place.end], place.start, isSpace)
	for place.end > place.start && isSpace(s.text[place.end-1]) {
		place.end--
	}
	return place
}

// judge records place if it is a secret in scope, and reports whether it is.
func (s *scanner) judge(place span, scope Scope) bool {
	if place.start >= place.end || !s.spend(place.end-place.start) {
		return false
	}
	text := s.textOf(place)
	isFlag := len(text) == 1 && isDigit(text[0])
	if isFlag || !scope.Secrecy.covers(text) {
		return false
	}
	if len(text) >= MinCopyLength && !scope.spreads(text) {
		text = ""
	}
	s.found = append(s.found, finding{place, text})
	return true
}

// certain is the scope of a place that a format keeps for a password.
var certain = Scope{Secrecy: password}

// How far a scan goes.
type depth uint8

const (
	// byStructure is quick enough for all that a run evaluates.
	byStructure depth = iota
	// withTokens also knows the tokens of particular services, and is kept for what is printed.
	withTokens
)

type scanID struct {
	hash  xxh3.Uint128
	depth depth
}

// scan returns the secrets that text gives away by its own structure or shape. The result must not be changed.
// Once ctx is done, it is all of the text.
func (r *Rules) scan(ctx context.Context, text string, how depth) []finding {
	if len(text) < minScanLength || isBareName(text) {
		return nil
	}
	id := scanID{xxh3.HashString128(text), how}
	clean, mark := &r.clean[id.hash.Hi%uint64(len(r.clean))], id.hash.Lo^uint64(how)
	if clean.Load() == mark {
		return nil
	}
	if known, ok := r.scans.Load(id); ok {
		return known.([]finding)
	}
	found := r.scanWithin(ctx, text, how, maxEncodings)
	if ctx.Err() != nil {
		return []finding{{span: span{0, len(text)}}}
	}
	if len(found) == 0 {
		clean.Store(mark)
		return nil
	}
	for i := range found {
		found[i].secret = strings.Clone(found[i].secret) // or the cache would keep every text alive
	}
	r.scans.Store(id, found)
	return found
}

func (r *Rules) scanWithin(ctx context.Context, text string, how depth, encodings int) []finding {
	if len(text) < minScanLength || ctx.Err() != nil {
		return nil
	}
	s := r.newScanner(ctx, text)
	s.readAssignments()
	s.readCommands(span{0, len(text)})
	lower := lowerASCII(text)
	s.readShapes(lower)
	s.readTables(lower)
	s.readLogins(otherFile)
	s.readStrings()
	s.readTitles()
	if how == withTokens {
		s.readTokens()
	}
	if s.budget < 0 {
		return append(s.found, finding{span: span{0, len(text)}})
	}
	if encodings <= 0 {
		return s.found
	}
	for part := range encodedParts(text, onlyText) {
		if part.tooLarge {
			s.found = append(s.found, finding{span: part.span})
			continue
		}
		for _, inner := range r.scanWithin(ctx, part.decoded, how, encodings-part.cost) {
			s.found = append(s.found, finding{part.source(inner.span), inner.secret})
		}
	}
	return s.found
}

// isBareName reports whether text is like most names, paths and addresses, in which no reader would find anything.
func isBareName(text string) bool {
	run, colons := 0, 0
	for i := range len(text) {
		switch c := text[i]; {
		case isLower(c) || isDigit(c):
			run++
		case c == ':':
			run = 0
			colons++
		case c == '.' || c == '/' || c == '_' || c == '-':
			run = 0
		default:
			return false
		}
		if run > 15 || colons > 3 {
			return false
		}
	}
	return colons == 0 || !strings.Contains(text, "pass")
}
