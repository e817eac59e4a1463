package words

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Fold is a set of names written as one, such as ctl[01-03].example.
type Fold struct {
	Text  string
	Count int
}

var numberInName = regexp.MustCompile(`\d+`)

// FoldHosts writes names that differ only in their numbers as ranges. Expanding
// the ranges gives back exactly the names, which must be distinct.
func FoldHosts(names []string) []Fold {
	type pattern struct {
		texts, numbers []string // numbers lie between texts
		count          int
	}
	patterns := make([]pattern, len(names))
	most := 0
	for i, name := range names {
		patterns[i] = pattern{[]string{name}, nil, 1}
		if !strings.ContainsAny(name, "[]") {
			patterns[i].texts, patterns[i].numbers = numberInName.Split(name, -1), numberInName.FindAllString(name, -1)
		}
		most = max(most, len(patterns[i].numbers))
	}
	// Folding one position at a time keeps every pattern a full product of its ranges.
	for position := range most {
		var next []pattern
		var members [][]string
		index := map[string]int{}
		for _, p := range patterns {
			if position >= len(p.numbers) {
				next, members = append(next, p), append(members, nil)
				continue
			}
			key := strings.Join(slices.Concat(p.texts, p.numbers[:position], p.numbers[position+1:]), "\x00")
			if i, seen := index[key]; seen {
				members[i] = append(members[i], p.numbers[position])
				next[i].count += p.count
			} else {
				index[key] = len(next)
				next, members = append(next, p), append(members, []string{p.numbers[position]})
			}
		}
		for i, numbers := range members {
			if len(numbers) > 1 {
				next[i].numbers[position] = "[" + ranges(numbers) + "]"
			}
		}
		patterns = next
	}
	folds := make([]Fold, len(patterns))
	for i, p := range patterns {
		folds[i] = Fold{p.texts[0], p.count}
		for n, number := range p.numbers {
			folds[i].Text += number + p.texts[n+1]
		}
	}
	slices.SortFunc(folds, func(a, b Fold) int { return strings.Compare(a.Text, b.Text) })
	return folds
}

func ranges(numbers []string) string {
	slices.SortFunc(numbers, func(a, b string) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	})
	var parts []string
	for start := 0; start < len(numbers); {
		end := start
		for end+1 < len(numbers) && successor(numbers[end]) == numbers[end+1] {
			end++
		}
		part := numbers[start]
		if end > start {
			part += "-" + numbers[end]
		}
		parts, start = append(parts, part), end+1
	}
	return strings.Join(parts, ",")
}

// successor keeps leading zeros: 09 is followed by 10, and 009 by 010.
func successor(number string) string {
	n, err := strconv.Atoi(number)
	if err != nil {
		return ""
	}
	next := strconv.Itoa(n + 1)
	return strings.Repeat("0", max(len(number)-len(next), 0)) + next
}

// Hosts writes names folded and in backticks. Past limit folds, it counts the hosts that are left.
func Hosts(names []string, limit int) string { return listFolds(FoldHosts(names), names, limit) }

func listFolds(folds []Fold, names []string, limit int) string {
	const maxFoldLength = 200
	var shown []string
	left := 0
	for _, fold := range folds {
		if len(shown) < limit && (len(fold.Text) <= maxFoldLength || fold.Count == 1) {
			shown = append(shown, fold.Text)
		} else {
			left += fold.Count
		}
	}
	if len(shown) == 0 {
		return Names(names, 1)
	}
	if left > 0 {
		return Names(shown, limit) + " and " + Number(left) + " more"
	}
	return Names(shown, limit)
}
