package secrets

import (
	"slices"
	"strings"
)

const (
	// minPieceLength is the length from which a piece of a secret is hidden.
	minPieceLength = 3
	// maxMessageWords and maxMessageLength are more than a report prints of a message. The rest is dropped.
	maxMessageWords  = 2000
	maxMessageLength = 1 << 16
)

// Pieces hides secrets, and pieces of them, in messages. A parser that takes some character of a password for
// syntax quotes only what comes before or after it, as in "unknown anchor '…'". It is safe for concurrent use.
type Pieces struct {
	secrets []string
	// joined tells in one search that a word is in none of the secrets.
	joined string
}

// NewPieces takes secrets of any length.
func NewPieces(secrets []string) *Pieces {
	secrets = slices.Compact(slices.Sorted(slices.Values(secrets)))
	return &Pieces{secrets: secrets, joined: strings.Join(secrets, " ")}
}

// Hide hides the secrets in a message, and its words that are pieces of them.
func (p *Pieces) Hide(message string) string {
	if len(p.secrets) == 0 {
		return message
	}
	message = HideWhole(message, p.secrets)
	var spans []span
	for _, word := range wordsOf(message) {
		text := message[word.start:word.end]
		plain := isPlain(text)
		if len(text) < minPieceLength || plain && !isQuoted(message, word) || commonWords[text] {
			continue
		}
		isPiece := func(secret string) bool {
			return strings.Contains(secret, text) && (!plain || !mayHoldByChance(secret, text))
		}
		if strings.Contains(p.joined, text) && slices.ContainsFunc(p.secrets, isPiece) {
			spans = append(spans, word)
		}
	}
	return hide(message, spans)
}

// HideWhole hides secrets of any length in a message. One that is short or a mere word must stand by itself there.
func HideWhole(message string, secrets []string) string {
	if len(secrets) == 0 {
		return message
	}
	message = shorten(message)
	var spans []span
	for _, secret := range secrets {
		if len(secret) < minPieceLength || !strings.Contains(message, secret) || commonWords[secret] {
			continue
		}
		distinctive := len(secret) >= MinCopyLength && !isWeak(secret)
		for from := 0; ; {
			at := strings.Index(message[from:], secret)
			if at < 0 {
				break
			}
			found := span{from + at, from + at + len(secret)}
			if distinctive || standsAlone(message, found) {
				spans = append(spans, found)
			}
			from = found.end
		}
	}
	return hide(message, spans)
}

// shorten cuts a message between two words, so as not to leave half of a secret.
func shorten(message string) string {
	if len(message) < 2*maxMessageWords {
		return message
	}
	for i, word := range wordsOf(message) {
		if i == maxMessageWords || word.end > maxMessageLength {
			return message[:word.start] + "…"
		}
	}
	return message
}

func isQuoted(message string, word span) bool { return isOneOf(byteAt(message, word.start-1), "\"'`") }

// standsAlone reports whether a word is no part of a longer name, nor of the message's own sentence.
// A mere word must be in quotes, or end its line as the value does in "cannot use …".
func standsAlone(message string, word span) bool {
	if isPartOfName(message, word) || byteAt(message, word.start-1) == '_' || byteAt(message, word.end) == '_' {
		return false
	}
	endsLine := word.end == len(message) || message[word.end] == '\n'
	return isQuoted(message, word) || endsLine || skip(message, word.start, isLetter) < word.end
}

// mayHoldByChance reports whether a secret is so long, or so much like a name, that a plain word in it means nothing.
func mayHoldByChance(secret, word string) bool {
	const longPassword = 40
	return 2*len(word) < len(secret) && (len(secret) > longPassword || isPlain(secret))
}
