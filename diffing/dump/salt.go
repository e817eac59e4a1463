package dump

import (
	"regexp"
	"strings"
)

// failures are the texts that Salt prints in place of a minion's answer. They are never repeated, since a traceback
// may quote data.
var failures = []struct {
	text  *regexp.Regexp
	cause string
}{
	{regexp.MustCompile(`^Minion did not return|^Salt request timed out|^Target '.*' did not return any data`),
		"it did not answer"},
	{regexp.MustCompile(`^No minions matched the target`), "no minion matched the target"},
	{regexp.MustCompile(`^(?:ERROR executing|Passed invalid arguments).*unmask`),
		"it refused `unmask=True`, which is only for Salt 3008 and later"},
	{regexp.MustCompile(`^VALUE_TRIMMED`), "its answer was larger than the master's `max_event_size`"},
	{regexp.MustCompile(`^(?:ERROR(?: executing '|: )|The minion function caused an exception|` +
		`Passed invalid arguments to |Command required for '|Traceback \(most recent call last\)|` +
		`'[\w.]+' (?:is not available|__virtual__ returned False))`), "it answered with an error"},
}

// maxFailureStart is how much of a text it takes to recognise one of those.
const maxFailureStart = 300

// IsFailure reports whether j is a text that Salt prints in place of a minion's answer.
func IsFailure(j JSON) bool { return knownCause(j) != "" }

func knownCause(j JSON) string {
	text := j.Text()
	for _, failure := range failures {
		if text != "" && failure.text.MatchString(text[:min(len(text), maxFailureStart)]) {
			return failure.cause
		}
	}
	return ""
}

// Answer returns the map that a minion answered with, or why there is none.
func Answer(j JSON) (data JSON, cause string) {
	if j.Has("retcode") {
		switch job := j.Members(); {
		case job.Get("ret") != nil: // --full-return
			j = job.Get("ret")
		case job.Get("return") != nil: // salt-ssh
			j = job.Get("return")
		case job.Get("stderr") != nil:
			return nil, "salt-ssh could not run there"
		}
	}
	switch kind, known := j.Kind(), knownCause(j); {
	case kind == '{':
		return j, ""
	case known != "":
		return nil, known
	case kind == 'f' || kind == 'n':
		return nil, "it did not answer"
	}
	return nil, "its answer is not a map"
}

// APIAnswers returns the minions' answers if the document is salt-api's wrapping of them.
func (d *Document) APIAnswers() (answers Members, wrapped bool) {
	inner := d.Members.Get("return").Elements(MaxHosts + 1)
	if len(inner) == 0 || !d.Members.All(func(m Member) bool { return m.Key == "return" || m.Key == "_links" }) {
		return nil, false
	}
	for _, batch := range inner {
		if batch.Kind() != '{' {
			return nil, false
		}
		answers = append(answers, batch.Members()...)
	}
	return answers, true
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9][\w-]*(?:\d[\w-]*|(?:\.[\w-]+)+)$`)

// LooksLikeHost reports whether a key has a number or a domain, as the names of hosts do and few other keys.
func LooksLikeHost(key string) bool { return hostName.MatchString(key) }

// SameHost reports whether two names are equal, or one is the other with a domain.
func SameHost(a, b string) bool {
	a, b = strings.ToLower(a)+".", strings.ToLower(b)+"."
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}
