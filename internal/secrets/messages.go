package secrets

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Message returns a tool's error or warning as it may be published. A tool that fails may quote a value that nothing
// else has told of. So a value that it gives with a secret-sounding name is hidden too, and so is any word that looks
// like a generated password.
func (r *Redactor) Message(message string) string {
	spans := r.secretsIn(message, inValue, nil)
	for _, match := range refusedValue.FindAllStringSubmatchIndex(message, -1) {
		if r.key(message[match[2]:match[3]]).secrecy.covers(message[match[4]:match[5]]) {
			spans = append(spans, span{match[4], match[5]})
		}
	}
	for _, word := range wordsOf(message) {
		if text := message[word.start:word.end]; looksGenerated(text) && !strings.Contains(text, "‹") {
			spans = append(spans, word)
		}
	}
	return Show(hide(message, spans), nil)
}

// refusedValue matches Puppet's "parameter 'password' expects a match for …, got '…'".
var refusedValue = regexp.MustCompile(`'([\w:.-]+)' (?:index \d+ )?expects [^\n]*?, got '([^\n]+)'`)

// wordsOf returns the words of a message, apart from its quotes and punctuation.
func wordsOf(message string) []span {
	var words []span
	for i := 0; i < len(message); i++ {
		end := skip(message, i, func(c byte) bool { return !isSpace(c) && !isOneOf(c, "\"'`/:,=()[]{}") })
		if word := strings.TrimRight(message[i:end], "."); word != "" {
			words = append(words, span{i, i + len(word)})
		}
		i = end
	}
	return words
}

// codeFiles are the extensions of files in which a value without quotes is an expression.
var codeFiles = wordSet(".tf .tofu .hcl .pp .rb .py .jinja .jsonnet .libsonnet .cue .nix")

// SecretsInSource returns the secrets that a source file spells out, however short. It serves where the file could
// not be evaluated, and need not even parse.
func (r *Redactor) SecretsInSource(file, source string) []string {
	var found []string
	for _, f := range r.scan(r.ctx, source, byStructure) {
		quoted := isQuote(byteAt(source, f.start-1))
		// An expression is no secret, and its names are what an error must tell.
		isExpression := !quoted && codeFiles[path.Ext(file)] || strings.Contains(f.secret, "{{ ") || strings.Contains(f.secret, "${")
		if f.secret != "" && !isExpression && !commonWords[f.secret] {
			found = append(found, f.secret)
		}
	}
	return found
}

const (
	// minPieceLength is the length from which a piece of a secret is hidden.
	minPieceLength = 3
	// maxMessageWords is more than a report prints of a message. The rest of a longer one is dropped.
	maxMessageWords = 2000
)

// HidePieces hides the words of a message that are secrets, or pieces of them. A parser that takes some
// character of a password for syntax quotes only what comes before or after it, as in "unknown anchor '…'".
func HidePieces(message string, secrets []string) string {
	if len(secrets) == 0 {
		return message
	}
	words := wordsOf(message)
	if len(words) > maxMessageWords {
		message, words = message[:words[maxMessageWords].start]+"…", words[:maxMessageWords]
	}
	var spans []span
	for _, word := range words {
		text := message[word.start:word.end]
		quoted := isOneOf(byteAt(message, word.start-1), "\"'`")
		plain := isPlain(text)
		if len(text) < minPieceLength || plain && !quoted || commonWords[text] {
			continue
		}
		isPiece := func(secret string) bool {
			return strings.Contains(secret, text) && (!plain || !mayHoldByChance(secret, text))
		}
		if slices.ContainsFunc(secrets, isPiece) {
			spans = append(spans, word)
		}
	}
	return hide(message, spans)
}

// mayHoldByChance reports whether a secret is so long, or so much like a name, that a plain word in it means nothing.
func mayHoldByChance(secret, word string) bool {
	const longPassword = 40
	return 2*len(word) < len(secret) && (len(secret) > longPassword || isPlain(secret))
}
