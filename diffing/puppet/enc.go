package puppet

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/trace"
	"fleetdiff/internal/value"
)

// classified is what the ENC says of a host; without an ENC it is empty.
type classified struct {
	text    string
	problem *engine.Problem
}

func (c classified) digest() string {
	if c.problem != nil {
		return trace.Digest("", c.problem.Message)
	}
	return trace.Digest(c.text)
}

func (e *Engine) classify(ctx context.Context, which diffing.Side, h *host) (classified, error) {
	if len(e.settings.ENC) == 0 {
		return classified{}, nil
	}
	return h.classified[which].Get(func() (answer classified, err error) {
		compiler, err := e.compiler(ctx, which)
		if err == nil {
			answer.text, answer.problem, err = compiler.classify(ctx, h.name)
		}
		return answer, err
	})
}

// classify runs the ENC. If that fails, the host does not compile.
func (c *compiler) classify(ctx context.Context, host string) (string, *engine.Problem, error) {
	box := c.box
	box.Dir = filepath.Join(c.code, c.settings.Root)
	// env keeps the sandbox from showing the program a second time, and tells of one that is missing.
	ran, err := box.Run(ctx, "/usr/bin/env", slices.Concat([]string{"--", c.place(c.settings.ENC[0])}, c.settings.ENC[1:], []string{host})...)
	if err != nil {
		return "", nil, err
	}
	if ran.ExitCode != 0 {
		return "", c.problem(fmt.Sprintf("The ENC `%s` exited with status %d: %s", c.settings.ENC[0], ran.ExitCode, lastWords(ran))), nil
	}
	if _, err := value.ParseYAML(ran.Stdout); err != nil {
		return "", c.problem(fmt.Sprintf("The ENC `%s` did not print YAML: %v", c.settings.ENC[0], err)), nil
	}
	return string(c.standardise(ran.Stdout)), nil, nil
}

// needsClassifying spares a change to documents the ENC, whose answer it cannot alter.
func (e *Engine) needsClassifying() bool {
	changes := e.changes()
	return len(e.settings.ENC) > 0 && (len(changes) == 0 || slices.ContainsFunc(changes, func(c change) bool { return c.class > inert }))
}
