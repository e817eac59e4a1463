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
}

// maxPairDistance is how far apart the halves of one record may be.
const maxPairDistance = 400

// recordBorder matches what separates two records in JSON, YAML, XML and INI.
var recordBorder = regexp.MustCompile(`[{}]|/>|\n[ \t]*(- |\n|\[)|</\w+>\s*</`)

func (a *assignments) readHalf(n name, separator string, at int) {
	place, quoted := a.quoted(at, false)
	if !quoted {
		place = span{at, skip(a.text[:min(at+maxKeyLength, len(a.text))], at, func(c byte) bool {
			return isNamePart(c) || c == '/'
		})}
	}
	h := &half{name: n, place: place, separator: separator, at: at}
	// <entry key="password">…</entry>
	if n.key.isLabel && quoted && a.at(place.end+1) == '>' {
		a.judge(a.trim(span{place.end + 2, a.find(place.end, "<")}), a.scopeUnder(h))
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
	case a.label != nil && a.scopeUnder(a.label).Secrecy > a.scopeUnder(h).Secrecy && a.inOneRecord(a.label, h):
		// {name: DB_PASSWORD, type: string, value: …}
	default:
		a.label = h
	}
	if a.label == nil || a.value == nil {
		return
	}
	scope := a.scopeUnder(a.label)
	if scope.Secrecy < aboutSecret {
		if a.label.name.start < a.value.name.start && a.inOneRecord(a.label, a.value) {
			a.label, a.value = nil, nil
		}
		return
	}
	if !a.inOneRecord(a.label, a.value) {
		return
	}
	if a.value.separator == "" {
		a.judge(a.value.place, scope)
	} else {
		a.readValue(a.value.name, a.value.separator, a.value.at, scope)
	}
	a.label, a.value = nil, nil
}

func (a *assignments) inOneRecord(one, other *half) bool {
	if other.name.start < one.name.start {
		one, other = other, one
	}
	between := span{min(one.place.end, other.name.start), other.name.start}
	return between.end-between.start <= maxPairDistance && a.spend(8) && !recordBorder.MatchString(a.textOf(between))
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
	if attribute := strings.Index(a.text[n.end:start], " value="); attribute >= 0 {
		place, _ := a.quoted(n.end+attribute+len(" value="), false)
		a.judge(place, scope)
	}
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
