package secrets

import (
	"regexp"
	"strings"
)

var (
	// cookieLists match what stands before a list of cookies, on a line with the clue.
	cookieLists = []struct {
		clue  string
		start *regexp.Regexp
	}{
		{"cookie", regexp.MustCompile(`(?i)\bcookies?["']?[:=, ]+["']?`)},
		{"curl ", regexp.MustCompile(` -b *["']?`)},
	}
	// nextCookie matches one cookie of a list, which may lack a value, and the semicolon after it.
	nextCookie = regexp.MustCompile(`^([^\s;="']*)(?:=("[^\s;"]+"|[^\s;"']*))?( *; *)?`)
	// cookieAttributes follow the cookie of a Set-Cookie header.
	cookieAttributes = wordSet("domain expires max-age path samesite")
)

// readCookies judges every cookie of a header. lower is the text in lower case.
func (s *scanner) readCookies(lower string) {
	for _, list := range cookieLists {
		for line := range s.linesWith(lower, list.clue) {
			readTo := line.start
			for _, header := range list.start.FindAllStringIndex(s.textOf(line), -1) {
				if start := line.start + header[1]; start >= readTo {
					readTo = s.readCookieList(span{start, line.end})
				}
			}
		}
	}
}

// readCookieList returns where the list ends.
func (s *scanner) readCookieList(rest span) int {
	for {
		match := nextCookie.FindStringSubmatchIndex(s.textOf(rest))
		name := s.text[rest.start : rest.start+match[3]]
		if match[4] >= 0 && !cookieAttributes[strings.ToLower(name)] {
			s.judge(s.unquote(span{rest.start + match[4], rest.start + match[5]}), Scope{Secrecy: likely})
		}
		rest.start += match[1]
		if isLast := match[6] < 0; isLast || !s.spend(match[1]) {
			return rest.start
		}
	}
}
