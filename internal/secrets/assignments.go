package secrets

import (
	"regexp"
	"strings"
)

// A name is a word of a text that may be given a value.
type name struct {
	span
	key *key
	// column is where it, or its quote, stands on its line.
	column int
	// leads is set if only indentation, a list's dash or a comment's mark comes before it on its line.
	leads bool
	// isOption is set if it follows the dash of an option.
	isOption bool
	// isSet is set if a word such as "setenv" comes before it on its line, and no word of a sentence.
	isSet bool
}

// assignments reads `name = value` in the spellings of configuration files, programs, URLs and command lines.
type assignments struct {
	*scanner
	// blockEnd is the end of the last block whose values were all judged. Blocks within it need no second reading.
	blockEnd int
	// label and value are the halves of a pair that still wait for the other.
	label, value *half
}

func isNamePart(c byte) bool { return isAlphanumeric(c) || c == '_' || c == '.' || c == '-' }

func (s *scanner) readAssignments() {
	a := &assignments{scanner: s}
	lineStart, leads, sets := 0, true, false
	var previous name
	for i := 0; i < len(s.text) && s.spend(1); {
		c := s.text[i]
		if !isLetter(c) && c != '_' {
			if c == '\n' {
				lineStart, leads, sets = i+1, true, false
			} else if !isOneOf(c, " \t-#;/\"'$:") {
				leads = false
			}
			i++
			continue
		}
		n := name{span: span{i, s.skip(i, isNamePart)}, column: i - lineStart, leads: leads, isSet: sets}
		n.key = s.rules.key(s.textOf(n.span))
		if n.key.secrecy == maybeKey && previous.end == n.start-1 && s.at(previous.end) == ' ' {
			n = a.joined(previous, n)
		}
		i, leads, previous = n.end, false, n
		sets = (sets || n.key.isSetter) && !n.key.isProse
		if n.key.secrecy < aboutSecret && !n.key.isLabel && !n.key.isValue || s.at(n.end-1) == '.' {
			continue
		}
		if isQuote(s.at(n.start - 1)) {
			n.column--
		}
		n.isOption = s.at(n.start-1) == '-' && !isAlphanumeric(s.at(n.start-2))
		n.leads = n.leads && !n.isOption
		if end := a.read(n); end > i && strings.IndexByte(s.text[i:end], '\n') < 0 {
			i = end
		}
	}
}

// joined returns one name for two words such as "api key", if that says more than the second alone.
func (a *assignments) joined(first, second name) name {
	first.end = second.end
	first.key = a.rules.key(a.textOf(first.span))
	if first.key.secrecy <= second.key.secrecy {
		return second
	}
	return first
}

// read judges what n is given. It returns the end of a secret, in which no further name need be looked for, or 0.
func (a *assignments) read(n name) int {
	scope := Scope{}.enter(n.key)
	if a.isTag(n) {
		a.readElement(n, scope)
		return 0
	}
	if n.key.secrecy >= suspect && a.at(n.start-1) == '[' &&
		(n.column == 1 || n.column == 2 && a.at(n.start-2) == '[') {
		a.readSection(n, scope)
	}
	separator, at := a.separatorAfter(n)
	if separator == "" {
		return 0
	}
	if (n.key.isLabel || n.key.isValue) && isAssigning(separator) {
		a.readHalf(n, separator, at)
	}
	if n.key.secrecy < aboutSecret {
		return 0
	}
	return a.readValue(n, separator, at, scope)
}

func isAssigning(separator string) bool { return !isOneOf(separator[0], " ,(") }

// qualifier matches an index or a type between a name and its equals sign.
var qualifier = regexp.MustCompile(`^((\[[^\]\n]*\])+|: *(str|[sS]tring)) *=`)

// separatorAfter returns what stands between n and a value, " " for mere white space, and where that value starts.
func (a *assignments) separatorAfter(n name) (string, int) {
	i := n.end
	if isOneOf(a.at(i), "[:") && n.key.secrecy >= likely {
		i += max(len(qualifier.FindString(a.text[i:min(i+lookAhead, len(a.text))]))-1, 0)
	}
	for limit := i + 3; i < limit && (isQuote(a.at(i)) || a.at(i) == ']'); {
		i++
	}
	next := a.skipBlanks(i)
	if n.leads && a.hasPrefix(next, ":: ") { // LDIF's base64
		return ":", next + len(":: ")
	}
	if a.hasPrefix(next, "==") || a.hasPrefix(next, "::") || a.hasPrefix(next, "://") ||
		a.hasPrefix(next, "=~") && next > i {
		return "", 0
	}
	for _, separator := range []string{"=>", ":=", "?=", "||=", "=", ":", ",", "("} {
		if a.hasPrefix(next, separator) {
			return separator, a.skipBlanks(next + len(separator))
		}
	}
	if next > i || a.at(i) == '\n' || a.at(i) == '{' {
		return " ", next
	}
	return "", 0
}

// skipBlanks also skips a backslash that continues a line.
func (a *assignments) skipBlanks(i int) int {
	i = a.skip(i, isBlank)
	if a.hasPrefix(i, "\\\n") {
		return a.skip(i+2, isBlank)
	}
	return i
}

