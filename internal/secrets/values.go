package secrets

import (
	"regexp"
	"strings"
)

var (
	// switchWords are what a secret-sounding key holds when it turns something on or off, locks an account,
	// or chooses a hash or one of BGP's communities.
	switchWords = wordSet("true false yes no on off none null nil undef ~ absent present installed latest enabled " +
		"disabled required optional always never all * ! !! !* md5 sha256 sha512 bcrypt yescrypt exop no-export")
	// nameServices are what "passwd:" lists in nsswitch.conf.
	nameServices = regexp.MustCompile(`^((db|sss|cache) +)*(files|compat)` +
		`( +(files|compat|sss|systemd|ldap|nis|winbind|db|cache|mymachines|altfiles|extrausers|\[\S+\]))*$`)
	publicKey = regexp.MustCompile(
		`^\s*(ssh-(rsa|dss|ed25519) |ecdsa-sha2-|sk-(ssh|ecdsa)-|AAAA[BCE][23]|` +
			`-----BEGIN (PGP PUBLIC|PUBLIC KEY|CERTIFICATE))`)
	systemPath = regexp.MustCompile(
		`^((hash:|regexp:|pcre:|lmdb:|exec:|unix:)?/(etc|var|run|opt|srv|home|root|usr|tmp|mnt|dev|data|s?bin)|` +
			`~|(file|puppet|salt):/{1,2}[\w.-]*)(/[\w.@-]*)+$`)
	// fileName matches a file that may hold a secret, wherever it is kept.
	fileName = regexp.MustCompile(`^[\w./\\:%${}@-]+\.(key|pem|crt|p12|jks|keytab|json|ya?ml|conf|txt|env)$`)
	// version matches that of a package, such as passwd.
	version  = regexp.MustCompile(`^(\d:)?\d{1,2}\.\d{1,2}\.\d{1,2}(-\d[\w.+~]*)?$`)
	location = regexp.MustCompile(`^(/[a-z_.][\w.@-]*(/[\w.@-]*)+|[a-z]+://[^@\s]*)$`)
	// reference matches what stands for a secret in a shell, a template or a program.
	reference = regexp.MustCompile(`^(\$\{[\w.]+(::?\w[\w.-]*)*\}|\$[A-Z_]+|\$\d|` +
		`\$[a-z_:]*(pass|pw|secret|token|key)[a-z_]*|` +
		`\$\([\w /.<-]+\)|%\{[^{}]*\}|%\(\w+\)s|%s|%[A-Z_]+%|` +
		`\{\{ *[\w.$]+(\.get\([^,]*\)|\[[^,]*\])*( *\| *\w+)* *\}\}|<%=[^"']*%>|` +
		`(var|local|data|module|self|process\.env|random_password)\.[a-zA-Z_][\w.]*|\*{3,}|<[a-zA-Z_ -]+>|` +
		`\{[A-Z][A-Z\d_-]*\}|arn:aws[\w:/+=.@*-]+|alias/[a-z/-]+|\$\{\w+:\?[\w ]*\}|\$\{\{ *[\w.]+ *\}\}|` +
		`\$__(file|env)\{[\w./-]+\}|\{\{resolve:[\w:/.-]+\}\}|(vault:|(sdb|op|ref\+\w+)://)[\w.-]+/[\w./#-]+|` +
		`\{\{ *(salt\[['"][\w.]+['"]\]\(|lookup\(['"][\w.]+['"], *)['"][\w:/.-]+['"]\) *\}\}|` +
		`<%= *ENV\[['"]\w+['"]\] *%>|` +
		`\$\((cat|openssl rand|pwgen|head) [^()]*\)|` + "`(cat|openssl rand|pwgen|head) [^`]*`)$")
	mailAddress  = regexp.MustCompile(`^[\w.+-]+@[a-z\d-]+(\.[a-z\d-]+)+$`)
	smallNumbers = regexp.MustCompile(`^\d{1,5}([:., /-]\d{1,5})*[a-z]?$`)
	randomText   = regexp.MustCompile(`^((Basic|Bearer) )?[A-Za-z0-9+/=_.-]{20,}\s*$`)
	fingerprint  = regexp.MustCompile(`^([0-9A-F]{40}|(SHA\d+|sha\d+)[:-].*)$`)
	longMixture  = regexp.MustCompile(`[A-Za-z0-9+/]{16}|^[0-9a-f]{8}(-[0-9a-f]{4}){3}-`)
)

