// Package planlog takes a CI log apart into what each run of Terraform printed, without colours or prefixes.
package planlog

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxSize  = 64 << 20
	maxLines = 1_000_000
)

// A Stream is the lines that one source wrote to a log.
type Stream struct {
	// Name is what the lines' prefix calls the source, such as a Terragrunt unit or a job.
	Name  string
	Lines []string
	// IsRoot is set if the source is known to be a root, whether or not its lines hold a plan.
	IsRoot bool
}

// Split returns the streams of a log, whose lines may be interleaved.
func Split(ctx context.Context, data []byte) ([]*Stream, error) {
	if len(data) > maxSize || max(bytes.Count(data, []byte("\n")), bytes.Count(data, []byte("\r"))/2) > maxLines {
		return nil, fmt.Errorf("it holds more than the limit of %d MiB or %d lines of text; pass the plan's JSON alone",
			maxSize>>20, maxLines)
	}
	units, rest := splitUnits(ctx, cleanLines(ctx, string(data)))
	all := append(units, splitByPrefix(ctx, rest)...)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return all, nil
}

// each yields lines until ctx ends.
func each(ctx context.Context, lines []string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i, line := range lines {
			if ctx.Err() != nil || !yield(i, line) {
				return
			}
		}
	}
}

// escapes matches colour codes, also as they look once a paste has lost or spelled out the escape character.
var escapes = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]|(?:\^\[|␛|←|\x{FFFD})\[[0-9;]*m`)

func cleanLines(ctx context.Context, text string) []string {
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	lines := strings.Split(text, "\n")
	for i, line := range each(ctx, lines) {
		if containsAny(line, "\x1b[", "^[[", "␛[", "←[", "\uFFFD[") ||
			strings.Contains(line, "[") && !utf8.ValidString(line) {
			line = escapes.ReplaceAllString(line, "")
		}
		line = strings.TrimRight(line, " \t\r")
		// As on a terminal, what follows a carriage return overwrites the rest.
		line = line[strings.LastIndexByte(line, '\r')+1:]
		lines[i] = strings.ReplaceAll(line, "\u00a0", " ") // web pages indent with no-break spaces
	}
	return lines
}

func containsAny(line string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(line, part) })
}

// streams gathers lines by name, in the order that the names first appear.
type streams struct {
	all    []*Stream
	byName map[string]*Stream
}

func (s *streams) named(name string) *Stream {
	if s.byName[name] == nil {
		if s.byName == nil {
			s.byName = map[string]*Stream{}
		}
		s.byName[name] = &Stream{Name: name}
		s.all = append(s.all, s.byName[name])
	}
	return s.byName[name]
}

// unitPrefix is how Terragrunt starts a line about a unit: the time, a level, the unit, and the program if the line is
// that program's.
var unitPrefix = regexp.MustCompile(`\d\d:\d\d:\d\d\.\d+ +(STDOUT|STDERR|ERROR|WARN|INFO|DEBUG|TRACE) +` +
	`\[([^\]]+)\]( [\w.-]+:(?: |$))?`)

// runError is how Terragrunt starts an error that it ascribes to no unit.
var runError = regexp.MustCompile(`\d\d:\d\d:\d\d\.\d+ ERROR  `)

func matchUnit(line string) []int {
	if !strings.Contains(line, " [") {
		return nil
	}
	return unitPrefix.FindStringSubmatchIndex(line[:min(len(line), maxPrefixLength)])
}

// splitUnits takes the lines of Terragrunt's units out of a log.
func splitUnits(ctx context.Context, lines []string) (units []*Stream, rest []string) {
	isTerragrunts := func(line string) bool {
		return containsAny(line, " STDOUT [", " STDERR [") && matchUnit(line) != nil
	}
	if !slices.ContainsFunc(lines, isTerragrunts) {
		return nil, lines
	}
	var found streams
	runFailed, unitFailed := false, false
	for _, line := range each(ctx, lines) {
		at := matchUnit(line)
		if at == nil {
			rest = append(rest, line)
			runFailed = runFailed || strings.Contains(line, " ERROR ") && runError.MatchString(line)
			continue
		}
		level, name, hasProgram := line[at[2]:at[3]], line[at[4]:at[5]], at[6] >= 0
		unit := found.named(strings.TrimPrefix(name, "./"))
		unit.IsRoot = unit.IsRoot || level == "STDOUT" || level == "STDERR" || level == "ERROR"
		unitFailed = unitFailed || level == "STDERR" || level == "ERROR"
		if hasProgram || level == "STDOUT" || level == "STDERR" {
			unit.Lines = append(unit.Lines, line[at[1]:])
		}
	}
	if runFailed && !unitFailed { // some unit may never have started
		found.named("terragrunt").IsRoot = true
	}
	return found.all, rest
}
