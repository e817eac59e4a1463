package secrets

import (
	"regexp"
	"slices"
	"strings"
)

// secrecy is how strongly the name of a key suggests that it holds a secret.
type secrecy uint8

const (
	harmless secrecy = iota
	// maybeKey is any "…key": a secret if the value looks random.
	maybeKey
	// privateKey is "api_key" and the like: a secret unless the value is a path or a public key.
	privateKey
	// suspect has "password" or "secret" somewhere: its strings are secret, but not its numbers.
	suspect
	password
	// collection is "passwords" and the like, whose map values are secret whatever their keys.
	collection
	// describes is "…_file" or "…_name": it tells about a secret, if anything.
	describes
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	passwordWords   = wordSet("pass pwd pw psk credential credentials creds apikey authkey privkey bindpw rootpw requirepass masterauth community keytab")
	passwordEndings = []string{"password", "passwd", "passphrase", "secret", "token", "secretkey", "privatekey", "accesskey", "dbpass"}
	collectionWords = wordSet("passwords secrets tokens passphrases")
	keyQualifiers   = wordSet("secret private priv api access shared preshared consumer rndc encryption encrypt crypt master license licence " +
		"auth session client app application account hmac tsig fernet ssl tls server deploy ssh service admin signing jwt cookie")
	// Encodings and copies of a thing are the thing. Digits are no part of a word: base64 is "base".
	transparentWords = wordSet("hash hashed value plain plaintext clear base b pem data content contents string text new old wo")
	describingWords  = wordSet("file files path dir directory name names url uri id ids arn type length len ttl policy user username host port " +
		"engine provider backend driver method methods mode format version enabled required auth authentication encryption algorithm " +
		"age days expiry expires expiration timeout lifetime size count ref field attribute prompt command cmd owner group ensure description")
	notPassing = wordSet("proxy fastcgi uwsgi scgi grpc memcached first second")
)

// keyWords cuts snake_case, kebab-case, CamelCase and HTTPPassword into lower-case words.
func keyWords(key string) []string {
	var words []string
	upper := func(i int) bool { return key[i] >= 'A' && key[i] <= 'Z' }
	lower := func(i int) bool { return i < len(key) && key[i] >= 'a' && key[i] <= 'z' }
	start := 0
	for i := 0; i <= len(key); i++ {
		letter := i < len(key) && (upper(i) || lower(i))
		if letter && (i == start || !upper(i) || !lower(i-1) && !lower(i+1)) {
			continue
		}
		if i > start {
			words = append(words, strings.ToLower(key[start:i]))
		}
		if start = i; !letter {
			start++
		}
	}
	return words
}

// secrecyOf goes by whole words, the last above all: "keystone" and "token_ttl" are no secrets.
func secrecyOf(key string) secrecy {
	words := keyWords(key)
	for len(words) > 1 && transparentWords[words[len(words)-1]] {
		words = words[:len(words)-1]
	}
	if len(words) == 0 {
		return harmless
	}
	last, previous := words[len(words)-1], ""
	if len(words) > 1 {
		previous = words[len(words)-2]
	}
	switch {
	case last == "pass" && notPassing[previous]:
		return harmless
	case collectionWords[last]:
		return collection
	case passwordWords[last] || slices.ContainsFunc(passwordEndings, func(end string) bool { return strings.HasSuffix(last, end) }):
		return password
	case describingWords[last]:
		return describes
	case last == "key" && (previous == "public" || previous == "pub"):
		return harmless
	case (last == "key" || last == "keys") && keyQualifiers[previous], last == "private" && previous == "ssh":
		return privateKey
	case slices.Contains(words, "password") || slices.Contains(words, "passwd") || slices.Contains(words, "secret"):
		return suspect
	case last == "key" || last == "keys" || last == "auth" || last == "authorization" || last == "salt":
		return maybeKey
	}
	return harmless
}

var (
	switchWords = wordSet("true false yes no on off none null nil undef absent")
	publicKey   = regexp.MustCompile(`^\s*(ssh-(rsa|dss|ed25519) |ecdsa-sha2-|sk-(ssh|ecdsa)-|AAAA[BCE]|-----BEGIN (PGP PUBLIC|PUBLIC KEY|CERTIFICATE))`)
	location    = regexp.MustCompile(`^(/[a-z_.][\w.@-]*(/[\w.@-]*)+|[a-z]+://[^@\s]*)$`)
	randomText  = regexp.MustCompile(`^((Basic|Bearer) )?[A-Za-z0-9+/=_.-]{20,}\s*$`)
	fingerprint = regexp.MustCompile(`^[0-9A-F]{40}$`)
	longMixture = regexp.MustCompile(`[A-Za-z0-9+/]{16}`)
)

// covers reports whether text is a secret when a key of this secrecy holds it.
func (s secrecy) covers(text string) bool {
	if s == harmless || s == describes || text == "" || len(text) <= 6 && switchWords[strings.ToLower(text)] {
		return false
	}
	if s >= suspect {
		return true
	}
	if publicKey.MatchString(text) || location.MatchString(text) {
		return false
	}
	return s == privateKey || looksRandom(text) && !fingerprint.MatchString(text)
}

func looksRandom(text string) bool {
	return randomText.MatchString(text) && longMixture.MatchString(text) && strings.ContainsAny(text, "0123456789=")
}
