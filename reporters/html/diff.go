package html

import (
	"strings"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/align"
	"fleetdiff/internal/words"
)

// A diffLine is one line of a field's diff, cut where its marked words begin and end.
type diffLine struct {
	// Sign is "-", "+", " " or "@".
	Sign string
	// Parts alternate between plain and marked text, and start with plain.
	Parts []string
}

const (
	// pairingWindow is how many added lines are tried as the new form of a removed one.
	pairingWindow = 8
	// longWord is the length from which a word is too long to compare by eye.
	longWord = 12
)

// markWords finds the words that differ between each removed line and the added line that replaces it.
func markWords(diff []report.Line) []diffLine {
	lines := make([]diffLine, len(diff))
	for i, line := range diff {
		lines[i] = diffLine{Sign: line.Sign(), Parts: []string{words.Printable(line.Shown())}}
	}
	endOfRun := func(i int, sign string) int {
		for i < len(lines) && lines[i].Sign == sign {
			i++
		}
		return i
	}
	for start := 0; start < len(lines); {
		middle := endOfRun(start, "-")
		end := endOfRun(middle, "+")
		pairLines(lines[start:middle], lines[middle:end])
		start = max(end, start+1)
	}
	return lines
}

// pairLines matches each line of the shorter run with the most similar one of the longer, in order.
func pairLines(few, many []diffLine) {
	if len(few) > len(many) {
		few, many = many, few
	}
	for i := range few {
		spare := len(many) - len(few[i:])
		best, bestShared := 0, 0
		for j := range many[:min(spare+1, pairingWindow)] {
			if head, tail := align.SharedEnds(few[i].Parts[0], many[j].Parts[0]); head+tail > bestShared {
				best, bestShared = j, head+tail
			}
		}
		few[i].Parts, many[best].Parts = markPair(few[i].Parts[0], many[best].Parts[0])
		many = many[best+1:]
	}
}

// markPair leaves lines unmarked if they have so little in common that marks would only be noise.
func markPair(a, b string) (aParts, bParts []string) {
	aWords, bWords := lineWords(a), lineWords(b)
	shared, next := 0, 0
	keep := func(text string) {
		aParts, bParts = append(aParts, text), append(bParts, text)
		shared += len(strings.TrimSpace(text))
	}
	carried := ""
	changes := joinNeighbours(align.Hunks(aWords, bWords))
	for i, change := range changes {
		room := len(aWords) - change.End
		if i+1 < len(changes) {
			room = changes[i+1].Start - change.End
		}
		change = slide(change, aWords, bWords, room)
		aText := strings.Join(aWords[change.Start:change.End], "")
		bText := strings.Join(bWords[change.ReplStart:change.ReplEnd], "")
		head, tail := align.SharedEnds(aText, bText)
		shorter := min(len(aText), len(bText))
		if shorter < longWord || head+tail < shorter*2/3 || strings.Contains(aText+bText, "‹") {
			head, tail = 0, 0
		}
		keep(carried + strings.Join(aWords[next:change.Start], "") + aText[:head])
		aParts, bParts = append(aParts, aText[head:len(aText)-tail]), append(bParts, bText[head:len(bText)-tail])
		carried, next = aText[len(aText)-tail:], change.End
	}
	keep(carried + strings.Join(aWords[next:], ""))
	if shared*4 < min(len(strings.TrimSpace(a)), len(strings.TrimSpace(b))) {
		return []string{a}, []string{b}
	}
	return aParts, bParts
}

// lineWords keeps a mark such as ‹host› whole, so that the page can put a name in its place.
func lineWords(text string) []string {
	var all []string
	for _, word := range align.Words(text) {
		if n := len(all); word == "›" && n >= 2 && all[n-2] == "‹" {
			word, all = "‹"+all[n-1]+word, all[:n-2]
		}
		all = append(all, word)
	}
	return all
}

// joinNeighbours makes one change of two that only a space or a sign separates.
func joinNeighbours(changes []align.Hunk) []align.Hunk {
	var joined []align.Hunk
	for _, change := range changes {
		if last := len(joined) - 1; last >= 0 && change.Start-joined[last].End <= 1 {
			joined[last].End, joined[last].ReplEnd = change.End, change.ReplEnd
		} else {
			joined = append(joined, change)
		}
	}
	return joined
}

// slide moves an insertion or a removal by up to room words, if it then ends
// with a separator: one more element of a list is marked as just that.
func slide(change align.Hunk, a, b []string, room int) align.Hunk {
	line, start, end := b, change.ReplStart, change.ReplEnd
	if start == end {
		line, start, end = a, change.Start, change.End
	} else if change.Start != change.End {
		return change
	}
	for by := 0; by <= room; by++ {
		if last := line[end+by-1]; last == "," || last == ";" || last == " " {
			return align.Hunk{
				Start: change.Start + by, End: change.End + by,
				ReplStart: change.ReplStart + by, ReplEnd: change.ReplEnd + by,
			}
		}
		if by < room && line[start+by] != line[end+by] {
			break
		}
	}
	return change
}
