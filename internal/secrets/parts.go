package secrets

import (
	"slices"
	"strings"
)

// readStrings reads each string in quotes as a text of its own, since it may be all of a
// file of one line: {"content": "db1:5432:shop:app:…"}. One with escapes is read once it is unescaped.
func (s *scanner) readStrings() {
	for i := 0; i < len(s.text) && s.budget >= 0; i++ {
		if !isQuote(s.text[i]) || isAlphanumeric(s.at(i-1)) {
			continue
		}
		inside, closed := s.quoted(i, false)
		if !closed {
			continue
		}
		if i = inside.end; !strings.Contains(s.textOf(inside), `\`) {
			s.readPart(inside, (*scanner).readAssignments)
		}
	}
}

// readTitles reads the title of each Type[title] as a text of its own, since it may be a command or a line of a file.
func (s *scanner) readTitles() {
	for open := s.find(0, "["); open < len(s.text); open = s.find(open+1, "[") {
		if !s.followsType(open) {
			continue
		}
		title := span{open + 1, s.endOfTitle(open)}
		s.readPart(title, func(inner *scanner) {
			inner.readAssignments()
			// In Exec[htpasswd admin], a mere word is a name.
			inner.found = slices.DeleteFunc(inner.found, func(f finding) bool { return isPlain(inner.textOf(f.span)) })
			inner.readCommands(span{0, len(inner.text)})
		})
		open = title.end
	}
}

func (s *scanner) followsType(open int) bool {
	i := open - 1
	for c := s.at(i); (isLower(c) || isDigit(c) || c == '_') && open-i < lookAhead; c = s.at(i) {
		i--
	}
	return i < open-1 && isUpper(s.at(i)) && !isAlphanumeric(s.at(i-1))
}

// endOfTitle returns the bracket that closes the one at open, or else the end of the line.
func (s *scanner) endOfTitle(open int) int {
	depth := 0
	return s.skip(open, func(c byte) bool {
		switch c {
		case '[':
			depth++
		case ']':
			depth--
		}
		return depth > 0 && c != '\n'
	})
}

// readPart has read, and then the shapes, go through a part of the text that has room for a name and its value.
func (s *scanner) readPart(part span, read func(*scanner)) {
	text := s.textOf(part)
	if !strings.Contains(text, " ") && strings.Count(text, ":")-2*strings.Count(text, "::") < 2 {
		return
	}
	inner := &scanner{ctx: s.ctx, rules: s.rules, text: text, isQuoted: true, budget: s.budget}
	read(inner)
	inner.readShapes(lowerASCII(text))
	s.budget = inner.budget
	for _, f := range inner.found {
		s.found = append(s.found, finding{span{part.start + f.start, part.start + f.end}, f.secret})
	}
}
