package secrets

import (
	"path"
	"regexp"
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
	if strings.Contains(source[:min(len(source), 1<<10)], "\x00") {
		return nil // no tool quotes a binary file
	}
	var found []string
	for _, f := range append(r.loginsIn(source, loginFileNamed(file)), r.scan(r.ctx, source, byStructure)...) {
		quoted := isQuote(byteAt(source, f.start-1))
		// An expression is no secret, and its names are what an error must tell.
		isExpression := !quoted && codeFiles[path.Ext(file)] ||
			strings.Contains(f.secret, "{{ ") || strings.Contains(f.secret, "${")
		if f.secret != "" && !isExpression && !commonWords[f.secret] {
			found = append(found, f.secret)
		}
	}
	return found
}
