package pyregexp

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	// token cuts a pattern into escapes, sets, comments, the starts of groups, repetitions and single characters.
	token = regexp.MustCompile(`(?s)\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?#[^)]*\)|\(\?P=\w+\)|\(\?P<\w+>|\(\?\(\w+\)|` +
		`\(\?[aimsux]+[):]|\(\??|(?:[*+?]|\{\d*,\d*\}|\{\d+\})[?+]?|.`)
	repetition = regexp.MustCompile(`^([*+?]|\{[\d,]+\})([?+]?)$`)
	inSet      = regexp.MustCompile(`(?s)\\.|\[`)
	// otherFlags say whether classes are Unicode's, which makes no difference to the names of hosts.
	otherFlags = strings.NewReplacer("a", "", "u", "")
)

// translate respells a pattern for the library, whose syntax is .NET's. It numbers named groups after all others,
// so they lose their names here.
func translate(pattern string) (translated string, groups map[string]int) {
	groups = map[string]int{}
	var out []string
	var open []int // where the groups that are still open start in out
	count, atom := 0, 0
	for _, part := range token.FindAllString(pattern, -1) {
		start := len(out)
		switch name := strings.Trim(part[min(3, len(part)):], "<=>)"); {
		case strings.HasPrefix(part, "(?P="):
			part = fmt.Sprintf(`\k<%d>`, number(groups, name))
		case strings.HasPrefix(part, "(?P<"):
			count++
			groups[name], part = count, "("
		case strings.HasPrefix(part, "(?(") && groups[name] > 0:
			part = fmt.Sprintf("(?(%d)", groups[name])
		case part == "(":
			count++
		case part == ")" && len(open) > 0:
			start, open = open[len(open)-1], open[:len(open)-1]
		case repetition.MatchString(part):
			out = repeat(out, atom, part)
			continue
		default:
			part = respell(part)
		}
		if strings.HasPrefix(part, "(") && (!strings.HasSuffix(part, ")") || strings.HasPrefix(part, "(?(")) {
			open = append(open, start)
		}
		out, atom = append(out, part), start
	}
	return strings.Join(out, ""), groups
}

// number returns one that no pattern has for an unknown name, which the library then refuses.
func number(groups map[string]int, name string) int {
	if groups[name] == 0 {
		return maxLength
	}
	return groups[name]
}

// repeat appends a repetition of out[atom:]. One that never gives back becomes an atomic group.
func repeat(out []string, atom int, part string) []string {
	parts := repetition.FindStringSubmatch(part)
	times := strings.Replace(parts[1], "{,", "{0,", 1)
	if parts[2] != "+" || len(out) == 0 {
		return append(out, times+parts[2])
	}
	out[atom] = "(?>" + out[atom]
	return append(out, times+")")
}

func respell(part string) string {
	switch {
	case part == `\Z`:
		return `\z`
	case part == `\_` || part == `\<`:
		return part[1:]
	case len(part) > 1 && part[0] == '[':
		return "[" + inSet.ReplaceAllStringFunc(part[1:], func(inner string) string {
			if inner == "[" {
				return `\[`
			}
			return strings.Replace(inner, `\_`, "_", 1)
		})
	case len(part) > 3 && strings.HasPrefix(part, "(?") && part[2] >= 'a' && part[2] <= 'z':
		return strings.Replace(otherFlags.Replace(part), "(?)", "", 1)
	}
	return part
}
