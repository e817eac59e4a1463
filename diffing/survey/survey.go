// Package survey lists the targets that engines find in a repository.
package survey

import (
	"context"
	"errors"

	"fleetdiff/diffing"
	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
)

// An Engine is the hosts or roots that one engine finds.
type Engine struct {
	engine.Info
	Targets []string
}

// Take lists the targets of a job whose two trees are the same. It evaluates none.
func Take(ctx context.Context, job *diffing.Job, openers ...engine.Finder) ([]Engine, error) {
	session, err := diffing.Open(job, openers...)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	plan, err := session.Select(ctx)
	if err != nil {
		return nil, err
	}
	report := session.Join(plan)
	var engines []Engine
	for _, target := range report.Targets { // which come by engine
		if len(engines) == 0 || engines[len(engines)-1].Name != target.Engine {
			engines = append(engines, Engine{Info: report.Engine(target.Engine)})
		}
		last := &engines[len(engines)-1]
		last.Targets = append(last.Targets, target.Name)
	}
	return engines, nil
}

// Glance is Take for a tree that is granted nothing, and whose code must not run. One engine's problem does not stop the others.
func Glance(ctx context.Context, tree *git.Tree, settings config.Repo, openers ...engine.Finder) (engines []Engine, problems []error) {
	settings.Commands = nil // they list targets by running the repository's code
	for _, open := range openers {
		found, err := Take(ctx, &diffing.Job{Base: tree, Head: tree, Settings: settings}, open)
		if engines = append(engines, found...); err != nil && !errors.Is(err, diffing.ErrNothingToCompare) {
			problems = append(problems, err)
		}
	}
	return engines, problems
}
