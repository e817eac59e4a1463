package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"fleetdiff/internal/input"
)

// A Result is what a command that ran to its end left.
type Result struct {
	Stdout, Stderr []byte
	ExitCode       int
	// Step is the last one that RunSteps ran. Only the final step's output is kept.
	Step int
}

// Run runs a command to its end. A non-zero exit is a Result; the error is for
// a command that could not start, was killed or passed a limit.
func (b Box) Run(ctx context.Context, program string, args ...string) (Result, error) {
	return b.run(ctx, program, [][]string{args})
}

var oddVariable = regexp.MustCompile(`^\d|\W`)

// RunSteps is Run for each list of arguments in turn, until one fails. The steps
// share a sandbox, since making one costs as much as a quick command does.
func (b Box) RunSteps(ctx context.Context, program string, steps ...[]string) (result Result, err error) {
	if !slices.ContainsFunc(b.Grants.Env, oddVariable.MatchString) {
		return b.run(ctx, program, steps)
	}
	// A shell would drop a variable such as TF_VAR_disk-size.
	for step, args := range steps {
		result, err = b.Run(ctx, program, args...)
		if result.Step = step; err != nil || result.ExitCode != 0 {
			break
		}
	}
	return result, err
}

// stepper returns a shell that runs the steps, and prints an empty line between
// them. Its script holds only positions, so the arguments stay text.
func stepper(steps [][]string) []string {
	if len(steps) == 1 {
		return nil
	}
	commands, position := make([]string, len(steps)), 0
	for i, args := range steps {
		commands[i] = `"$0"`
		for range args {
			position++
			commands[i] += fmt.Sprintf(` "${%d}"`, position)
		}
	}
	return []string{"/bin/sh", "-c", strings.Join(commands, " >/dev/null && echo && ")}
}

// A stepCounter takes the stepper's empty lines out of its output, and gives each step its own time.
type stepCounter struct {
	out        io.Writer
	step, last int
	next       func()
}

func (s *stepCounter) Write(p []byte) (int, error) {
	marks := min(len(p), s.last-s.step)
	if s.step += marks; marks > 0 {
		s.next()
	}
	n, err := s.out.Write(p[marks:])
	return marks + n, err
}

func (b Box) run(ctx context.Context, program string, steps [][]string) (Result, error) {
	timeout, name := b.TimeLimit(), filepath.Base(program)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("%s did not finish within %s", name, timeout)) })
	defer timer.Stop()

	cmd, err := b.command(ctx, stepper(steps), program, slices.Concat(steps...))
	if err != nil {
		return Result{}, err
	}
	full := func() { cancel(fmt.Errorf("%s printed more than the limit of %d MiB", name, MaxOutput>>20)) }
	stdout := &input.Buffer{Limit: MaxOutput, Full: full}
	stderr := &input.Buffer{Limit: maxMessages}
	counter := &stepCounter{out: stdout, last: len(steps) - 1, next: func() { timer.Reset(timeout) }}
	cmd.Stdout, cmd.Stderr = counter, stderr
	if err = cmd.Start(); err == nil {
		err = Wait(cmd)
	}
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	if cmd.ProcessState == nil || !cmd.ProcessState.Exited() {
		return Result{}, fmt.Errorf("running %s: %w", name, err)
	}
	result := Result{stdout.Bytes(), stderr.Bytes(), cmd.ProcessState.ExitCode(), counter.step}
	if result.ExitCode != 0 &&
		(bytes.HasPrefix(result.Stderr, []byte("bwrap: ")) || bytes.HasPrefix(result.Stderr, []byte("prlimit: "))) {
		return Result{}, fmt.Errorf("starting %s in the sandbox: %s", name, bytes.TrimSpace(result.Stderr))
	}
	return result, nil
}
