package compare

import (
	"slices"
	"strings"

	"fleetdiff/internal/align"
	"fleetdiff/internal/value"
)

// samples are what several evaluations of each side gave at one place. The first of each are those that are reported.
type samples[T any] struct{ base, head []T }

func (s samples[T]) all() []T { return slices.Concat(s.base, s.head) }

func convert[T, U any](s samples[T], each func(T) U) (converted samples[U]) {
	for _, one := range s.base {
		converted.base = append(converted.base, each(one))
	}
	for _, one := range s.head {
		converted.head = append(converted.head, each(one))
	}
	return converted
}

func column[T any](s samples[[]T], i int) samples[T] {
	return convert(s, func(row []T) T { return row[i] })
}

func allEqual[T comparable](values []T) bool {
	return !slices.ContainsFunc(values, func(one T) bool { return one != values[0] })
}

func sameLength[T any](rows [][]T) bool {
	return !slices.ContainsFunc(rows, func(row []T) bool { return len(row) != len(rows[0]) })
}

// differs reports whether one side always gives something that the other never does.
func differs[T comparable](s samples[T]) bool {
	return allEqual(s.base) && !slices.Contains(s.head, s.base[0]) ||
		allEqual(s.head) && !slices.Contains(s.base, s.head[0])
}

// A noiseFilter tells what is random in samples from what the change edits.
type noiseFilter struct {
	// unsure is set if something passed for an edit that more samples may show to be chance.
	unsure bool
}

// value returns the head's first sample, with what is only noise as the base's first has it.
func (f *noiseFilter) value(s samples[*value.Value]) *value.Value {
	before, after := s.base[0], s.head[0]
	otherKind := func(v *value.Value) bool { return !v.Is(before.Kind) }
	if value.Equal(before, after) || slices.ContainsFunc(s.all(), otherKind) {
		return after
	}
	if len(before.Items) == 0 {
		text := f.text(convert(s, (*value.Value).Str))
		if len(after.Items) > 0 || text == after.Text {
			return after
		}
		return &value.Value{Kind: after.Kind, Text: text}
	}
	reordered := func(v *value.Value) bool { return IsShuffle(before, v) }
	if before.Kind == value.List && !value.Equal(before, s.base[1]) && reordered(s.base[1]) && reordered(after) {
		return before
	}
	items := convert(s, func(v *value.Value) []*value.Value { return v.Items })
	otherKeys := func(v *value.Value) bool { return !value.SameKeys(v, before) }
	if !sameLength(items.all()) || slices.ContainsFunc(s.all(), otherKeys) {
		return after
	}
	i := -1
	return value.MapItems(after, func(*value.Value) *value.Value {
		i++
		return f.value(column(items, i))
	})
}

// text pairs lines by their place, or, if the change adds or removes some, the varying ones in order.
func (f *noiseFilter) text(s samples[string]) string {
	lines := convert(s, align.Lines)
	if !sameLength(lines.base) || !sameLength(lines.head) {
		return s.head[0]
	}
	old, current := varyingLines(lines.base), varyingLines(lines.head)
	if len(lines.base[0]) == len(lines.head[0]) {
		old = slices.Compact(slices.Sorted(slices.Values(slices.Concat(old, current))))
		current = old
	}
	if len(old) != len(current) {
		return s.head[0]
	}
	result := slices.Clone(lines.head[0])
	for n := range old {
		line := samples[string]{
			column(samples[[]string]{base: lines.base}, old[n]).base,
			column(samples[[]string]{head: lines.head}, current[n]).head,
		}
		if isNoise(line) {
			result[current[n]] = line.base[0]
		} else {
			f.unsure = true
		}
	}
	return strings.Join(result, "")
}

func varyingLines(texts [][]string) (varying []int) {
	for i, line := range texts[0] {
		if slices.ContainsFunc(texts, func(other []string) bool { return other[i] != line }) {
			varying = append(varying, i)
		}
	}
	return varying
}

// maxNoisyLine is the longest line that is cut into words, which take a hundred times its size over all samples.
const maxNoisyLine = 2 << 20

// isNoise reports whether the sides of a line differ only in what varies on both.
func isNoise(line samples[string]) bool {
	if slices.ContainsFunc(line.base, func(old string) bool { return slices.Contains(line.head, old) }) {
		return true
	}
	if max(len(line.base[0]), len(line.head[0])) > maxNoisyLine {
		return false
	}
	parts := convert(line, align.Words)
	if !sameLength(parts.all()) { // random text with punctuation in it has no fixed number of words
		if lacksConstantWord(parts.base, parts.head) || lacksConstantWord(parts.head, parts.base) {
			return false
		}
		if parts = convert(line, strings.Fields); !sameLength(parts.all()) {
			return false
		}
	}
	for i := range parts.base[0] {
		if word := column(parts, i); differs(word) || lettersDiffer(word) {
			return false
		}
	}
	return true
}

// lacksConstantWord reports whether a word is in all samples of one side, and in none of the other.
func lacksConstantWord(one, other [][]string) bool {
	counts := map[string]int{}
	for _, words := range one {
		for _, word := range slices.Compact(slices.Sorted(slices.Values(words))) {
			counts[word]++
		}
	}
	for _, word := range slices.Concat(other...) {
		delete(counts, word)
	}
	for word, n := range counts {
		if n == len(one) && len(word) > 1 {
			return true
		}
	}
	return false
}

// lettersDiffer finds a constant inside a random word, counting from either end.
func lettersDiffer(word samples[string]) bool {
	lengths := convert(word, func(text string) int { return len(text) })
	if differs(lengths) {
		return true
	}
	for i := range slices.Min(lengths.all()) {
		fromStart := convert(word, func(text string) byte { return text[i] })
		fromEnd := convert(word, func(text string) byte { return text[len(text)-1-i] })
		if differs(fromStart) || differs(fromEnd) {
			return true
		}
	}
	return false
}
