package command

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/git"
	"fleetdiff/internal/input"
	"fleetdiff/internal/sandbox"
)

// mountPoint is the same on both sides, so that a printed path is no difference.
const mountPoint = "/repo"

// run returns what a command printed, or why the tree made it fail.
func (e *evaluator) run(ctx context.Context, line []string) ([]byte, *engine.Problem, error) {
	box := sandbox.Box{Grants: e.grants, Timeout: e.settings.Timeout, Dir: filepath.Join(e.dir, e.settings.Dir),
		Mounts: []sandbox.Mount{{Source: e.dir, Target: mountPoint}}}
	for name, text := range e.settings.Env {
		box.Env = append(box.Env, name+"="+text)
	}
	if len(e.tree.Under(path.Clean(e.settings.Dir))) == 0 {
		return nil, &engine.Problem{Message: fmt.Sprintf("the folder `%s` does not exist", e.settings.Dir)}, nil
	}
	program := line[0]
	if strings.Contains(program, "/") && !path.IsAbs(program) {
		script := path.Join(e.settings.Dir, program)
		if file, found := e.tree.Lookup(script); !found || file.Mode != git.Executable {
			return nil, &engine.Problem{Message: fmt.Sprintf("`%s` does not exist, or is not executable", script)}, nil
		}
		program = box.Path(filepath.Join(e.dir, script))
	}
	result, err := box.Run(ctx, program, line[1:]...)
	if err != nil {
		return nil, nil, err
	}
	if result.ExitCode != 0 {
		return nil, e.failure(line[0], result), nil
	}
	output, err := input.Text(result.Stdout)
	if bytes.Contains(output, []byte(e.dir)) { // replacing copies it all
		output = bytes.ReplaceAll(output, []byte(e.dir), []byte(mountPoint))
	}
	return output, nil, err
}

var (
	errorLine = regexp.MustCompile(`(?i)^\W*(error|fatal)\b`)
	place     = regexp.MustCompile(mountPoint + `/([^\s'":,]+)['"]?(?::|[:,] line )(\d+)`)
)

// failure keeps one line of the tool's messages, since the others often quote the file, secrets and all.
func (e *evaluator) failure(program string, result sandbox.Result) *engine.Problem {
	messages := strings.ToValidUTF8(strings.TrimSpace(string(result.Stderr)), "?")
	messages = strings.ReplaceAll(messages, e.dir, mountPoint)
	lines := strings.Split(messages, "\n")
	chosen := len(lines) - 1
	if first := slices.IndexFunc(lines, errorLine.MatchString); first >= 0 {
		chosen = first
	}
	problem := &engine.Problem{Message: fmt.Sprintf("`%s` exited with status %d: %s", program, result.ExitCode,
		cmp.Or(strings.TrimSpace(lines[chosen]), "no message"))}
	if match := place.FindStringSubmatch(messages); match != nil && e.tree.Has(match[1]) {
		problem.File = match[1]
		problem.Line, _ = strconv.Atoi(match[2])
	}
	return problem
}
