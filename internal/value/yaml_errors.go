package value

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A LineError is a fault at one line of a file; Line is 0 if that is not known. It never quotes a value.
type LineError struct {
	Line    int
	Message string
}

func (e *LineError) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Message)
}

// ErrorAt returns a *LineError for the line that node starts on.
func ErrorAt(node *yaml.Node, format string, args ...any) error {
	return &LineError{node.Line, fmt.Sprintf(format, args...)}
}

var (
	yamlSyntaxError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownAnchor   = regexp.MustCompile(`(?s)^unknown anchor '(.*)' referenced`)
)

// syntaxError rewords an error of the library's parser. Only the one about an alias quotes the text,
// and an alias is what a password that starts with * looks like.
func syntaxError(data []byte, err error) error {
	match := yamlSyntaxError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1]) // 0 if there is none
	alias := unknownAnchor.FindStringSubmatch(match[2])
	if alias == nil {
		return &LineError{line, "not valid YAML: " + match[2] + advice(data, match[2])}
	}
	if before, _, found := bytes.Cut(data, []byte("*"+alias[1])); found {
		line = 1 + bytes.Count(before, []byte("\n"))
	}
	return &LineError{line, "not valid YAML: an alias has no anchor; quote a value that starts with `*`"}
}

// advice names the usual causes that the library's words do not.
func advice(data []byte, fault string) string {
	if bytes.HasPrefix(data, []byte("```")) {
		return "; remove the Markdown fence around it"
	}
	if strings.Contains(fault, "cannot start any token") {
		return "; indent with spaces, and quote a value that starts with @, % or a backtick"
	}
	if before, _, found := bytes.Cut(data, []byte(":\u00a0")); found {
		return fmt.Sprintf("; line %d has a no-break space after its key", 1+bytes.Count(before, []byte("\n")))
	}
	if strings.Contains(fault, "expected ',' or ']'") {
		return "; within [ and ], quote an item that has brackets of its own"
	}
	return ""
}

// knownTags are safe to name. Any other may be a password that starts with an exclamation mark.
var knownTags = []string{"!vault", "!unsafe", "!include", "!reference", "!ruby/", "!!python/",
	"!!set", "!!omap", "!!pairs", "!!map", "!!seq", "!!str"}

func unsupportedTag(node *yaml.Node) error {
	known := slices.IndexFunc(knownTags, func(tag string) bool {
		return node.Tag == tag || strings.HasSuffix(tag, "/") && strings.HasPrefix(node.Tag, tag)
	})
	if known >= 0 {
		return ErrorAt(node, "the YAML tag %s is not supported here", knownTags[known])
	}
	return ErrorAt(node, "a YAML tag is not supported; quote a value that starts with `!`")
}
