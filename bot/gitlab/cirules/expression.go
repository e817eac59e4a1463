package cirules

import (
	"regexp"
	"strings"
)

// A value is what a variable or a literal stands for.
type value struct {
	text          string
	null, unknown bool
}

var null, unknown = value{null: true}, value{unknown: true}

func text(s string) value { return value{text: s} }

var token = regexp.MustCompile(`\$\w+|"[^"]*"|'[^']*'|/(?:\\.|[^/\\])+/[ismU]*|==|!=|=~|!~|&&|\|\||\w+|\S`)

// evaluate reads the expression of an "if". What it does not understand is Maybe.
func (p Pipeline) evaluate(expression string) Answer {
	e := &evaluator{Pipeline: p, tokens: token.FindAllString(expression, -1)}
	result := e.or()
	if e.failed || len(e.tokens) > 0 {
		return Maybe
	}
	return result
}

type evaluator struct {
	Pipeline
	tokens []string
	failed bool
}

func (e *evaluator) take(wanted string) bool {
	if len(e.tokens) == 0 || e.tokens[0] != wanted {
		return false
	}
	e.tokens = e.tokens[1:]
	return true
}

func (e *evaluator) or() Answer {
	result := e.and()
	for e.take("||") {
		result = max(result, e.and())
	}
	return result
}

func (e *evaluator) and() Answer {
	result := e.condition()
	for e.take("&&") {
		result = min(result, e.condition())
	}
	return result
}

func (e *evaluator) condition() Answer {
	if e.take("(") {
		result := e.or()
		e.failed = !e.take(")") || e.failed
		return result
	}
	left := e.operand()
	switch {
	case e.take("=="):
		return equal(left, e.operand())
	case e.take("!="):
		return Yes - equal(left, e.operand())
	case e.take("=~"):
		return match(left, e.operand())
	case e.take("!~"):
		return Yes - match(left, e.operand())
	case left.unknown:
		return Maybe
	}
	return answer(left.text != "")
}

func (e *evaluator) operand() value {
	var word string
	if len(e.tokens) > 0 {
		word, e.tokens = e.tokens[0], e.tokens[1:]
	}
	switch {
	case word == "null":
		return null
	case len(word) < 2:
	case word[0] == '$':
		return e.lookUp(word[1:])
	case word[0] == '"' || word[0] == '\'':
		return text(word[1 : len(word)-1])
	case word[0] == '/':
		return text(word)
	}
	e.failed = true
	return unknown
}

func equal(a, b value) Answer {
	if a.unknown || b.unknown {
		return Maybe
	}
	return answer(a == b)
}

// match takes a pattern such as /^main$/i. GitLab's patterns are RE2, as Go's are.
func match(subject, pattern value) Answer {
	if pattern.null {
		return No
	}
	end := strings.LastIndex(pattern.text, "/")
	if subject.unknown || end < 1 || pattern.text[0] != '/' {
		return Maybe
	}
	matched, err := regexp.MatchString("(?"+pattern.text[end+1:]+":"+pattern.text[1:end]+")", subject.text)
	if err != nil {
		return Maybe
	}
	return answer(matched)
}
