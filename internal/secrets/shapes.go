package secrets

import (
	"iter"
	"regexp"
	"strings"
)

// A shape is a pattern whose groups are secrets. It is tried only on lines that hold its clue, in either case.
type shape struct {
	clue string
	// secrecy is password where the place can hold nothing else, and less where the value must look the part.
	secrecy secrecy
	pattern *regexp.Regexp
}

func newShape(clue string, level secrecy, pattern string) shape {
	return shape{clue, level, regexp.MustCompile(pattern)}
}

// argument matches one word, which may be in quotes.
const argument = `("[^"]+"|'[^']+'|[^\s"';]+)`

var shapes = []shape{
	// Hashes of passwords.
	newShape("$", password,
		`(\$(?:[1567y]|2[abxy]?|gy|apr1|sha1|argon2i?d?|scrypt|pbkdf2[\w-]*)\$[\w./+=,-]+\$[\w./+=,$-]{4,})`),
	newShape("md5", password, `\b(md5[0-9a-f]{32})\b`),
	newShape("scram-", password, `(SCRAM-SHA-\d+\$[\w+/=:$]+)`),
	newShape("*", password, `(\*[0-9A-F]{40})\b`),
	newShape("sha", password, `(\{S?SHA\d*\}[\w+/]{20,}=+|\{SSHA\d*\}[\w+/]{20,}|pbkdf2[_.]sha\d+[$.][\w+/=$.]{20,})`),
	newShape("{plain}", password, `\{PLAIN\}([^\s:]+)`),

	// Logins in URLs and connection strings.
	newShape("@", password, `://[^\s:/"']*:([^\s/"']+)@`),
	newShape("@", password, `://[^\s:/@"']*:(\d*[^\s"'@\d/?,][^\s"'@:]*)@`),
	newShape("@", maybeKey, `://([^\s:/@"']+)(?::[\w-]*)?@`),
	newShape("@", password, `[\w.-]:([^\s"':]+)@(?:(?:tcp|unix)\(|/\w)`),
	newShape("@", aboutSecret, `(?:^|[\s"'=])[\w.-]+[:/]([^\s"'@/]+)@[\w/(\[]`),
	newShape("oracle:", password, `jdbc:oracle:\w+:\w+/([^\s@]+)@`),
	newShape("sqlplus", password, `\bsqlplus(?: -\w+)* ["']?\w+/([^\s@"']+)`),
	newShape("pdp ", password, `\b(?:ex|im)pdp ["']?\w+/([^\s@"']+)`),
	newShape("authorization", password,
		`(?i)\bauthorization["']?[:=, ]+["']?(?:basic|bearer|token|apikey) ([\w.~+/=-]{8,})`),
	newShape("bearer ", likely, `\bBearer ([\w.~+/=-]{8,})`),
	newShape("hooks", aboutSecret, `https://[\w.-]+(?:/[\w-]+)*/(?:web)?hooks/([\w/-]+)`),

	// SQL.
	newShape("identified", password, `(?i)\bidentified (?:with \w+ )?(?:by|as) (?:password )?`+argument),
	newShape("set password", password, `(?i)\bset password for \S+ *= *('[^']+')`),

	// Calls that take a user and then the password.
	newShape("auth", password, `(?:\.auth|auth=|BasicAuth)\(["'][^"']*["'], *("[^"]+"|'[^']+')`),
	newShape(".login(", password, `\.login\(["'][^"']*["'], *("[^"]+"|'[^']+')`),
	newShape("mysql", password, `\bmysqli?(?:_connect)?\((?:[^,()]+, *){2}("[^"]+"|'[^']+')`),

	// Lines with the password in a fixed place: netrc, debconf and HAProxy.
	newShape("password ", password,
		`\b(?:login|user|username|machine) +[^\s|]+ +(?:privilege \d+ +)?(?:insecure-)?password +(?:\d +)?`+
			argument),
	newShape("password ", password, `\S/\S*(?:password|pass|pw)\w* +password +`+argument),
	newShape("stats auth", password, `\bstats auth +[^\s:]+:(\S+)`),
	// SNMP.
	newShape("community", password, `^\s*(?:r[ow]community6?|trapcommunity|snmp-server community) +`+argument),
	newShape("com2sec", password, `^\s*com2sec6? +\S+ +\S+ +(\S+)`),
	newShape("sink ", password, `^\s*(?:trap2?|inform)sink +\S+ +(\S+)`),
	newShape("createuser", password,
		`\bcreateUser +\S+ +(?:MD5|SHA\S*) +`+argument+`(?: +(?:DES|AES\S*) +`+argument+`)?`),
	newShape("snmp-server user", password,
		`\bauth (?:md5|sha\S*) +(\S+)(?: +priv +(?:\S*[ad]es\S* +)?(?:\d{3} +)?(\S+))?`),
	// Redis.
	newShape("user ", password, `^\s*user +\S+ +(?:\S+ +)*?on +(?:\S+ +)*?>(\S+)`),
	newShape("auth-pass", password, `^\s*sentinel auth-pass +\S+ +(\S+)`),
	// .pgpass, PgBouncer and Percona.
	newShape(":", password,
		`^\s*(?:\*|[\w./-]*[a-z.][\w.-]*):(?:\d{4,5}|\*):[\w*-]+:(?:\*|[a-zA-Z_][\w.@-]*):(\S+)\s*$`),
	newShape("*:", password, `^\s*\*:(?:\d{4,5}|\*):[\w*-]+:[\w*.@-]+:(\S+)\s*$`),
	newShape(`" "`, likely, `^\s*"[\w.@-]+" "([^"]+)"\s*$`),
	newShape(",p=", password, `\b[hu]=[\w.-]+,p=([^\s,]+)`),
	// Postfix, Sendmail, chpasswd and any user:password.
	newShape(":", password, `^\s*\[[\w.-]*[a-z][\w.-]*\](?::\d+)?\s+[\w.@+-]+:(\S+)\s*$`),
	newShape("authinfo", password, `"P[:=]([^"]+)"`),
	newShape("root:", likely, `^\s*root:([^\s:]+)\s*$`),
	newShape(":", aboutSecret, `^\s*(?:[\w.:-]+\s+|\*[\w.-]*:)?[\w.@-]+:([^\s/]+)\s*$`),
	// Routers, PPP and IPsec.
	newShape("secret ", password, `^\s*(?:enable|username .*) secret +(?:\d +)?(\S+)`),
	newShape("message-digest-key", password, `\bmessage-digest-key +\d+ +md5 +(?:\d +)?(\S+)`),
	newShape("-server ", password, `\b(?:tacacs|radius)-server .*?\bkey +(?:\d +)?(\S+)`),
	newShape("key", password, `^\s*(?:key-string|crypto isakmp key) +(?:\d +)?(\S+)`),
	newShape("*", aboutSecret, `^\s*\S+\s+\S+\s+`+argument+`\s+\*\s*$`),
	newShape(" : ", password, ` : (?:PSK|EAP|XAUTH) +`+argument),
	// NTP.
	newShape("md5 ", password, `^\s*\d{1,5} +MD5 +(\S+)\s*$`),
	newShape("sha1 ", password, `^\s*\d{1,5} +SHA1 +(\S+)\s*$`),
	// Monit and Nagios.
	newShape("allow ", password, `\ballow +[g-z_a][\w.-]*:([^\s;:/]+)(?:\s|$)`),
	newShape("$user", likely, `^\s*\$USER\d+\$=(\S+)`),
	newShape("check_", aboutSecret, `\bcheck_\w+(?:![\w.-]+)*?!([^\s!]{8,})`),
	// JAAS, net use, Expect, Squid and iSCSI.
	newShape("user_", aboutSecret, `\buser_\w+="([^"]+)"`),
	newShape("/user:", likely, `/user:\S+ +([^\s/]\S*)`),
	newShape("send ", aboutSecret, `^\s*send +(?:-- +)?"([^"\\]+)\\[rn]"`),
	newShape("login=", password, `\blogin=[\w.@-]+:(\S+)`),
	newShape("inguser ", password, `^\s*(?:incoming|outgoing)user +\S+ +(\S+)`),
}

