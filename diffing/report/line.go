package report

import (
	"errors"
	"strings"
)

// A Line is one line of a field's diff. In JSON it is one string, as String gives it.
type Line struct {
	Op   Op
	Text string `redact:"masked"`
}

// Op says what a line of a diff is.
type Op uint8

// The kinds of line.
const (
	Context Op = iota
	Minus
	Plus
	Remark
	// Gap stands for unchanged lines, and has no text.
	Gap
	// Position has the number of the next line as its text.
	Position
)

var prefixes = [...]string{Context: " ", Minus: "-", Plus: "+", Remark: "@", Gap: "@…", Position: "@line "}

// Unchanged reports whether the line only shows where the changed ones are.
func (l Line) Unchanged() bool { return l.Op == Context || l.Op == Gap || l.Op == Position }

// String returns the line with its sign in front.
func (l Line) String() string { return prefixes[l.Op] + l.Text }

// Sign is "-", "+", " ", or "@" for what is no line of the value.
func (l Line) Sign() string { return prefixes[l.Op][:1] }

// Shown is what follows the sign.
func (l Line) Shown() string { return prefixes[l.Op][1:] + l.Text }

// MarshalText writes the line as String does.
func (l Line) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText reads a line of a saved report.
func (l *Line) UnmarshalText(data []byte) error {
	for op := len(prefixes) - 1; op >= 0; op-- { // the longer prefixes first
		if text, found := strings.CutPrefix(string(data), prefixes[op]); found {
			*l = Line{Op(op), text}
			return nil
		}
	}
	return errors.New(`a line of a diff must start with "-", "+", " " or "@"`)
}

// JSONSchemaAlias tells the schema's generator that a line is a string.
func (Line) JSONSchemaAlias() any { return "" }

// Lines returns the field's diff as text.
func (f Field) Lines() []string {
	lines := make([]string, len(f.Diff))
	for i, line := range f.Diff {
		lines[i] = line.String()
	}
	return lines
}
