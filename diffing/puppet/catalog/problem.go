package catalog

import (
	"regexp"
	"strconv"
	"strings"

	"fleetdiff/diffing/engine"
)

var (
	colour  = regexp.MustCompile("\x1b\\[[0-9;]*m")
	logLine = regexp.MustCompile("(?m)^(?:\x1b\\[[0-9;]*m)*(Debug|Info|Notice|Warning|Error): ")

	// preamble is the wrapping that says nothing about the fault.
	preamble = regexp.MustCompile(`Evaluation Error: |Error while evaluating an? [A-Za-z' =<>|~-]+?, |` +
		`^Could not parse for environment \w+: `)
	onNode  = regexp.MustCompile(`( on node \S+)+$`)
	forNode = regexp.MustCompile(`(Could not find class \S+) for \S+`)
	// places are how the evaluator, ERB and YAML each say where.
	places = []*regexp.Regexp{
		regexp.MustCompile(`\s*Filepath: (.+)\n\s*Line: (\d+)\n\s*Detail:`),
		regexp.MustCompile(`Unable to parse \((.+?)\): .* at line (\d+)`),
		evaluatorPlace,
	}
	evaluatorPlace = regexp.MustCompile(` ?\(file: ([^\n]+?), line: (\d+)(?:, column: \d+)?\)`)

	// yamlName is how Psych quotes an unquoted password that starts with *.
	yamlName = regexp.MustCompile(`(Unknown alias|An alias referenced an unknown anchor): \S+`)
	// receiver is how Ruby quotes the value, or all the variables, that a template or function stumbled on.
	receiver = regexp.MustCompile(`(?s)(undefined (?:local variable or )?method \S+) for ` +
		`(?:#<(\w+(?:::\w+)*).*>|["{\[].*["}\]]:(\w+))`)

	environmentDir = regexp.MustCompile(`^/.*?/environments/[^/]+/`)
)

// PlainText returns what a program printed as valid text without colours.
func PlainText(log []byte) string {
	return colour.ReplaceAllString(strings.ToValidUTF8(string(log), "?"), "")
}

// FirstError returns the first error in Puppet's log; the others repeat it.
func FirstError(log []byte) string {
	text := PlainText(log)
	entries := logLine.FindAllStringSubmatchIndex(text, -1)
	for i, entry := range entries {
		if text[entry[2]:entry[3]] != "Error" {
			continue
		}
		if i+1 < len(entries) {
			text = text[:entries[i+1][0]]
		}
		return strings.TrimSpace(text[entry[1]:])
	}
	return ""
}

// environmentFile finds a repository's file in a path from someone else's compile.
func environmentFile(path string) (string, bool) {
	dir := environmentDir.FindString(path)
	return path[len(dir):], dir != ""
}

// ParseProblem makes one of Puppet's errors the same for every host. inRepository translates the paths in it.
func ParseProblem(message string, inRepository func(path string) (string, bool)) engine.Problem {
	var problem engine.Problem
	for _, pattern := range places {
		for _, match := range pattern.FindAllStringSubmatch(message, -1) {
			if file, ok := inRepository(match[1]); ok {
				line, _ := strconv.Atoi(match[2])
				problem.Origins = append(problem.Origins,
					engine.Origin{File: file, Line: line, EndLine: line, Relation: engine.Referenced})
			}
		}
	}
	if len(problem.Origins) > 0 {
		problem.File, problem.Line = problem.Origins[0].File, problem.Origins[0].Line
	}
	message = onNode.ReplaceAllString(strings.TrimSpace(message), "")
	message = forNode.ReplaceAllString(preamble.ReplaceAllString(message, ""), "$1")
	message = yamlName.ReplaceAllString(message, "$1; quote a value that starts with *")
	message = receiver.ReplaceAllString(message, "$1 for an instance of $2$3")
	message = places[0].ReplaceAllString(message, "")
	message = evaluatorPlace.ReplaceAllStringFunc(message, func(place string) string {
		match := evaluatorPlace.FindStringSubmatch(place)
		file, ok := inRepository(match[1])
		if !ok {
			file = match[1]
		}
		return " (" + file + ":" + match[2] + ")"
	})
	shown := " (" + problem.File + ":" + strconv.Itoa(problem.Line) + ")"
	for strings.HasSuffix(message, shown) {
		message = strings.TrimSpace(strings.TrimSuffix(message, shown))
	}
	problem.Message = message
	return problem
}
