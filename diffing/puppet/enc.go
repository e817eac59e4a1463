package puppet

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"fleetdiff/internal/value"
)

// classified is what the ENC says of a host.
type classified struct {
	answer string
	err    error
}

// classify returns the ENC's answer, or nothing if there is no ENC. It is asked anew in every run.
func (e *evaluator) classify(ctx context.Context, host string) (string, error) {
	if len(e.settings.ENC) == 0 {
		return "", nil
	}
	result := e.classified.Get(host, func() (result classified) {
		compiler, err := e.compiler(ctx)
		if result.err = err; err == nil {
			result.answer, result.err = compiler.classify(ctx, host)
		}
		return result
	})
	return result.answer, result.err
}

// classify runs the ENC. One that fails says nothing about the code, since what it asks may only be down.
func (c *compiler) classify(ctx context.Context, host string) (string, error) {
	box, enc := c.box, c.settings.ENC
	box.Dir = filepath.Join(c.code, c.settings.Root)
	// env keeps the sandbox from showing the program a second time, and tells of one that is missing.
	ran, err := box.Run(ctx, "/usr/bin/env", slices.Concat([]string{"--", c.place(enc[0])}, enc[1:], []string{host})...)
	if err != nil {
		return "", err
	}
	if ran.ExitCode != 0 {
		return "", fmt.Errorf("the ENC `%s` exited with status %d: %s", enc[0], ran.ExitCode, c.problem(lastWords(ran)).Message)
	}
	if _, err := value.ParseYAML(ran.Stdout); err != nil {
		return "", fmt.Errorf("the ENC `%s` did not print YAML: %w", enc[0], err)
	}
	return string(c.standardise(ran.Stdout)), nil
}