// covers reports whether text is a secret when a key of this secrecy holds it.
func (s secrecy) covers(text string) bool {
	if s < aboutSecret {
		return false
	}
	text = strings.TrimSpace(text)
	switch {
	case text == "" || len(text) <= 9 && switchWords[strings.ToLower(text)]:
		return false
	case s == configured:
		return true
	case s == aboutSecret && !looksLikePassword(text), s == maybeKey && !looksLikePassword(text) && !looksRandom(text):
		return false
	case isPublic(text):
		return false
	case s >= enclosed:
		return true
	case smallNumbers.MatchString(text):
		return false
	case s == token:
		return true
	case location.MatchString(text):
		return s == suspect && looksGenerated(text)
	case s >= privateKey:
		return !strings.HasPrefix(text, "#!/")
	case s == likely:
		text = strings.TrimPrefix(strings.TrimPrefix(text, "Basic "), "Bearer ")
		return !isPlain(text) && !strings.ContainsAny(text, " \n")
	}
	return !fingerprint.MatchString(text)
}

// isPublic reports whether text is of a kind that is no secret under any key.
func isPublic(text string) bool {
	if systemPath.MatchString(text) || hasExtension(text) && fileName.MatchString(text) {
		return !looksLikePassword(text)
	}
	return publicKey.MatchString(text) || reference.MatchString(text) ||
		nameServices.MatchString(text) || version.MatchString(text)
}

func hasExtension(text string) bool {
	return strings.Contains(text[max(len(text)-len(".keytab"), 0):], ".")
}

func isLower(c byte) bool        { return c >= 'a' && c <= 'z' }
func isUpper(c byte) bool        { return c >= 'A' && c <= 'Z' }
func isDigit(c byte) bool        { return c >= '0' && c <= '9' }
func isLetter(c byte) bool       { return isLower(c) || isUpper(c) }
func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) }
func isBlank(c byte) bool        { return c == ' ' || c == '\t' || c == '\r' }
func isSpace(c byte) bool        { return isBlank(c) || c == '\n' }
func isQuote(c byte) bool        { return c == '"' || c == '\'' }
func isOneOf(c byte, set string) bool {
	return strings.IndexByte(set, c) >= 0
}

// byteAt returns 0 outside the text.
func byteAt(text string, i int) byte {
	if i < 0 || i >= len(text) {
		return 0
	}
	return text[i]
}

// skip returns the first position from i on whose byte is not wanted.
func skip(text string, i int, wanted func(byte) bool) int {
	for i < len(text) && wanted(text[i]) {
		i++
	}
	return i
}

// looksRandom reports whether text looks like a key in hex or base64, or a UUID.
func looksRandom(text string) bool {
	return randomText.MatchString(text) && longMixture.MatchString(text) && strings.ContainsAny(text, "0123456789=")
}

// looksGenerated reports whether text is one word that mixes cases and digits as no name does.
// Digests and most identifiers are in one case, and names in CamelCase change case only now and then.
func looksGenerated(text string) bool {
	if len(text) < MinCopyLength || strings.ContainsAny(text, " \n") {
		return false
	}
	for i := 0; i < len(text); i++ {
		end := skip(text, i, func(c byte) bool { return !isOneOf(c, "/.:_-,=") })
		if isMixed(text[i:end]) {
			return true
		}
		i = end
	}
	return false
}

