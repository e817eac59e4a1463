package secrets

import (
	"slices"
	"strings"

	"github.com/rrethy/ahocorasick"
)

const (
	// anchorLength is how much of a pattern goes into an automaton, which takes about 50 bytes for each byte.
	anchorLength = 8
	// maxLoose is how many anchors are searched for one by one before they get an automaton.
	maxLoose = 16
	// maxComparedPerByte bounds the work on a text that keeps matching anchors of long patterns.
	maxComparedPerByte = 1000
)

type span struct{ start, end int }

// An index finds many patterns at once, in time linear in the text. The zero value is empty.
//
// It searches for each pattern's anchor, which is its middle: keys and tokens often start and end alike.
// An automaton cannot grow, so new anchors get one of their own, and automata of about one size are merged.
// Adding n patterns between searches thus costs n log n.
type index struct {
	patterns map[string]struct{}
	// lengths holds, for each anchor, the lengths of the patterns that have it.
	lengths  map[string][]int
	loose    []string
	automata []automaton
}

type automaton struct {
	anchors []string
	matcher *ahocorasick.Matcher
}

func anchorOffset(patternLength int) int { return max(patternLength-anchorLength, 0) / 2 }

func (x *index) add(pattern string) {
	if _, known := x.patterns[pattern]; known {
		return
	}
	if x.patterns == nil {
		x.patterns, x.lengths = map[string]struct{}{}, map[string][]int{}
	}
	x.patterns[pattern] = struct{}{}
	anchor := pattern[anchorOffset(len(pattern)):][:min(len(pattern), anchorLength)]
	lengths := x.lengths[anchor]
	if lengths == nil {
		x.loose = append(x.loose, anchor)
	}
	if !slices.Contains(lengths, len(pattern)) {
		x.lengths[anchor] = append(lengths, len(pattern))
	}
}

func (x *index) compile() {
	if len(x.loose) <= maxLoose {
		return
	}
	anchors := x.loose
	for last := len(x.automata) - 1; last >= 0 && len(x.automata[last].anchors) <= 2*len(anchors); last-- {
		anchors = append(anchors, x.automata[last].anchors...)
		x.automata = slices.Delete(x.automata, last, last+1)
	}
	x.automata = append(x.automata, automaton{anchors, ahocorasick.CompileStrings(anchors)})
	x.loose = nil
}

// find returns where the patterns are in text. If that takes too long to tell, it returns all of the text.
func (x *index) find(text string) []span {
	x.compile()
	var spans []span
	budget := maxComparedPerByte * len(text)
	confirm := func(anchor string, at int) {
		for _, length := range x.lengths[anchor] {
			start := at - anchorOffset(length)
			if budget < 0 || start < 0 || start+length > len(text) {
				continue
			}
			budget -= length
			if _, found := x.patterns[text[start:start+length]]; found {
				spans = append(spans, span{start, start + length})
			}
		}
	}
	for _, anchor := range x.loose {
		for from := 0; ; from++ {
			at := strings.Index(text[from:], anchor)
			if at < 0 {
				break
			}
			from += at
			confirm(anchor, from)
		}
	}
	for _, a := range x.automata {
		for _, match := range a.matcher.FindAllString(text) {
			confirm(text[match.Index:match.Index+len(match.Word)], match.Index)
		}
	}
	if budget < 0 {
		return []span{{0, len(text)}}
	}
	return spans
}

// replaceSpans joins spans that overlap, so that no part of a secret is left beside another.
func replaceSpans(text string, spans []span, replacement func(secret string) string) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for i := 0; i < len(spans); {
		joined := wholeCharacters(text, spans[i])
		for i++; i < len(spans) && spans[i].start < joined.end; i++ {
			joined.end = max(joined.end, wholeCharacters(text, spans[i]).end)
		}
		out.WriteString(text[done:max(done, joined.start)])
		out.WriteString(replacement(text[joined.start:joined.end]))
		done = joined.end
	}
	out.WriteString(text[done:])
	return out.String()
}

// wholeCharacters widens a span that starts or ends within a character of UTF-8.
func wholeCharacters(text string, s span) span {
	continues := func(i int) bool { return byteAt(text, i)&0xC0 == 0x80 }
	for n := 0; n < 3 && s.start > 0 && continues(s.start); n++ {
		s.start--
	}
	for n := 0; n < 3 && continues(s.end); n++ {
		s.end++
	}
	return s
}
