package secrets

import (
	"regexp"
	"strings"
)

var (
	// blockScalar matches YAML's | and >, with their tag and indicators.
	blockScalar = regexp.MustCompile(`^(![\w!]+ +)?[|>][-+\d]{0,2}[ \t\r]*(\n|#)`)
	// blockPrefix matches what may come between a key and its block, and the first character of that.
	blockPrefix = regexp.MustCompile(`^(([&!][\w!-]+[ \r]*)+[\n{[]|\n\s*\{)`)
	// sectionEnd matches the rest of a header of INI or TOML, from the end of its name.
	sectionEnd = regexp.MustCompile(`^( "[^"]*")?\]`)
	// heredoc matches the start of one in a shell, Ruby, HCL or Puppet.
	heredoc = regexp.MustCompile(`^(?:<<[-~]?|@\()['"]?([A-Z_]+)\b[^\n]*\n`)
	// entry matches the start of a line of YAML, and iniSetting that of a line of INI, up to the value.
	entry      = regexp.MustCompile(`^(?:- +)*(?:["']?([\w./@ -]+?)["']?(?::(?: +|$)| += +))?`)
	iniSetting = regexp.MustCompile(`^(?:([^=:]+?) *[=:] *)?`)
)

// readBlock judges a value that spans lines or holds others, and reports whether one starts at i.
func (a *assignments) readBlock(n name, separator string, i int, scope Scope) bool {
	opening := a.text[i:min(i+lookAhead, len(a.text))]
	if c := a.at(i); c == '&' || c == '!' || c == '\n' {
		i += max(len(blockPrefix.FindString(opening))-1, 0)
	}
	switch c := a.at(i); {
	case c == '{' || c == '[':
		if isOneOf(a.at(i+1), "{%") && c == '{' || !a.opensCollection(i) {
			return false
		}
		a.readBrackets(i, scope)
	case separator == ":" && blockScalar.MatchString(opening):
		a.judge(a.trim(a.indentedAfter(i, n.column, false)), scope)
	case c == '\n' || c == '#' && a.at(i+1) == ' ':
		if n.leads {
			a.readLines(a.indentedAfter(i, n.column, separator == ":"), entry, scope)
		}
	case heredoc.MatchString(opening):
		match := heredoc.FindStringSubmatch(opening)
		start := i + len(match[0])
		a.judge(a.trim(span{start, a.find(start, match[1])}), scope)
	default:
		return false
	}
	return true
}

// opensCollection tells a list or a map from a password that starts with a bracket, such as {SSHA}….
func (a *assignments) opensCollection(i int) bool {
	end := a.skip(i+1, isNamePart)
	after := a.at(end)
	if after == '}' && end > i+1 {
		return false
	}
	if after == '}' || after == ']' {
		return end+1 == len(a.text) || isOneOf(a.text[end+1], " \t\r\n,;}])\"")
	}
	return isOneOf(after, " \t\r\n,:=\"'{[\\")
}

// indentedAfter returns the lines after the one at i that are indented beyond column.
// YAML lets the items of a list stand in the column of their key.
func (s *scanner) indentedAfter(i, column int, orItems bool) span {
	start := s.find(i, "\n")
	end := start
	for end < len(s.text) {
		first := s.skip(end+1, isBlank)
		indent := first - end - 1
		isItem := orItems && indent == column && s.hasPrefix(first, "- ")
		if indent <= column && !isItem && s.at(first) != '\n' {
			break
		}
		end = s.find(first, "\n")
	}
	return span{start, end}
}

// readSection judges the settings under an INI header such as [passwords].
func (a *assignments) readSection(n name, scope Scope) {
	if !sectionEnd.MatchString(a.text[n.end:min(n.end+lookAhead, len(a.text))]) {
		return
	}
	isPlural := strings.HasSuffix(n.key.name, "s") || strings.Contains(n.key.name, "s.")
	if n.key.secrecy != configured && isPlural {
		scope = Scope{Secrecy: enclosed, Below: enclosed}
	} else if n.key.secrecy != configured { // [token] configures tokens
		scope = Scope{Secrecy: likely, Below: likely}
	}
	start := a.find(n.end, "\n")
	a.readLines(span{start, a.find(start, "\n[")}, iniSetting, scope)
}

