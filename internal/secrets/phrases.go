package secrets

import (
	"fmt"
	"strings"
)

// phraseMark starts a secret that InPhrase made.
const phraseMark = "\x00phrase "

// InPhrase returns a secret, for Set.Add, that is hidden only as phrase[start:end] of a copy of the whole phrase.
// It serves for one that is too short or too plain to be searched for, where it is known to have landed in a name.
func InPhrase(phrase string, start, end int) string {
	return fmt.Sprintf("%s%d %d\x00%s", phraseMark, start, end, phrase)
}

// phrases finds the secrets that InPhrase made. The zero value is empty.
type phrases struct {
	index  index
	hidden map[string][]span
}

// add reports whether the secret is one of its kind.
func (p *phrases) add(secret string) bool {
	rest, isPhrase := strings.CutPrefix(secret, phraseMark)
	if !isPhrase {
		return false
	}
	bounds, phrase, _ := strings.Cut(rest, "\x00")
	var part span
	_, err := fmt.Sscan(bounds, &part.start, &part.end)
	if err != nil || part.start < 0 || part.start >= part.end || part.end > len(phrase) {
		return false
	}
	if p.hidden == nil {
		p.hidden = map[string][]span{}
	}
	p.index.add(phrase)
	p.hidden[phrase] = append(p.hidden[phrase], part)
	return true
}

func (p *phrases) find(text string) (spans []span) {
	if p.hidden == nil {
		return nil
	}
	for _, found := range p.index.find(text) {
		parts, isPhrase := p.hidden[text[found.start:found.end]]
		if !isPhrase { // the search gave up
			spans = append(spans, found)
		}
		for _, part := range parts {
			spans = append(spans, span{found.start + part.start, found.start + part.end})
		}
	}
	return spans
}
