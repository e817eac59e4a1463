package command

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/input"
	"fleetdiff/internal/sandbox"
	"fleetdiff/internal/scratch"
)

// mountPoint is the same on both sides, so that a printed path is no difference.
const mountPoint = "/repo"

// A side is one tree, checked out when it is first listed.
type side struct {
	tree     *git.Tree
	settings config.Command
	grants   config.Grants

	once    sync.Once
	dir     string
	listing *listing
	err     error
}

func (s *side) list(ctx context.Context) (*listing, error) {
	s.once.Do(func() { s.listing, s.err = s.checkOutAndList(ctx) })
	return s.listing, s.err
}

func (s *side) checkOutAndList(ctx context.Context) (_ *listing, err error) {
	if s.dir, err = scratch.Make("command"); err != nil {
		return nil, err
	}
	if err := s.tree.Checkout(s.dir); err != nil {
		return nil, err
	}
	output, problem, err := s.run(ctx, s.settings.List)
	if err != nil || problem != nil {
		return &listing{problem: problem}, err
	}
	return readListing(s.settings, output), nil
}

// run returns what a command printed, or why the tree made it fail.
func (s *side) run(ctx context.Context, line []string) ([]byte, *engine.Problem, error) {
	box := sandbox.Box{Grants: s.grants, Timeout: s.settings.Timeout, Dir: filepath.Join(s.dir, s.settings.Dir),
		Mounts: []sandbox.Mount{{Source: s.dir, Target: mountPoint}}}
	for name, text := range s.settings.Env {
		box.Env = append(box.Env, name+"="+text)
	}
	if len(s.tree.Under(path.Clean(s.settings.Dir))) == 0 {
		return nil, &engine.Problem{Message: fmt.Sprintf("the folder `%s` does not exist", s.settings.Dir)}, nil
	}
	program := line[0]
	if strings.Contains(program, "/") && !path.IsAbs(program) {
		script := path.Join(s.settings.Dir, program)
		if file, found := s.tree.Lookup(script); !found || file.Mode != git.Executable {
			return nil, &engine.Problem{Message: fmt.Sprintf("`%s` does not exist, or is not executable", script)}, nil
		}
		program = box.Path(filepath.Join(s.dir, script))
	}
	result, err := box.Run(ctx, program, line[1:]...)
	if err != nil {
		return nil, nil, err
	}
	if result.ExitCode != 0 {
		return nil, s.failure(line[0], result), nil
	}
	output, err := input.Text(result.Stdout)
	return []byte(strings.ReplaceAll(string(output), s.dir, mountPoint)), nil, err
}

var (
	errorLine = regexp.MustCompile(`(?i)^\W*(error|fatal)\b`)
	place     = regexp.MustCompile(mountPoint + `/([^\s'":,]+)['"]?(?::|[:,] line )(\d+)`)
)

// failure keeps one line of the tool's messages, since the others often quote the file, secrets and all.
func (s *side) failure(program string, result sandbox.Result) *engine.Problem {
	messages := strings.ReplaceAll(strings.ToValidUTF8(strings.TrimSpace(string(result.Stderr)), "?"), s.dir, mountPoint)
	lines := strings.Split(messages, "\n")
	chosen := len(lines) - 1
	if first := slices.IndexFunc(lines, errorLine.MatchString); first >= 0 {
		chosen = first
	}
	problem := &engine.Problem{Message: fmt.Sprintf("`%s` exited with status %d: %s", program, result.ExitCode,
		cmp.Or(strings.TrimSpace(lines[chosen]), "no message"))}
	if match := place.FindStringSubmatch(messages); match != nil && s.tree.Has(match[1]) {
		problem.File = match[1]
		problem.Line, _ = strconv.Atoi(match[2])
	}
	return problem
}

func (s *side) close() error { return scratch.Remove(s.dir) }
