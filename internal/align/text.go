package align

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Lines cuts text after each newline.
func Lines(text string) []string { return slices.Collect(strings.Lines(text)) }

// Words cuts text into runs of letters and digits, and single other characters.
func Words(text string) []string {
	var words []string
	start, inWord := 0, false
	for i, r := range text {
		wordy := unicode.IsLetter(r) || unicode.IsDigit(r)
		if i > start && (!wordy || !inWord) {
			words, start = append(words, text[start:i]), i
		}
		inWord = wordy
	}
	if start < len(text) {
		words = append(words, text[start:])
	}
	return words
}

// SplitAtWord cuts text where word stands with no letter or digit beside it.
func SplitAtWord(text, word string) []string {
	var parts []string
	done := 0
	for from := 0; word != ""; {
		at := strings.Index(text[from:], word)
		if at < 0 {
			break
		}
		start, end := from+at, from+at+len(word)
		if from = start + 1; !IsAlphanumeric(text, start-1) && !IsAlphanumeric(text, end) {
			parts, done, from = append(parts, text[done:start]), end, end
		}
	}
	return append(parts, text[done:])
}

// HasWord reports whether word stands in text with no letter or digit beside it.
func HasWord(text, word string) bool { return len(SplitAtWord(text, word)) > 1 }

// IsAlphanumeric reports whether text has an ASCII letter or digit at i, which may lie outside it.
func IsAlphanumeric(text string, i int) bool {
	return i >= 0 && i < len(text) && (text[i]|0x20 >= 'a' && text[i]|0x20 <= 'z' || text[i] >= '0' && text[i] <= '9')
}

// MostAlike returns the first of names, which must not be empty, that is most like a host's name.
func MostAlike(name string, names []string) string {
	return slices.MaxFunc(names, func(a, b string) int { return Likeness(name, a) - Likeness(name, b) })
}

// Likeness is higher for two hosts' names that have more in common.
func Likeness(a, b string) int {
	start, end := SharedEnds(a, b)
	return 2*start + end // a name starts with its role
}

// SharedEnds returns how many bytes a and b have in common at their start and at their end, in whole characters.
func SharedEnds(a, b string) (head, tail int) {
	shorter := min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head > 0 && head < shorter && !utf8.RuneStart(a[head]) {
		head--
	}
	for tail < shorter-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	for tail > 0 && !utf8.RuneStart(a[len(a)-tail]) {
		tail--
	}
	return head, tail
}
