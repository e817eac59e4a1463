package planlog

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A landmark is text that starts a line of Terraform's, so that whatever precedes it is a log's prefix.
type landmark struct {
	// hints are quick to look for, and each match holds one.
	hints   []string
	pattern *regexp.Regexp
}

// landmarks has those of a plan first, since other programs print errors too.
var landmarks = []landmark{
	{[]string{"the following actions", "Plan", "No changes", "to Outputs", "│ Error", " be ", "resource required"},
		regexp.MustCompile(`(?:Terraform|OpenTofu) (?:will perform|planned) the following actions|` +
			`Plan: \d+ to (?:add|import)|No changes\. (?:Your i|I)nfrastructure|` +
			`Changes to Outputs:|Planning failed\.|` +
			`│ Error: |# \S.* (?:will be (?:created|destroyed|updated in-place)|must be replaced)$|` +
			`(?:-/\+|\+/-) \S+(?: \(tainted\))? \(new resource required\)$`)},
	{[]string{"Error: ", ": Refreshing state"},
		regexp.MustCompile(`(?:│ |\b)Error: [A-Z]|[^\s"]+(?:"[^"]*"[^\s"]*)*: Refreshing state\.\.\.`)},
}

const (
	maxPrefixLength = 300
	maxLandmarkLine = 2000
	maxShapes       = 200
	maxFalseShapes  = 20
	// minRecurrence tells a prefix from prose that mentions a plan, within nearby lines either way.
	minRecurrence = 3
	nearby        = 2000
)

// start returns where the landmark is in line, or -1.
func (l landmark) start(line string) int {
	if len(line) <= maxLandmarkLine && containsAny(line, l.hints...) {
		if at := l.pattern.FindStringIndex(line); at != nil {
			return at[0]
		}
	}
	return -1
}

func hasLandmark(line string) bool {
	return slices.ContainsFunc(landmarks, func(l landmark) bool { return l.start(line) >= 0 })
}

// timestampPrefix serves the lines that have no other prefix.
const timestampPrefix = `\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?Z?\]?(?: \d\d[OE]\+?)?`

// splitByPrefix removes the lines' prefixes, and parts the lines by them if several sources printed plans.
func splitByPrefix(ctx context.Context, lines []string) []*Stream {
	prefixes := regexp.MustCompile("^(?:" + strings.Join(append(learnShapes(ctx, lines), timestampPrefix), "|") + ")")
	prefixes.Longest()
	whole := &Stream{Lines: make([]string, len(lines))}
	var parted streams
	planning := map[*Stream]bool{}
	for i, line := range each(ctx, lines) {
		prefix := prefixes.FindString(line[:min(len(line), 2*maxPrefixLength)])
		whole.Lines[i] = line[len(prefix):]
		stream := parted.named(sourceIn(prefix))
		stream.Lines = append(stream.Lines, whole.Lines[i])
		planning[stream] = planning[stream] || hasLandmark(whole.Lines[i])
	}
	sources := slices.DeleteFunc(parted.all, func(s *Stream) bool { return !planning[s] })
	// A name that hardly recurs is rather something that varies by line, such as a counter.
	isFleeting := func(s *Stream) bool { return s.Name != "" && len(s.Lines) < minRecurrence }
	if len(sources) < 2 || slices.ContainsFunc(sources, isFleeting) {
		return []*Stream{whole}
	}
	return sources
}

// learnShapes returns patterns for the prefixes that landmarks have.
func learnShapes(ctx context.Context, lines []string) []string {
	var shapes []string
	var known []*regexp.Regexp
	tried, unprefixed := map[string]bool{}, false
	for rank, mark := range landmarks {
		for i, line := range each(ctx, lines) {
			at := mark.start(line)
			if at < 0 || at > maxPrefixLength || len(shapes) == maxShapes || len(tried)-len(shapes) == maxFalseShapes {
				continue
			}
			prefix := strings.TrimRight(line[:at], " \t")
			unprefixed = unprefixed || prefix == ""
			shape := shapeOf(prefix)
			if prefix == "" || tried[shape] || isContent(prefix, known, unprefixed, rank > 0) {
				continue
			}
			tried[shape] = true
			if pattern, err := regexp.Compile("^" + shape); err == nil && recurs(pattern, lines, i) {
				shapes, known = append(shapes, shape), append(known, pattern)
			}
		}
	}
	return shapes
}

// content is how the lines inside a plan start, whose values may mention a plan.
var content = regexp.MustCompile(`^(?:\s\s|\s?[-+~│#"])`)

// isContent reports whether a supposed prefix is a known one, or none, and then some of a plan's own text.
// After a weak landmark, any text is taken for that.
func isContent(prefix string, known []*regexp.Regexp, unprefixed, weak bool) bool {
	if unprefixed && (weak || content.MatchString(prefix)) {
		return true
	}
	return slices.ContainsFunc(known, func(shape *regexp.Regexp) bool {
		at := shape.FindStringIndex(prefix)
		return at != nil && (weak || content.MatchString(prefix[at[1]:]))
	})
}

// varying matches the parts of a prefix that differ from line to line: times, counters and stream names.
var varying = regexp.MustCompile(`\d+(?:[OE]\b)?|STD(?:OUT|ERR)|\b(?:INFO|WARN|ERROR)\b|\s+`)

func shapeOf(prefix string) string {
	return varying.ReplaceAllStringFunc(regexp.QuoteMeta(prefix), func(part string) string {
		switch {
		case strings.TrimSpace(part) == "":
			return `\s+`
		case part[0] >= '0' && part[0] <= '9':
			return `\d+(?:[OE]\b\+?)?`
		}
		return `[A-Z]+`
	})
}

func recurs(shape *regexp.Regexp, lines []string, around int) bool {
	matches := 0
	for _, line := range lines[max(around-nearby, 0):min(around+nearby, len(lines))] {
		if shape.MatchString(line[:min(len(line), 2*maxPrefixLength)]) {
			if matches++; matches >= min(minRecurrence, len(lines)-1) {
				return true
			}
		}
	}
	return false
}

// anonymous matches the words of a prefix that name no source: times, durations, counters, streams and the program.
var anonymous = regexp.MustCompile(`^(?:\W*\d[\d\W]*(?:[TZOEhms]+[\d\W]*)*|STDOUT|STDERR|INFO|WARN|ERROR|` +
	`(?:tofu|terraform):|(?:time|level)=.*|msg=.?)$`)

// sourceIn returns the name that a prefix gives its line's source.
func sourceIn(prefix string) string {
	var words []string
	for word := range strings.FieldsSeq(prefix) {
		if strings.ContainsFunc(word, unicode.IsLetter) && !anonymous.MatchString(word) {
			words = append(words, strings.Trim(word, "[]():|"))
		}
	}
	return strings.Join(words, " ")
}
