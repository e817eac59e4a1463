package salt

import (
	"iter"
	"strings"

	"fleetdiff/internal/align"
)

// A copyFinder tells where a short or plain secret was copied into a text from where the text only happens to hold
// the same characters. A place is a copy unless something in plain sight accounts for it.
type copyFinder struct {
	// sources is the text of the files that the text was made from, and data that of the minion's public data.
	sources, data func() string
}

// A secret is one that the core would not find everywhere.
type secret struct {
	text string
	// onlyAlone is set if it does not count as a part of a longer word.
	onlyAlone bool
	// isShown is set if the pillar also has it under a key that is shown.
	isShown bool
	// file is the SLS that sets it, if it is not the pillar's.
	file string
}

// A span is text[start:end].
type span struct{ start, end int }

// find returns the words of text that hold a copy.
func (f copyFinder) find(text string, s secret) (copies []span) {
	var alone []span
	for word := range wordsWith(text, s.text) {
		switch whole := text[word.start:word.end]; {
		case whole == s.text:
			alone = append(alone, word)
		case !s.onlyAlone && !align.HasWord(f.sources(), whole) && !align.HasWord(f.data(), whole):
			copies = append(copies, word)
		}
	}
	if len(alone) == 0 || s.isShown {
		return copies
	}
	written := 0
	for word := range wordsWith(f.sources(), s.text) {
		if word.end-word.start == len(s.text) {
			written++
		}
	}
	if len(alone) > written {
		copies = append(copies, alone...)
	}
	return copies
}

// wordsWith yields the word around each place where text holds part. Around a part that is a word by itself, it
// yields the whole name, such as 10.0.0.2 for 2.
func wordsWith(text, part string) iter.Seq[span] {
	return func(yield func(span) bool) {
		for from := 0; ; {
			at := strings.Index(text[from:], part)
			if at < 0 {
				return
			}
			place := span{from + at, from + at + len(part)}
			word := place.widen(text, "")
			if word == place {
				word = place.widen(text, ".-_")
			}
			if !yield(word) {
				return
			}
			from = word.end
		}
	}
}

// widen takes in the letters and digits on both sides, and each of the joiners that leads to more of them.
func (s span) widen(text, joiners string) span {
	belongs := func(i, step int) bool {
		return align.IsAlphanumeric(text, i) ||
			align.IsAlphanumeric(text, i+step) && strings.IndexByte(joiners, text[i]) >= 0
	}
	for belongs(s.start-1, -1) {
		s.start--
	}
	for belongs(s.end, 1) {
		s.end++
	}
	return s
}
