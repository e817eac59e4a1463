package outline

import "strings"

// Limits that the formats share.
const (
	MaxTableRows = 10
	MaxListed    = 10   // items of a list
	MaxSentence  = 1500 // bytes
)

// Clip cuts text to limit bytes, and marks the cut with an ellipsis.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// WithoutTicks returns a sentence as plain text.
func WithoutTicks(sentence string) string { return strings.ReplaceAll(sentence, "`", "") }

// Capitalised returns an ASCII word with its first letter in upper case.
func Capitalised(word string) string {
	first := min(1, len(word))
	return strings.ToUpper(word[:first]) + word[first:]
}
