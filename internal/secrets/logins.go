package secrets

import (
	"regexp"
	"strings"
)

// A loginFile is a kind of file that lists `name = password`. Little but its own name tells it from other settings.
type loginFile uint8

const (
	otherFile loginFile = iota
	// shiroFile has `name = password, roles` under [users].
	shiroFile
	// propertiesFile has a login on each line, as JBoss, ActiveMQ, Karaf and Jetty keep them.
	propertiesFile
)

var (
	// Both names may go on, as a template's does.
	shiroName      = regexp.MustCompile(`(^|[/_.-])shiro([_-][\w-]+)?\.ini\b[^/]*$`)
	propertiesName = regexp.MustCompile(`(^|[/_.-])(users|realm)\.properties\b[^/]*$`)
	// loginStart matches a line up to its password. A comment's mark only switches a login off.
	loginStart = regexp.MustCompile(`^(?:[#;!] ?)?([\w.@\\-]+)[ \t]*[=:][ \t]*`)
	// shiroSection matches the header of a section that goes with Shiro's [users].
	shiroSection = regexp.MustCompile(`\[(roles|urls)\]|org\.apache\.shiro`)
)

func loginFileNamed(name string) loginFile {
	switch {
	case strings.Contains(name, ".ini") && shiroName.MatchString(name):
		return shiroFile
	case strings.Contains(name, ".properties") && propertiesName.MatchString(name):
		return propertiesFile
	}
	return otherFile
}

// loginsIn returns the passwords in text, which is all or a part of a file of this kind.
func (r *Redactor) loginsIn(text string, file loginFile) []finding {
	if file == otherFile {
		return nil
	}
	s := r.newScanner(r.ctx, text)
	if s.readLogins(file); s.budget < 0 {
		return []finding{{span: span{0, len(text)}}}
	}
	return s.found
}

// readLogins reads a file of the given kind, or of any other as far as the text itself tells what it is.
func (s *scanner) readLogins(file loginFile) {
	hasSection := strings.Contains(s.text, "[users]")
	switch {
	case file != otherFile:
	case strings.Contains(s.text, "#$REALM_NAME="): // JBoss writes it into each such file
		file = propertiesFile
	case !hasSection:
		return
	case shiroSection.MatchString(s.text):
		file = shiroFile
	}
	listsLogins := file == propertiesFile
	for start := 0; start < len(s.text) && s.budget >= 0; {
		end := s.find(start, "\n")
		line := s.trim(span{start, end})
		start = end + 1
		if text := strings.TrimPrefix(s.textOf(line), "\ufeff"); strings.HasPrefix(text, "[") {
			listsLogins = file == propertiesFile || strings.HasPrefix(text, "[users]")
		} else if match := loginStart.FindStringSubmatch(text); listsLogins && match != nil {
			s.judgeLogin(file, match[1], span{line.end - len(text) + len(match[0]), line.end})
		}
	}
}

// judgeLogin judges rest, which follows the name of a user on its line.
func (s *scanner) judgeLogin(file loginFile, user string, rest span) {
	first, _, hasRoles := strings.Cut(s.textOf(rest), ",")
	place, quoted := s.quoted(rest.start, false)
	if !quoted {
		place = s.trim(span{rest.start, rest.start + len(first)})
	}
	scope := certain
	// Grafana and Samba have a section of that name too, with settings.
	isSetting := strings.Contains(user, "_") || s.rules.key(user).isSetting
	if file == otherFile && (!hasRoles || isSetting) {
		scope = Scope{Secrecy: aboutSecret}
	}
	s.judge(place, scope)
	if file == propertiesFile && hasRoles { // in JBoss, the comma is part of the password
		s.judge(rest, scope)
	}
}