// looksLikePassword is for text in a place that may hold one. Beside what looks generated, it takes a jumble
// of letters and digits in one case, and what people choose to satisfy a policy: "Winter2024!".
func looksLikePassword(text string) bool {
	if looksGenerated(text) {
		return true
	}
	word := text[strings.LastIndexAny(text, ":/")+1:] // after a user's name
	if len(word) < MinCopyLength || !strings.ContainsAny(word, "0123456789") || strings.Contains(text, " ") {
		return false
	}
	if skip(word, 0, isAlphanumeric) < len(word) {
		isTyped := skip(word, 0, func(c byte) bool { return isAlphanumeric(c) || isOneOf(c, "!#$%^&*?@") }) == len(word)
		return isTyped && isAlphanumeric(word[0]) && word != strings.ToLower(word) && word != strings.ToUpper(word)
	}
	changes := 0
	for i := 1; i < len(word); i++ {
		if isDigit(word[i]) != isDigit(word[i-1]) {
			changes++
		}
	}
	isHex := strings.Trim(word, "0123456789abcdefABCDEFx") == ""
	return changes >= 4 && !isHex
}

func isMixed(word string) bool {
	lower, upper, digits, changes := 0, 0, 0, 0
	for i := range len(word) {
		c, previous := word[i], byteAt(word, i-1)
		switch {
		case isLower(c):
			lower++
		case isUpper(c):
			upper++
		case isDigit(c):
			digits++
		}
		if i > 0 && (isDigit(c) != isDigit(previous) || isUpper(c) && isLower(previous)) {
			changes++
		}
	}
	if lower == 0 || upper == 0 || lower == 1 && strings.HasPrefix(word, "0x") {
		return false
	}
	if digits == 0 {
		return changes >= 3 && 4*changes >= len(word) && 3*upper >= len(word)
	}
	return changes >= 3 && 4*changes >= len(word)
}

// isPlain reports whether text is only words, small numbers and names such as "sha256" or "db01".
func isPlain(text string) bool {
	for i := 0; i < len(text); i++ {
		end := skip(text, i, isAlphanumeric)
		if !isPlainWord(text[i:end]) || end < len(text) && !isOneOf(text[end], " ./_-:,@=\t\n") {
			return false
		}
		i = end
	}
	return true
}

func isPlainWord(word string) bool {
	letters := skip(word, 0, isLetter)
	if letters < len(word) {
		digitsOnly := skip(word, 0, isDigit) == len(word)
		endsInDigits := skip(word, letters, isDigit) == len(word)
		return len(word) <= 4 || len(word) == 5 && digitsOnly || len(word) <= 6 && endsInDigits && !digitsOnly
	}
	syllable, consonants := 0, 0
	for i := range len(word) {
		if isUpper(word[i]) && isLower(byteAt(word, i-1)) {
			syllable, consonants = 0, 0
		}
		syllable++
		consonants++
		if isOneOf(word[i]|0x20, "aeiouy") {
			consonants = 0
		}
		if syllable > 15 || consonants > 5 {
			return false
		}
	}
	return !isMixed(word)
}

// isWeak reports whether a secret reads like a name: a word or two, a host or a path. Such text also turns up where
// it is no copy, and blanking it there would give the secret away.
func isWeak(secret string) bool {
	if secret == "" || len(secret) > 100 || !isPlain(secret) || strings.ToLower(secret[1:]) != secret[1:] {
		return false
	}
	words := strings.FieldsFunc(secret, func(c rune) bool { return !isAlphanumeric(byte(c)) })
	return len(words) <= 2 || secret[0] == '/' || strings.Contains(secret, ".") && !strings.Contains(secret, " ")
}

// commonWords are passwords that are also the names of accounts, programs and keys everywhere.
var commonWords = wordSet("password postgres postgresql rabbitmq keystone openstack wordpress mediawiki nextcloud " +
	"keycloak sonarqube database administrator operator readonly replication replicator monitoring prometheus " +
	"elasticsearch logstash influxdb cassandra clickhouse zookeeper kubernetes puppetdb saltstack terraform " +
	"localhost production development internal security anonymous www-data sysadmin designate barbican " +
	"ceilometer")
