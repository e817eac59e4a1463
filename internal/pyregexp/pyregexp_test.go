package pyregexp

import (
	"errors"
	"strings"
	"testing"
	"time"
)

// answers are those of Python 3.11 for re.search(pattern, text).expand(template); "-" is no match.
var answers = []struct{ pattern, text, template, want string }{
	{`^web(?!.*-stage)`, `web1`, `live`, `live`},
	{`^web(?!.*-stage)`, `web2-stage`, `live`, `-`},
	{`(?<=\.)(\w+)(?<!org)$`, `a.ams`, `site.\1`, `site.ams`},
	{`^(?P<role>[a-z]+)(\d+)`, `db07`, `\1.\2.\g<role>.\g<2>0`, `db.07.db.070`},
	{`^(?P<c>.)(?P=c)1`, `aa1`, `\g<0>`, `aa1`},
	{`^(.)\1`, `ab`, `x`, `-`},
	{`^a{,2}b\Z`, `ab`, `x`, `x`},
	{`^(ab)++ab`, `abab`, `x`, `-`},
	{`^[a-z]*+1`, `ab1`, `x`, `x`},
	{`(?ai)^WEB\_[\_[]`, `web_[`, `x`, `x`},
	{`(?u)^(?P<n>x)?(?(n)y|z)`, `z`, `<\1>`, `<>`},
	{`^[]()]+(b)`, `(]b`, `\1`, `b`},
}

func TestPatternsMatchAsInPython(t *testing.T) {
	for _, test := range answers {
		pattern, err := new(Set).Compile(test.pattern)
		if err != nil {
			t.Errorf("%s: %v", test.pattern, err)
			continue
		}
		got := "-"
		match, err := pattern.Search(test.text)
		if match != nil {
			got, err = match.Expand(test.template)
		}
		if got != test.want || err != nil {
			t.Errorf("%s on %s: got %s, %v; want %s", test.pattern, test.text, got, err, test.want)
		}
	}
}

func TestBadPatternsAreRefused(t *testing.T) {
	for _, pattern := range []string{`(`, `a)`, `[a`, `*a`, `(?P=none)`, strings.Repeat("a", maxLength+1)} {
		if _, err := new(Set).Compile(pattern); err == nil {
			t.Errorf("%.20s was accepted", pattern)
		}
	}
}

func TestAPatternThatTimesOutIsNotTriedAgain(t *testing.T) {
	pattern, err := new(Set).Compile(`^(a+)+$`)
	if err != nil {
		t.Fatal(err)
	}
	pattern.compiled.MatchTimeout = time.Millisecond
	for _, text := range []string{strings.Repeat("a", 60) + "!", "a"} {
		if _, err := pattern.Search(text); !errors.Is(err, ErrTooSlow) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestThePatternsOfASetShareTheirLimits(t *testing.T) {
	var set Set
	slow, _ := set.Compile(`^(a+)+$`)
	quick, _ := set.Compile(`a`)
	slow.compiled.MatchTimeout = time.Millisecond
	_, _ = slow.Search(strings.Repeat("a", 60) + "!")
	if _, err := quick.Search("a"); !errors.Is(err, ErrTooSlow) {
		t.Errorf("got %v", err)
	}
	var err error
	for range maxPatterns {
		_, err = set.Compile(`a`)
	}
	if err == nil {
		t.Error("more patterns than the limit were accepted")
	}
}

func FuzzPatterns(f *testing.F) {
	for _, test := range answers {
		f.Add(test.pattern, test.text, test.template)
	}
	f.Fuzz(func(t *testing.T, source, text, template string) {
		pattern, err := new(Set).Compile(source)
		if err != nil {
			return
		}
		if match, _ := pattern.Search(text); match != nil {
			_, _ = match.Expand(template)
			if whole, err := match.Expand(`\g<0>`); err != nil || !strings.Contains(string([]rune(text)), whole) {
				t.Errorf("the match %q is not in the text: %v", whole, err)
			}
		}
	})
}
