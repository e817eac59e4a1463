// Package command compares what any tool prints about its targets, as JSON or
// YAML. Nothing says what such a tool reads, so every target is evaluated.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"fleetdiff/diffing"
	"fleetdiff/diffing/dump"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
	"fleetdiff/internal/value"
)

// Open returns an engine for each entry of the settings' commands.
func Open(job *diffing.Job) ([]diffing.Engine, error) {
	var engines []diffing.Engine
	for _, settings := range job.Settings.Commands {
		e := &Engine{job: job, settings: settings, sides: map[diffing.Side]*side{}}
		for _, which := range []diffing.Side{diffing.Base, diffing.Head, diffing.BaseAgain} {
			e.sides[which] = &side{tree: job.Tree(which), settings: settings, grants: job.Grants}
		}
		engines = append(engines, e)
	}
	return engines, nil
}

type Engine struct {
	job      *diffing.Job
	settings config.Command
	sides    map[diffing.Side]*side
}

func (e *Engine) Traits() engine.Info {
	return engine.Info{Name: e.settings.Name, Noun: cmp.Or(e.settings.Noun, "host"), Unit: "key", Rechecks: true}
}

func (e *Engine) Candidates(ctx context.Context) ([]diffing.Candidate, error) {
	var before, after *listing
	var group errgroup.Group
	group.Go(func() (err error) { before, err = e.sides[diffing.Base].list(ctx); return err })
	group.Go(func() (err error) { after, err = e.sides[diffing.Head].list(ctx); return err })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	all := map[string]*value.Value{}
	maps.Copy(all, before.targets)
	maps.Copy(all, after.targets)
	if problem := cmp.Or(after.problem, before.problem); len(all) == 0 && problem != nil {
		return nil, errors.New(problem.Message)
	} else if len(all) == 0 {
		return nil, fmt.Errorf("`%s` lists no targets", e.settings.List[0])
	}
	touched, reason := true, "nothing says which files a command reads"
	if len(git.Changes(e.job.Base, e.job.Head)) == 0 {
		touched, reason = false, "no file changed"
	}
	var candidates []diffing.Candidate
	for _, name := range slices.Sorted(maps.Keys(all)) {
		// A side that cannot be listed has not lost its targets: they are broken there.
		candidates = append(candidates, diffing.Candidate{Name: name, Touched: touched, Reason: reason,
			InBase: before.problem != nil || before.targets[name] != nil, InHead: after.problem != nil || after.targets[name] != nil})
	}
	return candidates, nil
}

func (e *Engine) Evaluate(ctx context.Context, which diffing.Side, target string) (*engine.Snapshot, error) {
	data, problem, err := e.data(ctx, e.sides[which], target)
	if err != nil {
		return nil, err
	}
	if problem != nil {
		return &engine.Snapshot{Problems: []engine.Problem{*problem}}, nil
	}
	if !data.Is(value.Map) {
		data = value.NewMap(map[string]*value.Value{"value": data})
	}
	return &engine.Snapshot{Items: []engine.Item{dump.Keys(data)}}, nil
}

func (e *Engine) data(ctx context.Context, s *side, target string) (*value.Value, *engine.Problem, error) {
	listed, err := s.list(ctx)
	switch {
	case err != nil:
		return nil, nil, err
	case listed.problem != nil:
		return nil, listed.problem, nil
	case listed.targets[target] == nil:
		return nil, nil, fmt.Errorf("`%s` does not list the same targets each time", e.settings.List[0])
	case len(e.settings.Show) == 0:
		return listed.targets[target], nil, nil
	}
	line := slices.Clone(e.settings.Show)
	for i, arg := range line {
		if strings.HasPrefix(arg, config.TargetMark) && strings.HasPrefix(target, "-") {
			return nil, nil, fmt.Errorf("`%s` would take its name for an option", line[0])
		}
		line[i] = strings.ReplaceAll(arg, config.TargetMark, target)
	}
	output, problem, err := s.run(ctx, line)
	if err != nil || problem != nil {
		return nil, problem, err
	}
	data, problem := parse(line[0], output)
	return data, problem, nil
}

func (e *Engine) Close() error {
	var errs []error
	for _, s := range e.sides {
		errs = append(errs, s.close())
	}
	return errors.Join(errs...)
}
