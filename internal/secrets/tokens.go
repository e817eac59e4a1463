package secrets

import (
	"context"
	"strings"
	"sync"

	leaksconfig "github.com/betterleaks/betterleaks/config"
	"github.com/betterleaks/betterleaks/detect"
)

// The detector takes a while to start, so a run that reports nothing never starts it.
var detector = sync.OnceValue(func() *detect.Detector {
	rules, err := leaksconfig.Default()
	if err != nil {
		panic("the rules built into betterleaks do not load: " + err.Error())
	}
	// The generic rules guess from the names near a value. The scanner reads those itself, and heeds the settings.
	for id, rule := range rules.Rules {
		if strings.HasPrefix(id, "generic-") {
			rule.SkipReport = true
			rules.Rules[id] = rule
		}
	}
	d := detect.NewDetectorContext(context.Background(), rules, detect.ValidationOptions{Enabled: false})
	d.IgnoreGitleaksAllow = true
	return d
})

// For each finding, the detector copies its line and goes through all earlier findings. So it gets a text in windows,
// which overlap enough for a token and the name before it.
const (
	windowLength  = 2048
	windowOverlap = 256
	// maxTokenLength is how far a window grows so as not to end within a token.
	maxTokenLength = 8192
	minTokenLength = 16
)

// readTokens finds the tokens of particular services, which betterleaks knows.
func (s *scanner) readTokens() {
	for start := 0; len(s.text)-start >= minTokenLength && s.ctx.Err() == nil; {
		end := min(start+windowLength, len(s.text))
		end = skip(s.text[:min(end+maxTokenLength, len(s.text))], end, func(c byte) bool {
			return isBase64(c) || c == '.'
		})
		s.readWindow(span{start, end})
		if end == len(s.text) {
			return
		}
		start = end - windowOverlap
	}
}

func (s *scanner) readWindow(window span) {
	text := s.textOf(window)
	if isPlain(strings.ReplaceAll(text, "`", " ")) { // messages put names in backticks
		return
	}
	for _, token := range detector().DetectString(text) {
		at := strings.Index(text, token.Secret)
		if at < 0 || token.Secret == "" || publicKey.MatchString(token.Secret) || reference.MatchString(token.Secret) {
			continue
		}
		start := window.start + at
		s.found = append(s.found, finding{span{start, start + len(token.Secret)}, token.Secret})
	}
}
