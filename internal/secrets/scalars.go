package secrets

import (
	"regexp"
	"strings"
)

// quoted returns the inside of the string that starts at i, and false if none does.
// Only triple quotes, and those that multiline allows, may span lines.
func (s *scanner) quoted(i int, multiline bool) (span, bool) {
	quote := s.at(i)
	if !isQuote(quote) {
		return span{}, false
	}
	if triple := strings.Repeat(string(quote), 3); s.hasPrefix(i, triple) {
		end := s.find(i+3, triple)
		return span{i + 3, end}, end < len(s.text)
	}
	end := i + 1
	lastEscaped := 0
	for ; end < len(s.text) && (multiline || s.text[end] != '\n'); end++ {
		switch {
		case s.text[end] == '\\' && s.at(end+1) != '\n':
			end++
			if s.at(end) == quote {
				lastEscaped = end
			}
		case s.text[end] != quote:
		case s.hasPrefix(end, `'\''`):
			end += 3
		case quote == '\'' && s.at(end+1) == quote && end > i+1:
			end++
		default:
			return span{i + 1, end}, s.spend(end - i)
		}
	}
	s.spend(end - i)
	return span{i + 1, lastEscaped}, lastEscaped > 0 // in a shell's single quotes, a backslash escapes nothing
}

// wrapper matches what may stand before a string: Erlang's <<, Python's b, a YAML tag or anchor, Sensitive(.
var wrapper = regexp.MustCompile(`^(<<|[bru]|(![\w!]+ +|&\w+ +)+|` +
	`(?i:(sensitive(\.new)?|password|string|str|\w*decode\w*|\w*encode\w*)\( *)+)`)

// call matches the start of an expression that fetches a secret from elsewhere.
var call = regexp.MustCompile(`^(\$?[A-Za-z_][\w.:]*[(\[] *(['"$)]|[a-z_.]+[,)])|![a-zA-Z_]+ )`)

// lookAhead is how much of a value is needed to tell what kind it is.
const lookAhead = 64

// scalar returns the single value that starts at i, and whether it is in quotes.
func (a *assignments) scalar(n name, separator string, i int) (span, bool) {
	opening := a.text[i:min(i+lookAhead, len(a.text))]
	inner := i + len(wrapper.FindString(opening))
	closesOuterString := isQuote(a.at(i)) && a.at(i) == a.at(n.start-1) &&
		!isQuote(a.at(n.end)) && !isAlphanumeric(a.at(i+1))
	if closesOuterString { // prompt("Password: ")
		return span{}, false
	}
	place, quoted := a.quoted(inner, n.leads && isAssigning(separator))
	// auth("user", "…") and auth=("user", "…")
	if quoted && separator == "(" && a.at(place.end+1) == ',' || a.at(i) == '(' && isQuote(a.at(i+1)) {
		return a.fallbackIn(i), true
	}
	if quoted {
		return place, true
	}
	if a.hasPrefix(i, `\"`) || a.hasPrefix(i, "&quot;") { // read once it is unescaped
		return span{}, false
	}
	if (a.hasPrefix(i, "!!") || a.at(i) == '&') && a.at(inner-1) == ' ' {
		i = inner
	} else if call.MatchString(opening) {
		return a.fallbackIn(i), true
	}
	if isQuote(a.at(i)) { // it is never closed
		i++
	}
	word := a.word(i)
	if n.leads && isAssigning(separator) && a.takesLine(n, separator, word) {
		return a.continued(n, separator, a.restOfLine(i)), false
	}
	return word, false
}

// continued adds the lines that a value goes on in: after a backslash, or indented as YAML folds them.
func (a *assignments) continued(n name, separator string, place span) span {
	for place.start < place.end && a.at(place.end) == '\n' && a.spend(1) {
		first := a.skip(place.end+1, isBlank)
		next := a.restOfLine(first)
		isDeeper := first-place.end-1 > n.column
		isFolded := separator == ":" && isDeeper && !strings.ContainsAny(a.textOf(next), ":#^")
		isEscaped := a.at(place.end-1) == '\\' && a.at(n.end) == ' ' // which a shell does not allow
		if next.start == next.end || !isFolded && !isEscaped {
			break
		}
		place.end = next.end
	}
	return place
}

