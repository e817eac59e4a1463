package planfile

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/terraform/planitem"
)

const maxProblems = 20

var (
	diagnosticPlace = regexp.MustCompile(`^on (.+?) line (\d+)(?:, in .*)?:$`)
	// quotedSource matches the lines that quote code and values, which may be secrets.
	quotedSource = regexp.MustCompile(`^(?:\d+:|[├│|]|with \S.*,$|on .* line \d+|\(source code not available\))`)
	// wrapperError is how CI wrappers pass on an exit status, even the 2 that means "there are changes".
	wrapperError = regexp.MustCompile(`^Error: (?:Process completed with exit code|` +
		`(?:Terraform|OpenTofu) exited with code 2)`)
)

// ReadErrors returns the errors among lines. Files are relative to dir, the program's working folder.
func ReadErrors(lines []string, dir string) []engine.Problem {
	var problems []engine.Problem
	for i := 0; i < len(lines) && len(problems) < maxProblems; i++ {
		first, boxed := unbox(lines[i])
		summary, isError := strings.CutPrefix(first, "Error: ")
		if !isError || wrapperError.MatchString(first) {
			continue
		}
		end := diagnosticEnd(lines, i)
		problem := readDiagnostic(summary, lines[i+1:end], boxed, dir)
		if !slices.ContainsFunc(problems, func(other engine.Problem) bool {
			return other.Message == problem.Message && other.File == problem.File && other.Line == problem.Line
		}) {
			problems = append(problems, problem)
		}
		i = end - 1
	}
	return problems
}

var checkName = regexp.MustCompile(`, in check "([^"]+)":`)

// readFailedChecks returns the warnings among lines that tell of check blocks.
func readFailedChecks(lines []string) (failed []engine.Problem) {
	for i := 0; i < len(lines) && len(failed) < maxProblems; i++ {
		if first, boxed := unbox(lines[i]); first == "Warning: Check block assertion failed" {
			body, address := lines[i+1:diagnosticEnd(lines, i)], "check"
			if name := checkName.FindStringSubmatch(strings.Join(body[:min(len(body), 5)], "\n")); name != nil {
				address += "." + name[1]
			}
			message := strings.TrimPrefix(readDiagnostic("", body, boxed, "").Message, ": ")
			failed = append(failed, planitem.FailedCheck(address, message))
		}
	}
	return failed
}

// diagnosticEnd returns the first line past the diagnostic that begins at start.
func diagnosticEnd(lines []string, start int) (end int) {
	_, boxed := unbox(lines[start])
	for end = start + 1; end < len(lines); end++ {
		line, inBox := unbox(lines[end])
		if boxed && !inBox || strings.HasPrefix(line, "Error: ") || strings.HasPrefix(line, "Warning: ") {
			break
		}
	}
	return end
}

// unbox removes the rule that coloured output draws beside a diagnostic.
func unbox(line string) (string, bool) {
	line, boxed := strings.CutPrefix(strings.TrimSpace(line), "│")
	return strings.TrimSpace(line), boxed
}

// readDiagnostic keeps the summary, the place and the first paragraph of detail.
func readDiagnostic(summary string, lines []string, boxed bool, dir string) engine.Problem {
	var problem engine.Problem
	var detail []string
	quoting := false
	for _, line := range lines {
		if line = strings.TrimSpace(line); boxed {
			line, _ = unbox(line)
		}
		place := diagnosticPlace.FindStringSubmatch(line)
		if place != nil && problem.File == "" && !strings.HasPrefix(place[1], "<") {
			if file := path.Join(dir, place[1]); !strings.Contains("/"+file, "/.terraform/") && !path.IsAbs(place[1]) {
				problem.File = file
				problem.Line, _ = strconv.Atoi(place[2]) // the pattern allows only digits
			}
		}
		if line == "" && len(detail) > 0 && !strings.HasSuffix(detail[len(detail)-1], ":") {
			break
		}
		quoting = line != "" && (quoting || len(detail) == 0 && quotedSource.MatchString(line))
		if line != "" && !quoting {
			detail = append(detail, line)
		}
	}
	problem.Message = summary
	if len(detail) > 0 {
		problem.Message = strings.TrimRight(summary, ".:") + ": " + strings.Join(detail, " ")
	}
	return problem
}
