package diffing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/config"
	"fleetdiff/internal/git"
)

// maxTried is how many of an engine's targets Try evaluates.
const maxTried = 3

// A Survey is what one engine finds in a tree.
type Survey struct {
	engine.Info
	Targets []string
}

// Survey lists each engine's targets at the head, and says why other engines cannot. It evaluates none.
func (s *Session) Survey(ctx context.Context) (surveys []Survey, problems []error) {
	problems = slices.Clone(s.failures)
	for _, e := range s.engines {
		candidates, err := e.list(ctx, s.job.Base == s.job.Head)
		if err != nil {
			problems = append(problems, err)
			continue
		}
		survey := Survey{Info: e.info}
		for _, c := range candidates {
			if c.InHead && !c.after.Placeholder {
				survey.Targets = append(survey.Targets, c.Name)
			}
		}
		surveys = append(surveys, survey)
	}
	for i, problem := range problems {
		problems[i] = s.sources.HideInError(problem)
	}
	return surveys, problems
}

// SurveyTree is Survey for a tree that is granted nothing, and whose code must not run.
func SurveyTree(
	ctx context.Context, tree *git.Tree, settings config.Repo, finders ...engine.Finder,
) ([]Survey, []error) {
	settings.Commands = nil // they list targets by running the repository's code
	session, err := Open(ctx, &Job{Base: tree, Head: tree, Settings: settings}, finders...)
	if errors.Is(err, ErrNothingToCompare) {
		return nil, nil
	} else if err != nil {
		return nil, []error{err}
	}
	defer session.Close()
	return session.Survey(ctx)
}

// A Trial is what came of starting an engine's tool and evaluating a few of its targets.
type Trial struct {
	Version string
	// Worked names the targets that rendered, and Failed says of each other one why it did not.
	Worked []string
	Failed []error
}

// Try evaluates a few targets of a survey, spread over its list. The error is that of the tool itself.
func (s *Session) Try(ctx context.Context, survey Survey) (trial Trial, err error) {
	e, err := s.engine(survey.Name)
	if err != nil {
		return trial, err
	}
	if trial.Version, err = e.Check(ctx); err != nil {
		return trial, s.sources.HideInError(err)
	}
	tried := min(maxTried, len(survey.Targets))
	for i := range tried {
		name := survey.Targets[i*len(survey.Targets)/tried]
		if snapshot, err := s.evaluateAlone(ctx, e, name, func(err error) bool { return err != nil }); err != nil {
			first, _, _ := strings.Cut(s.secrets.Redactor(snapshot).Message(err.Error()), "\n")
			trial.Failed = append(trial.Failed, fmt.Errorf("%s: %s", name, first))
		} else {
			trial.Worked = append(trial.Worked, name)
		}
	}
	return trial, nil
}
