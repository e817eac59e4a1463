package secrets

import (
	"regexp"
	"strings"
)

// A half is the label or the value of a record such as {name: DB_PASSWORD, value: …}.
type half struct {
	name  name
	place span
	// separator and at are where a value starts, which is read in full only once its label proves secret.
	separator string
	at        int
	// depth is how many braces have opened between the half and readTo. It is negative once its record has ended.
	depth, readTo int
}

// maxPairDistance is how far apart the halves of one record may be.
const maxPairDistance = 1 << 16

// recordBorder matches what separates two records in YAML, XML and INI.
var recordBorder = regexp.MustCompile(`/>|\n[ \t]*(- |\[)|\n\s*\n(\S|$)|</\w+>\s*</`)

// tagEnd matches from the closing quote of an attribute to the end of its tag.
var tagEnd = regexp.MustCompile(`^["'](\s+[\w:-]+=("[^"]*"|'[^']*'))*>`)

func (a *assignments) readHalf(n name, separator string, at int) {
	place, quoted := a.quoted(at, false)
	if !quoted {
		place = span{at, skip(a.text[:min(at+maxKeyLength, len(a.text))], at, func(c byte) bool {
			return isNamePart(c) || c == '/'
		})}
	}
	h := &half{name: n, place: place, separator: separator, at: at}
	// <entry key="password">…</entry>
	if n.key.isLabel && quoted && a.scopeUnder(h).Secrecy >= aboutSecret {
		if rest := tagEnd.FindString(a.text[place.end:min(place.end+4*lookAhead, len(a.text))]); rest != "" {
			text, _ := a.textNode(place.end + len(rest))
			a.judge(text, a.scopeUnder(h))
		}
	}
	a.pair(h)
}

func (a *assignments) scopeUnder(label *half) Scope {
	return Scope{Label: a.rules.key(a.textOf(label.place)).secrecy}.enter(a.rules.key("value"))
}

// pair judges a value once both halves of its record are known.
func (a *assignments) pair(h *half) {
	switch {
	case h.name.key.isValue:
		a.value = h
	case a.label != nil && a.scopeUnder(a.label).Secrecy > a.scopeUnder(h).Secrecy && a.depthFrom(a.label, h) >= 0:
		return // {name: DB_PASSWORD, type: string, value: …}
	default:
		a.label = h
	}
	if a.label == nil || a.value == nil {
		return
	}
	scope := a.scopeUnder(a.label)
	if scope.Secrecy < aboutSecret {
		if h == a.value && a.depthFrom(a.label, a.value) == 0 {
			a.label, a.value = nil, nil
		}
		return
	}
	first, second := a.label, a.value
	if h == a.label {
		first, second = second, first
	}
	if a.depthFrom(first, second) != 0 {
		return
	}
	if a.value.separator == "" {
		a.judge(a.value.place, scope)
	} else {
		a.readValue(a.value.name, a.value.separator, a.value.at, scope)
	}
	a.label, a.value = nil, nil
}

// depthFrom returns 0 if two halves are in one record, more if the second lies deeper within it, and less if outside.
// It goes on from where it last stopped, so a half that waits long costs no more than the text.
func (a *assignments) depthFrom(first, second *half) int {
	from, to := max(first.place.end, first.readTo), second.name.start
	if to-first.place.end > maxPairDistance {
		first.depth = -1
	}
	if first.depth < 0 || from >= to || !a.spend(to-from) {
		return first.depth
	}
	first.readTo = to
	for i := from; i < to && first.depth >= 0; {
		end := skip(a.text[:to], i, func(c byte) bool { return c != '{' && c != '}' })
		switch {
		case first.depth == 0 && recordBorder.MatchString(a.text[i:end]):
			first.depth = -1
		case end < to && a.text[end] == '{':
			first.depth++
		case end < to:
			first.depth--
		}
		i = end + 1
	}
	return first.depth
}

// isTag reports whether n opens an XML element.
func (a *assignments) isTag(n name) bool {
	before := n.start - 1
	if a.at(before) == ':' { // a namespace
		for before--; isAlphanumeric(a.at(before)) && n.start-before < lookAhead; {
			before--
		}
	}
	return a.at(before) == '<' && a.at(before-1) != '<' && isOneOf(a.at(n.end), "> \n")
}

// readElement judges the text within the element that n opens, at any depth.
func (a *assignments) readElement(n name, scope Scope) {
	start := a.find(n.end, ">") + 1
	if start > len(a.text) {
		return
	}
	if n.key.isLabel || n.key.isValue {
		place, _ := a.textNode(start)
		a.pair(&half{name: n, place: place})
	}
	if scope.Secrecy < aboutSecret {
		return
	}
	a.readValueAttribute(span{n.end, start}, scope)
	if a.at(start-2) == '/' || start < a.blockEnd {
		return
	}
	end := a.find(start, n.key.name+">")
	if end == len(a.text) || !isOneOf(a.at(end-1), "/:") { // it is a placeholder, as in `login <password>`
		return
	}
	a.enterBlock(span{start, end}, scope)
	for i, inner := start, scope; i < end && a.spend(1); {
		place, tag := a.textNode(i)
		a.judge(place, inner)
		inner = scope.enter(a.rules.key(a.text[min(tag+1, len(a.text)):a.skip(min(tag+1, len(a.text)), isNamePart)]))
		i = a.find(tag, ">") + 1
		a.readValueAttribute(span{tag, min(i, len(a.text))}, inner)
	}
}

func (a *assignments) readValueAttribute(tag span, scope Scope) {
	for _, attribute := range []string{" value=", " clear-text="} {
		if at := strings.Index(a.textOf(tag), attribute); at >= 0 {
			place, _ := a.quoted(tag.start+at+len(attribute), false)
			a.judge(place, scope)
		}
	}
}

// textNode returns the text from i to the next tag, and where that tag starts.
func (a *assignments) textNode(i int) (place span, tag int) {
	const opening, closing = "<![CDATA[", "]]>"
	tag = a.find(i, "<")
	if !a.hasPrefix(tag, opening) {
		return a.trim(span{i, tag}), tag
	}
	end := a.find(tag+len(opening), closing)
	return span{tag + len(opening), end}, a.find(end, "<")
}
