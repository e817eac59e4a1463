package reclass

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"fleetdiff/internal/value"
)

// A query is an inventory query: $[ exports:ip if exports:role == db ].
type query struct {
	text                  string
	allEnvs, ignoreErrors bool
	// selects is the export to collect; without one the answer is a list of names.
	selects []string
	tests   []test
}

// A test compares an export with a constant, or with a parameter of the asking node.
type test struct {
	or, negated bool
	export      []string
	self        []string
	constant    *value.Value
}

var queryNumber = regexp.MustCompile(`^-?(\d+\.?\d*|\.\d+)$`)

func (o *options) parseQuery(text string) (*query, error) {
	q := &query{text: text, ignoreErrors: o.IgnoreFailedRender}
	invalid := fmt.Errorf("an inventory query must read like `%s exports%sip if exports%[2]srole == db %s`",
		o.ExportSentinels[0], o.Delimiter, o.ExportSentinels[1])
	words := strings.Fields(text)
	for ; len(words) > 0; words = words[1:] {
		if strings.EqualFold(words[0], "+AllEnvs") {
			q.allEnvs = true
		} else if strings.EqualFold(words[0], "+IgnoreErrors") {
			q.ignoreErrors = true
		} else {
			break
		}
	}
	if len(words) > 0 && !strings.EqualFold(words[0], "if") {
		q.selects, words = o.splitPath(words[0])[1:], words[1:]
		if len(q.selects) == 0 {
			return nil, invalid
		}
	}
	for ; len(words) >= 4; words = words[4:] {
		joiner := strings.ToLower(words[0])
		t := test{or: joiner == "or", negated: words[2] == "!="}
		t.operand(o, words[1])
		t.operand(o, words[3])
		if (joiner == "if") != (len(q.tests) == 0) || !slices.Contains([]string{"if", "and", "or"}, joiner) ||
			words[2] != "==" && !t.negated || len(t.export) == 0 || len(t.self) == 0 && t.constant == nil {
			return nil, invalid
		}
		q.tests = append(q.tests, t)
	}
	if len(words) > 0 || q.selects == nil && q.tests == nil {
		return nil, invalid
	}
	return q, nil
}

func (t *test) operand(o *options, word string) {
	path := o.splitPath(word)
	switch first := strings.ToLower(path[0]); {
	case queryNumber.MatchString(word):
		t.constant = value.NewNumber(word)
	case first == "exports":
		t.export = path[1:]
	case first == "self":
		t.self = path[1:]
	case first == "true" || first == "false":
		t.constant = value.NewBool(first == "true")
	default:
		t.constant = value.NewString(word)
	}
}