// fallbackIn returns the last string of a call such as getenv("PASSWORD", "…"), if it does not read like a name.
func (a *assignments) fallbackIn(i int) span {
	var last span
	for ; i < len(a.text) && !isOneOf(a.text[i], ")]\n") && a.spend(1); i++ {
		if place, ok := a.quoted(i, false); ok {
			last, i = place, place.end
		}
	}
	if isPlain(a.textOf(last)) {
		return span{}
	}
	return last
}

// templateMarks open and close a reference that may have spaces in it.
var templateMarks = [][2]string{{"{{", "}}"}, {"<%", "%>"}, {"$(", ")"}, {"${", "}"}, {"%{", "}"}, {"`", "`"}}

// word returns the unquoted value that starts at i, among others on its line.
func (a *assignments) word(i int) span {
	end := i
	for _, marks := range templateMarks {
		if a.hasPrefix(i, marks[0]) {
			if n := strings.Index(a.text[i+1:min(i+4*lookAhead, len(a.text))], marks[1]); n >= 0 {
				end = i + 1 + n + len(marks[1])
			}
		}
	}
	shortest := end
	for end < len(a.text) && !a.endsWord(end) {
		end++
	}
	a.spend(end - i)
	for end > shortest && isOneOf(a.text[end-1], ",;") {
		end--
	}
	if end > shortest && isOneOf(a.text[end-1], ")]}") && !strings.ContainsAny(a.text[i:end], "([{") {
		end--
	}
	return span{i, end}
}

func (a *assignments) endsWord(i int) bool {
	switch c := a.text[i]; c {
	case '"', '\'':
		return !isAlphanumeric(a.at(i + 1))
	case '<':
		return a.at(i+1) == '/'
	case '\\':
		return isOneOf(a.at(i+1), `n"`)
	case ';', '&', ',':
		return a.startsAssignment(i + 1)
	default:
		return isSpace(c)
	}
}

// nextAssignment matches the next pair of a query, a connection string or a list of options.
var nextAssignment = regexp.MustCompile(`^(amp;)?[A-Za-z_][A-Za-z_. -]{0,30}\d?=`)

func (a *assignments) startsAssignment(i int) bool {
	return a.spend(8) && nextAssignment.MatchString(a.text[i:min(i+lookAhead, len(a.text))])
}

// takesLine reports whether the value of n, which starts its line, is all the rest of that line rather than word.
func (a *assignments) takesLine(n name, separator string, word span) bool {
	switch {
	case isQuote(a.at(n.start-1)) && !isQuote(a.at(n.end)): // "PASSWORD=…" as one string
		return false
	case separator == ":" && word.start == n.end+1:
		return false
	case separator != "=" || word.start > n.end+1:
		return true
	case !isBlank(a.at(word.end)):
		return !isOneOf(a.at(word.end), ";&,\\")
	}
	// PGPASSWORD=… psql -h db, or password=… user=app
	rest := a.textOf(a.restOfLine(word.end))
	command, _, _ := strings.Cut(rest, " ")
	if n.key.name != strings.ToUpper(n.key.name) {
		return !strings.Contains(command, "=")
	}
	_, isTool := tools[command]
	return !isTool && !commonCommands[command] && !strings.ContainsAny(rest, "-/=$_|&;>\\")
}

var commonCommands = wordSet("psql createdb dropdb restic borg sh bash python python3 make exec env sudo terraform")

// restOfLine returns the line from i on, without a comment or a closing comma.
func (s *scanner) restOfLine(i int) span {
	end := s.find(i, "\n")
	if comment := strings.Index(s.text[i:end], " # "); comment >= 0 {
		end = i + comment
	}
	place := s.trim(span{i, end})
	if place.end > place.start && isOneOf(s.text[place.end-1], ",;") {
		place.end--
	}
	return place
}
