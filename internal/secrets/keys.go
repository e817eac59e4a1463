package secrets

import (
	"path"
	"slices"
	"strings"
)

// secrecy is how strongly the name of a key suggests that it holds a secret. The order matters: from aboutSecret on,
// each level hides more than the one before.
type secrecy uint8

const (
	harmless secrecy = iota
	// shown is a key that the settings declare harmless.
	shown
	// setting is "ttl", "engine" and the like, which may stand beside secrets without being one.
	setting
	// aboutSecret is "password_file" or "token_name": a secret only if the value looks like a generated password.
	aboutSecret
	// maybeKey is any "…key": a secret if the value looks random.
	maybeKey
	// likely is "token_github": a secret unless the value reads like a name, a number or a sentence.
	likely
	// privateKey is "ssl_key" and the like: a secret unless the value is a path, a URL or a public key.
	privateKey
	// suspect is "password_for_backups": a secret unless the value is a small number, a path, a URL or a script.
	suspect
	// token is like password, but small numbers are timeouts and counts.
	token
	// enclosed is a key that lies under a secret key, whatever its own name.
	enclosed
	password
	// configured is a key that the settings declare secret.
	configured
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	// secretEndings end a word that names a secret, as in "rootpass". Those of sureEndings mean nothing else.
	sureEndings = strings.Fields("password passwords passwd passw passphrase passphrases secret secrets " +
		"passwort kennwort wachtwoord contrasena senha motdepasse")
	shortEndings  = strings.Fields("pass pwd pw psk")
	secretEndings = append(strings.Fields("passcode pincode credential credentials creds keytab masterauth "+
		"authtok apikey apikeys authkey privkey secretkey privatekey accesskey"), shortEndings...)
	lookAlikes = wordSet("bypass compass surpass overpass underpass trespass encompass lowpass highpass bandpass " +
		"multipass onepass lastpass askpass getpass proxypass oldpwd nopasswd nopassword nopass mkpasswd " +
		"gpasswd smbpasswd libsecret onepassword")
	// notSecretAfter turns the next word into something else, as in "proxy_pass" and "--ask-pass".
	notSecretAfter = wordSet("no without ask skip prohibit max min num load")
	notPassAfter   = wordSet("proxy fastcgi uwsgi scgi grpc memcached first second single multi")
	// optionAfter turns it into an option about a secret, as in "update_password: on_create" and "existingSecret".
	optionAfter = wordSet("update manage use generate existing pull external sealed allow require show forgot")

	secretKeyAfter  = wordSet("secret api access")
	privateKeyAfter = wordSet("private priv shared preshared consumer rndc encryption encrypt crypt master " +
		"license licence auth authentication session client app application account hmac tsig fernet ssl tls server " +
		"deploy ssh service admin signing jwt cookie activation unseal recovery integration subscription gossip " +
		"luks md wireless isakmp wifi wpa wep radius tacacs")
	pinAfter   = wordSet("hsm sim user so card smartcard pkcs token admin")
	ownerWords = wordSet("db database root admin user api auth access bot bind")
	// secretPhrases name a secret only with both words.
	secretPhrases = wordSet("private_keys erlang_cookie recovery_codes backup_codes secure_string secure_json de_passe")

	// Encodings, copies and environments of a thing are the thing. Digits are no part of a word: base64 is "base".
	neutralSuffixes = wordSet("hash hashed hashes value plain plaintext cleartext clear base b hex pem txt data " +
		"content contents string text new old wo current previous next primary secondary encrypted crypted enc raw " +
		"default prod production prd stage staging stg dev development test testing qa uat ci live local v ro rw")
	// identityWords end the name of a key that tells whose a secret is, or where.
	identityWords = wordSet("name names url uri endpoint id ids arn user username host port owner group field " +
		"attribute attr header ref email address server domain region project namespace label labels selector")
	settingWords = wordSet("file files filename path dir directory location type kind length len ttl policy " +
		"engine provider backend driver method methods mode format version enabled enable required algorithm algo " +
		"scheme cipher age days hours minutes seconds expiry expire expires expiration timeout lifetime validity " +
		"interval period size bits count limit retries attempts rounds history complexity strength regex pattern " +
		"prompt command cmd script helper plugin class store source stdin env ensure description comment message " +
		"authentication encryption rotation usage query less")
	// topicWords make a key a setting about a secret, as in "password_check". By themselves they could name its owner.
	topicWords = wordSet("hashers validator validators reset change check quality manager prefix mount status warning")
	// partWords name a setting or, as in "passwords: {backend: …}", the part of a system that has the secret.
	partWords = wordSet("backend store provider engine driver source history plugin helper query script message " +
		"directory encryption authentication")

	// A label and a value in one record are a key and its value: {name: DB_PASSWORD, value: …}.
	labelKeys = wordSet("name key setting variable var option parameter param property parameterkey parametername " +
		"paramname optionname enventryname type kind path filename id env field label header target dest")
	valueKeys = wordSet("value values val default defaultvalue parametervalue paramvalue stringvalue " +
		"enventryvalue string text content contents data stringdata")
	// A flag that is true makes the value of its record a secret: {value: …, masked: true}.
	flagKeys = wordSet("secret issecret sensitive secure masked")

	setterWords = wordSet("set setenv setx fastcgiparam uwsgiparam neighbor nmcli config env")
	proseWords  = wordSet("the an your this its their to and or")
)

