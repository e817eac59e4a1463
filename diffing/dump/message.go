package dump

import (
	"regexp"
	"strings"
)

var (
	// speaker is how a line of a program's messages starts.
	speaker = regexp.MustCompile(`^(?i:errors?|fatal|critical|warn(?:ing)?|exception|usage|return|` +
		`sudo|ssh|curl|wget|-?bash|sh)$|^(?:Notice|Info|Debug|INFO|DEBUG)$|^\w+(?:Error|Exception)$|\S \S+ \S`)
	// apiField is what the error of an HTTP API holds.
	apiField = regexp.MustCompile(`^(?:message|msg|detail|reason|status|code|kind|issue_kind)$`)
)

// IsMessage reports whether a map is only what a failed command printed: `Error: no such host` is valid YAML.
func (m Members) IsMessage() bool {
	speaks := func(member Member) bool { return speaker.MatchString(member.Key) }
	fits := func(member Member) bool {
		return member.Value.Kind() != '{' && (speaks(member) || apiField.MatchString(member.Key))
	}
	hasText := func(member Member) bool {
		return strings.Contains(member.Value.Text(), " ") || strings.EqualFold(member.Key, "error")
	}
	return m.All(fits) && m.Any(hasText) && (m.Any(speaks) || len(m) > 1)
}
