package secrets

import (
	"context"
	"regexp"
	"strings"
	"sync"

	leaksconfig "github.com/betterleaks/betterleaks/config"
	"github.com/betterleaks/betterleaks/detect"
)

// The detector takes a while to start, so a run that reports nothing never starts it.
var detector = sync.OnceValue(func() *detect.Detector {
	rules, err := leaksconfig.Default()
	if err != nil {
		panic("the rules built into betterleaks do not load: " + err.Error())
	}
	d := detect.NewDetectorContext(context.Background(), rules, detect.ValidationOptions{Enabled: false})
	d.IgnoreGitleaksAllow = true
	return d
})

// A shape is a pattern whose first group is a secret, tried only on text that holds its clue.
type shape struct {
	clue    string
	pattern *regexp.Regexp
}

// The detector looks for credentials worth stealing, and passes over weak or
// made-up ones and hashes. A review must not print those either.
var shapes = []shape{
	{"private key", regexp.MustCompile(`(?s)(-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z0-9 ]*-----|$))`)},
	{"://", regexp.MustCompile(`://[^\s:/@]*:([^\s/"']+)@`)},
	{"$", regexp.MustCompile(`(\$(?:[1567y]|2[abxy]?|gy|apr1|sha1|argon2i?d?|scrypt|pbkdf2[\w-]*)\$[\w./+=,-]+\$[\w./+=,$-]{4,})`)},
	{"md5", regexp.MustCompile(`\b(md5[0-9a-f]{32})\b`)},
	{"scram-", regexp.MustCompile(`(SCRAM-SHA-\d+\$[\w+/=:$]+)`)},
	{"*", regexp.MustCompile(`(\*[0-9A-F]{40})\b`)},
	{"sha", regexp.MustCompile(`(\{S?SHA\d*\}[\w+/]{20,}=+|\{SSHA\d*\}[\w+/]{20,}|pbkdf2[_.]sha\d+[$.][\w+/=$.]{20,})`)},
	{"identified", regexp.MustCompile(`(?i)\bidentified (?:with \w+ )?by \\?['"]([^'"\n]+?)\\?['"]`)},
	{"authorization", regexp.MustCompile(`(?i)\bauthorization["']?[:= ]+["']?(?:basic|bearer|token) ([\w.~+/=-]{8,})`)},
}

var (
	// name = value, in the spellings of configuration files, JSON, URLs and command lines.
	assignmentName = regexp.MustCompile(`([A-Za-z][\w.-]*)(?:\\?["'\]]){0,2}[ \t]*(?:=>|:=|[=:>])[ \t]*`)
	// name value, at the start of a line, as an option, or with the value in quotes.
	spacedName    = regexp.MustCompile(`(?m)(?:^[ \t]*|\s--?)([A-Za-z][\w.-]*)[ \t]+|\b([A-Za-z][\w.-]*)[ \t]+\\?["']`)
	assignedValue = regexp.MustCompile(`^(?:\\"([^"\n]*)\\"|"((?:\\.|[^"\\\n])*)"|'([^'\n]*)'|([^\s"'=:>{\[(<|][^\s"<]*))`)
	variable      = regexp.MustCompile(`^(\$\{[\w:.-]+\}|\$[A-Z_]+|%\{.*\}|\{\{.*\}\})$`)
	nameClues     = []string{"pass", "pw", "secret", "token", "key", "cred", "psk", "auth", "community"}
)

// minShapeLength is below the shortest secret that any shape finds, with its label.
const minShapeLength = 6

// findShapes returns the parts of text that look like secrets.
func (r *Rules) findShapes(text string) []string {
	var found []string
	lower := strings.ToLower(text)
	for _, s := range shapes {
		if strings.Contains(lower, s.clue) {
			for _, match := range s.pattern.FindAllStringSubmatch(text, -1) {
				found = append(found, match[1])
			}
		}
	}
	if len(r.settings.Keys) > 0 || containsAny(lower, nameClues) {
		found = append(found, r.findAssigned(text)...)
	}
	// Every token that the detector knows has a long run of letters and digits, or a label.
	if len(text) >= 16 && !isProse(text) {
		for _, finding := range detector().DetectString(text) {
			if !publicKey.MatchString(finding.Secret) {
				found = append(found, finding.Secret)
			}
		}
	}
	return found
}

func containsAny(text string, parts []string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}

// isProse reports whether text is only short lower-case words and numbers,
// like most names, paths and addresses.
func isProse(text string) bool {
	run, mixed := 0, 0
	for i := range len(text) {
		c := text[i]
		letter, digit := c >= 'a' && c <= 'z', c >= '0' && c <= '9'
		switch {
		case letter || digit:
			if run > 0 && digit != (text[i-1] <= '9') {
				mixed++
			}
			if run++; run > 15 || mixed > 2 || digit && run > 7 {
				return false
			}
		case strings.IndexByte(" ./_-:", c) >= 0:
			run, mixed = 0, 0
		default:
			return false
		}
	}
	return true
}

// findAssigned returns the values that text gives to secret-sounding names.
func (r *Rules) findAssigned(text string) []string {
	var found []string
	for _, pattern := range []*regexp.Regexp{assignmentName, spacedName} {
		for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
			start, end, valueAt := at[2], at[3], at[1]
			if start < 0 {
				start, end = at[4], at[5]
				valueAt = end + len(text[end:]) - len(strings.TrimLeft(text[end:], " \t"))
			}
			secrecy := r.secrecyOf(text[start:end])
			if secrecy == harmless || secrecy == describes || secrecy == suspect && pattern == spacedName {
				continue
			}
			parts := assignedValue.FindStringSubmatch(text[valueAt:])
			if parts == nil {
				continue
			}
			assigned := parts[1] + parts[2] + parts[3] + strings.TrimRight(parts[4], ",;")
			// "password required pam_unix.so" and sentences go on; a setting ends with its value.
			rest := text[valueAt+len(parts[0]):]
			prose := pattern == spacedName && parts[4] != "" && !strings.HasSuffix(text[:start], "-") && goesOn(rest)
			if !prose && secrecy.covers(assigned) && !variable.MatchString(assigned) {
				found = append(found, assigned)
			}
		}
	}
	return found
}

func goesOn(rest string) bool {
	rest = strings.TrimLeft(rest, " \t\r")
	return rest != "" && rest[0] != '\n' && rest[0] != '#'
}