// keyWords cuts snake_case, kebab-case, CamelCase and HTTPPassword into lower-case words.
func keyWords(key string) []string {
	var words []string
	upper := func(i int) bool { return isUpper(key[i]) }
	lower := func(i int) bool { return i < len(key) && isLower(key[i]) }
	start := 0
	for i := 0; i <= len(key); i++ {
		letter := i < len(key) && (upper(i) || lower(i))
		if letter && (i == start || !upper(i) || !lower(i-1) && !lower(i+1)) {
			continue
		}
		if i > start {
			words = appendWord(words, strings.ToLower(key[start:i]))
		}
		start = i
		if !letter {
			start++
		}
	}
	return words
}

// appendWord joins "pass phrase", and takes "passwordfile" apart.
func appendWord(words []string, word string) []string {
	last := len(words) - 1
	if last >= 0 && words[last] == "pass" && (word == "phrase" || word == "word" || word == "code") {
		words[last] += word
		return words
	}
	for _, stem := range []string{"password", "passwd", "pass", "secretkey", "secret", "token", "apikey"} {
		head, rest, found := strings.Cut(word, stem)
		if found && (neutralSuffixes[rest] || identityWords[rest] || settingWords[rest]) {
			return append(words, head+stem, rest)
		}
	}
	return append(words, word)
}

func hasEnding(word string, endings []string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(word, ending) })
}

// secrecyOfWord judges words[i] as if the key ended there.
func secrecyOfWord(words []string, i int) secrecy {
	word, previous := words[i], ""
	if i > 0 {
		previous = words[i-1]
	}
	owner, found := strings.CutSuffix(word, "key")
	if found && privateKeyAfter[owner] && !hasEnding(word, secretEndings) {
		word, previous = "key", owner
	}
	isKey := word == "key" || word == "keys"
	switch {
	case lookAlikes[word], notSecretAfter[previous], word == "pass" && notPassAfter[previous]:
		return harmless
	case word == "tokens" && previous == "server": // what a web server tells of its version
		return harmless
	case word == "authtoken" && previous == "keystone": // a section of OpenStack's settings
		return harmless
	case isKey && (previous == "public" || previous == "pub" || previous == "host" || previous == "authorized"):
		return harmless
	case optionAfter[previous] && hasEnding(word, sureEndings):
		return likely
	case hasEnding(word, sureEndings), hasEnding(word, secretEndings), isKey && secretKeyAfter[previous]:
		return password
	case word == "pin" && pinAfter[previous], secretPhrases[previous+"_"+word]:
		return password
	case strings.HasSuffix(word, "token"), word == "tokens":
		return token
	case strings.HasSuffix(word, "community"):
		return suspect
	case isKey && privateKeyAfter[previous], word == "private" && previous == "ssh":
		return privateKey
	case word == "auth" && (previous == "basic" || previous == "http"), word == "authorization":
		return likely
	case isKey || maybeKeyWords[word] || strings.Contains(word, "passw") || strings.Contains(word, "secret"):
		return maybeKey
	}
	return harmless
}

var maybeKeyWords = wordSet("auth bearer jwt pin salt pepper cookie encrypt pat sas otp totp seed signature sig " +
	"secure sensitive")

// secrecyOf goes by whole words, the last above all: "keystone" and "token_ttl" are no secrets.
func secrecyOf(key string) secrecy {
	if strings.Count(key, " ") > 2 {
		return harmless // a sentence or a line of a file
	}
	if isAbsolute(key) {
		return secrecyOfFile(key)
	}
	words := keyWords(key)
	for n := len(words); n > 1 && neutralSuffixes[words[n-1]] && !secretPhrases[words[n-2]+"_"+words[n-1]]; n-- {
		words = words[:n-1]
	}
	if len(words) == 0 {
		return harmless
	}
	last := len(words) - 1
	result := secrecyOfWord(words, last)
	if result == harmless && settingWords[words[last]] {
		result = setting
	}
	for i := range last {
		result = max(result, secrecyWithSuffix(words, i))
	}
	return result
}

// secrecyWithSuffix judges words[i] in the light of the words after it.
func secrecyWithSuffix(words []string, i int) secrecy {
	alone := secrecyOfWord(words, i)
	suffix := words[i+1:]
	last := suffix[len(suffix)-1]
	describes := identityWords[last] || last == "auth" ||
		slices.ContainsFunc(suffix, func(word string) bool { return settingWords[word] || topicWords[word] })
	isShort := alone == password && hasEnding(words[i], shortEndings)
	switch {
	case alone == harmless, describes && alone < privateKey:
		return harmless
	case words[i] == "secret" && len(suffix) == 1 && last == "id": // Vault's is a password, Amazon's is a name
		return likely
	case words[i] == "password" && (last == "user" || last == "server"): // it may be the password of that
		return likely
	case describes, alone < privateKey:
		return aboutSecret
	case isShort && (i > 0 || words[i] != "pass" || ownerWords[last]): // but not pass_through
		return suspect
	case hasEnding(words[i], sureEndings), alone >= token && i > 0 && ownerWords[words[i-1]]:
		return suspect
	}
	return likely
}

func isAbsolute(key string) bool { return strings.HasPrefix(key, "/") || strings.HasPrefix(key, "~/") }

// secrecyOfFile says what the name of a file suggests of its content.
func secrecyOfFile(name string) secrecy {
	if strings.HasPrefix(name, "/etc/passwd") || strings.Contains(name, "/pam.d/") ||
		strings.Contains(name, "/sudoers") {
		return harmless
	}
	switch level := secrecyOf(strings.TrimLeft(path.Base(name), "/")); {
	case level >= token:
		return suspect
	case level >= maybeKey:
		return maybeKey
	}
	return harmless
}
