package puppet

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/sandbox"
	"fleetdiff/internal/value"
)

// classified is what the ENC says of a host.
type classified struct {
	answer string
	err    error
}

// An encQuestion asks a tree's ENC about a host, or the operator's if it has no tree.
type encQuestion struct {
	tree *git.Tree
	host string
}

func (e *evaluator) encInputs(host string) []engine.Input {
	switch {
	case len(e.setup.Grants.Puppet.ENC) > 0:
		return []engine.Input{{Kind: encInput, Key: host}}
	case len(e.settings.ENC) > 0:
		return []engine.Input{{Kind: encFilesInput, Maybe: true}, {Kind: encInput, Key: host}}
	}
	return nil
}

// classify returns the ENC's answer, or nothing if there is no ENC. It is asked anew in every run.
// One that fails says nothing about the code, since what it asks may only be down.
func (e *evaluator) classify(ctx context.Context, host string) (string, error) {
	question, ask := encQuestion{e.tree, host}, e.askOwnENC
	if len(e.setup.Grants.Puppet.ENC) > 0 {
		question.tree, ask = nil, e.askOperatorsENC
	} else if len(e.settings.ENC) == 0 {
		return "", nil
	}
	result := e.answers.Get(question, func() (result classified) {
		result.answer, result.err = ask(ctx, host)
		return result
	})
	return result.answer, result.err
}

// errOwnENC starts the error of a repository's ENC that ran, and refused the host.
var errOwnENC = errors.New("the ENC")

func (e *evaluator) askOwnENC(ctx context.Context, host string) (string, error) {
	c, err := e.compiler(ctx)
	if err != nil {
		return "", err
	}
	box, enc := c.box, c.settings.ENC
	box.Dir = filepath.Join(c.code, c.settings.Root)
	// env keeps the sandbox from showing the program a second time, and tells of one that is missing.
	ran, err := box.Run(ctx, "/usr/bin/env", slices.Concat([]string{"--", c.place(enc[0])}, enc[1:], []string{host})...)
	if err != nil {
		return "", err
	}
	if ran.ExitCode != 0 {
		return "", fmt.Errorf("%w `%s` exited with status %d: %s",
			errOwnENC, enc[0], ran.ExitCode, c.problem(lastWords(ran)).Message)
	}
	return encAnswer(enc[0], c.standardise(ran.Stdout))
}

var certname = regexp.MustCompile(`^\w[\w.-]*$`)

// askOperatorsENC runs a program that no change can edit. All that a change chooses is the name of a new host.
func (e *Engine) askOperatorsENC(ctx context.Context, host string) (string, error) {
	enc := e.setup.Grants.Puppet.ENC
	if !certname.MatchString(host) {
		return "", errors.New("its name is no certname, so the ENC was not asked about it")
	}
	box := sandbox.Box{Grants: config.Grants{NoSandbox: true}, Dir: "/", Timeout: e.settings.Timeout}
	ran, err := box.Run(ctx, enc[0], slices.Concat(enc[1:], []string{host})...)
	if err != nil {
		return "", err
	}
	if ran.ExitCode != 0 { // what it printed may hold its credentials, which fleetdiff does not know
		return "", fmt.Errorf("the operator's ENC `%s` exited with status %d; run it by hand to see why",
			enc[0], ran.ExitCode)
	}
	return encAnswer(enc[0], ran.Stdout)
}

func encAnswer(program string, printed []byte) (string, error) {
	if _, err := value.ParseYAML(printed); err != nil {
		return "", fmt.Errorf("the ENC `%s` did not print YAML: %w", program, err)
	}
	return string(printed), nil
}

// environmentOf returns the environment that an ENC's answer names, if any.
func environmentOf(answer string) string {
	fields, _ := value.FromYAML([]byte(answer))
	for _, key := range []string{"environment", ":environment"} {
		if name := fields.Get(key); name.Is(value.String) {
			return strings.TrimPrefix(name.Text, ":")
		}
	}
	return ""
}