// enterBlock reports whether a block still needs reading, and notes that it is read.
func (a *assignments) enterBlock(block span, scope Scope) bool {
	if block.start < a.blockEnd {
		return false
	}
	if scope.Below >= enclosed {
		a.blockEnd = block.end
	}
	return true
}

// readLines judges each line of a block, but for the key that lineStart finds.
func (a *assignments) readLines(block span, lineStart *regexp.Regexp, scope Scope) {
	if !a.enterBlock(block, scope) {
		return
	}
	for i := block.start; i < block.end && a.spend(1); i++ {
		end := a.find(i, "\n")
		line := a.trim(span{i, end})
		i = end
		if line.start == line.end || a.hasPrefix(line.start, "# ") || a.hasPrefix(line.start, "; ") {
			continue
		}
		match := lineStart.FindStringSubmatchIndex(a.textOf(line))
		inner := scope
		if match[2] >= 0 {
			inner = a.enterKey(scope, span{line.start + match[2], line.start + match[3]})
		}
		at := line.start + match[1]
		if place, ok := a.quoted(at, false); ok {
			a.judge(place, inner)
		} else if isOneOf(a.at(at), "{[") && a.at(at+1) != '{' && a.opensCollection(at) {
			a.readItems(span{at, line.end}, inner)
		} else if !blockScalar.MatchString(a.text[at:min(end+1, len(a.text))]) {
			a.judge(a.restOfLine(at), inner)
		}
	}
}

// enterKey returns the scope under a key of a block. Among secrets, the key itself may be one: {TOKEN: its owner}.
func (a *assignments) enterKey(scope Scope, key span) Scope {
	if scope.Below >= enclosed {
		a.judge(key, Scope{Secrecy: aboutSecret})
	}
	return scope.enter(a.rules.key(a.textOf(key)))
}

// readBrackets judges what the list or map at i holds, in JSON or any language that writes them alike.
func (a *assignments) readBrackets(i int, scope Scope) {
	if i < a.blockEnd || scope.Secrecy < maybeKey {
		return
	}
	end := a.readItems(span{i, len(a.text)}, scope)
	a.enterBlock(span{i, end}, scope)
}

// readItems judges the values from an opening bracket to the one that closes it, and returns where that is.
func (a *assignments) readItems(within span, scope Scope) int {
	var outer []Scope
	current := scope // that of the next value
	for i := within.start; i < within.end && a.spend(1); i++ {
		c := a.text[i]
		switch {
		case c == '{' || c == '[':
			outer = append(outer, scope)
			scope = current
			continue
		case c == '}' || c == ']':
			if len(outer) <= 1 {
				return i
			}
			scope, outer = outer[len(outer)-1], outer[:len(outer)-1]
			current = scope
			continue
		case isSpace(c) || isOneOf(c, ",;:=>()"):
			continue
		case a.hasPrefix(i, `\"`): // read once it is unescaped
			return i
		}
		place, next := a.item(i)
		after := a.skip(next, isBlank)
		isKey := isOneOf(a.at(after), ":={") || after > next && place.end == next && isQuote(a.at(after))
		if isKey {
			current = a.enterKey(scope, place)
		} else {
			a.judge(place, current)
			current = scope
		}
		i = next - 1
	}
	return within.end
}

// item returns the key or value that starts at i between brackets, and where it ends with its quote.
func (a *assignments) item(i int) (place span, next int) {
	if place, ok := a.quoted(i, false); ok {
		return place, place.end + 1
	}
	if a.hasPrefix(i, "${") {
		end := min(a.find(i, "}")+1, len(a.text))
		return span{i, end}, end
	}
	end := i + 1
	for ; end < len(a.text) && !isOneOf(a.text[end], " \t\r\n,;{}[]"); end++ {
		if isOneOf(a.text[end], ":=") && isOneOf(a.at(end+1), " \n\"'{[>") && a.text[end-1] != '=' {
			break
		}
	}
	a.spend(end - i)
	return span{i, end}, end
}