// pemKey matches a private key, to the end of the text if that cuts it short.
var pemKey = regexp.MustCompile(
	`(?s)-----BEGIN (?:[A-Z0-9 ]*PRIVATE KEY[A-Z ]*|OpenVPN Static key V1)-----.*?(?:-----END [\w ]*-----|$)`)

// digestName ends the name before a digest, a public key's fingerprint or an address.
var digestName = regexp.MustCompile(`(?i)(sha\d*|md5|h1|mailto|\barn):$`)

// readShapes looks for the clues in lower, which is the text in lower case.
func (s *scanner) readShapes(lower string) {
	if strings.Contains(s.text, "-----BEGIN ") {
		for _, at := range pemKey.FindAllStringIndex(s.text, -1) {
			s.judge(span{at[0], at[1]}, certain)
		}
	}
	for _, shape := range shapes {
		for line := range s.linesWith(lower, shape.clue) {
			s.readShape(shape, s.textOf(line), line.start)
		}
	}
	s.readCookies(lower)
}

// linesWith yields the lines on which lower, the text in lower case, holds clue.
func (s *scanner) linesWith(lower, clue string) iter.Seq[span] {
	return func(yield func(span) bool) {
		for from := 0; s.ctx.Err() == nil; {
			at := strings.Index(lower[from:], clue)
			if at < 0 {
				return
			}
			start := strings.LastIndexByte(lower[:from+at], '\n') + 1
			line, _, _ := strings.Cut(lower[start:], "\n")
			if from = start + len(line); !yield(span{start, from}) {
				return
			}
		}
	}
}

func (s *scanner) readShape(shape shape, line string, offset int) {
	for _, match := range shape.pattern.FindAllStringSubmatchIndex(line, -1) {
		for group := 2; group < len(match) && match[group] >= 0; group += 2 {
			start, end := match[group], match[group+1]
			isDigest := strings.HasPrefix(line[end:], "@sha256:") || digestName.MatchString(line[max(start-8, 0):start])
			if !isDigest {
				s.judge(s.unquote(span{offset + start, offset + end}), Scope{Secrecy: shape.secrecy})
			}
		}
	}
}

// lowerASCII keeps every byte in its place, which strings.ToLower does not.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, c := range lower {
		if isUpper(c) {
			lower[i] = c | 0x20
		}
	}
	return string(lower)
}