func (a *assignments) readValue(n name, separator string, at int, scope Scope) int {
	if isAssigning(separator) {
		if a.readBlock(n, separator, at, scope) {
			return 0
		}
	} else if separator == " " && a.opensBlock(n, at) {
		a.readBlock(n, separator, at, scope)
		return 0
	} else if n.isOption {
		at = a.nextInList(at)
	}
	place, quoted := a.scalar(n, separator, at)
	if place.start < place.end && a.isGiven(n, separator, place, quoted) && a.judge(place, scope) {
		return place.end
	}
	return 0
}

// opensBlock reports whether n, with only a space after it, is given the braces or the here document at i.
func (a *assignments) opensBlock(n name, i int) bool {
	if a.hasPrefix(i, "<<") {
		return tools[n.key.name].input
	}
	isPath := a.at(n.start-1) == '/' // location /token { … }
	return a.at(i) == '{' && a.at(i+1) != '{' && n.key.secrecy >= likely && !isPath && a.opensCollection(i)
}

// nextInList moves from the end of an option to the next item of the list that holds both.
func (a *assignments) nextInList(at int) int {
	if a.at(at) != '\n' {
		return at
	}
	next := a.skip(at, isSpace)
	if a.hasPrefix(next, "- ") {
		return a.skip(next+1, isBlank)
	}
	if isQuote(a.at(next)) {
		return next
	}
	return at
}

// isGiven tells a value that n is given from a word that only comes after it, as in a sentence, a list or an address.
func (a *assignments) isGiven(n name, separator string, place span, quoted bool) bool {
	text := a.textOf(place)
	switch {
	case n.isOption && (separator == " " || separator == ","):
		return !isOneOf(text[0], "-|<>&;") && !strings.HasPrefix(text, "env:") && !strings.HasPrefix(text, "file:")
	case separator == "(":
		return quoted && (!isPlain(text) || strings.EqualFold(n.key.name, "password"))
	case separator == ",":
		return quoted && a.isPair(n, place)
	case separator == " ":
		return a.isGivenAfterSpace(n, place, quoted)
	case separator != ":" || quoted:
		return true
	case place.start == n.end+1: // secrets:mysql:root is an address
		if a.at(n.start-1) == ':' || isOneOf(a.at(place.end), "}]") {
			return false
		}
		isOpenSSL := n.key.name == "pass"
		isSwitch := a.at(n.start-1) == '/' && a.at(n.start-2) == ' ' // as on Windows
		return isOpenSSL || isSwitch || looksGenerated(text) || !isPlain(text) && !strings.Contains(text, ":")
	}
	return n.leads || !isPlain(text) || !a.goesOn(place.end)
}

// comparedField matches what stands before the name of a field in a PuppetDB query such as ["=", "password", "…"].
var comparedField = regexp.MustCompile(`\["[=~]", *(\["\w+", *)?"$`)

// isPair reports whether n and the quoted place are all that a call or a tuple holds: define('DB_PASSWORD', '…').
func (a *assignments) isPair(n name, place span) bool {
	before := n.start - 1
	for isQuote(a.at(before)) || a.at(before) == ' ' || a.at(before) == '<' {
		before--
	}
	text := a.textOf(place)
	switch {
	case !isOneOf(a.at(before), "({["):
		return looksGenerated(text) || comparedField.MatchString(a.text[max(n.start-lookAhead, 0):n.start])
	case !isPlain(text):
		return true
	case a.at(before) == '[' || a.rules.key(text).secrecy >= aboutSecret:
		return false // a list of names
	}
	after := a.skip(place.end, func(c byte) bool { return isOneOf(c, "\"'> ") })
	return isOneOf(a.at(after), ")}") && n.key.secrecy >= token
}

// outcomes follow "password" or "token" in a message.
var outcomes = wordSet("changed updated expired rotated rejected accepted failed missing invalid incorrect mismatch " +
	"reset change rotation policy prompt authentication file here text")

// everydayWords start a title as well as a setting.
var everydayWords = wordSet("password passwords token tokens secret secrets credentials pass")

func (a *assignments) isGivenAfterSpace(n name, place span, quoted bool) bool {
	text := a.textOf(place)
	if quoted {
		after := a.at(a.skip(place.end+1, isBlank))
		isPassword := strings.Contains(strings.ToLower(n.key.name), "pass") || n.key.name == "PSK"
		return after != '{' && (n.leads || after == ';' || isPassword || looksGenerated(text))
	}
	switch {
	case isOneOf(text[0], "-|<>&;([") || isQuote(a.at(n.end)) ||
		outcomes[strings.ToLower(strings.TrimRight(text, ".!"))]:
		return false
	case a.isQuoted && everydayWords[strings.ToLower(n.key.name)] && isPlain(text): // "Token usage"
		return false
	case n.leads && n.key.secrecy != suspect && !a.goesOn(place.end):
		return true
	case n.isSet && n.key.secrecy >= token && !a.goesOn(place.end):
		return true
	}
	hasDigit := strings.ContainsAny(text, "0123456789")
	return looksGenerated(text) ||
		n.key.secrecy >= token && hasDigit && !isPlain(text) && !strings.ContainsAny(text, "=/(")
}

// goesOn reports whether more than a comment or the end of a string follows on the line.
func (a *assignments) goesOn(i int) bool {
	next := a.skip(i, isBlank)
	return next > i && next < len(a.text) && !isOneOf(a.text[next], "\n#}]")
}
