package diffing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"fleetdiff/diffing/compare"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/fleet"
	"fleetdiff/diffing/inputs"
	"fleetdiff/diffing/learn"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/cache"
	"fleetdiff/internal/git"
	"fleetdiff/internal/memo"
	"fleetdiff/internal/secrets"
)

// Run does a whole job: it selects the targets, evaluates them and reports.
func Run(ctx context.Context, job *Job, finders ...engine.Finder) (*report.Report, error) {
	return RunFleets(ctx, []*Job{job}, finders...)
}

// A Session is a job with its engines open. It lets the steps of Run be shared
// among machines: one Select, then rounds of an Evaluate for each share of the work and one Next, and one Join.
// They must not overlap in one session.
type Session struct {
	// ctx is the one that the session was opened with. It ends the making of the report too.
	ctx     context.Context
	job     *Job
	change  *inputs.Change
	options *compare.Options
	secrets *learn.Secrets
	sources *learn.Sources
	engines []*openEngine
	// failures say why other engines could not start.
	failures []error
	missing  []missingSubmodule
	closed   sync.Once
}

// An openEngine is an engine at both trees of a job.
type openEngine struct {
	engine.Engine
	info       engine.Info
	base, head *learn.Evaluator
	comparer   *inputs.Comparer
	records    *inputs.Records
	secrets    *learn.Secrets
	// gapFiles holds the changed files that lead into each gap.
	gapFiles memo.Map[engine.Input, []string]
	// ownsMissing holds whether a missing submodule is among the engine's files.
	ownsMissing memo.Map[string, bool]
	// neighbours holds a few hosts at the head, for added ones to be compared with.
	neighbours memo.Map[neighbourKey, neighbour]
	// views are the fleet as the latest round has it.
	views       fleet.Views
	stopSparing func()
	// settled is the fleet of a job with one tree, for evaluating targets outside a run.
	settled memo.Once[*fleet.View]
}

// ErrNothingToCompare is returned for a repository in which no engine finds work.
var ErrNothingToCompare = errors.New("found no reclass inventory, Puppet environment, Salt tree or Terraform root; " +
	"say where they are in .fleetdiff.yml (`fleetdiff init` writes one)")

// Open finds the engines for a job, and evaluates nothing. It fails only if no engine can
// start: one that cannot blocks the change, and the others still report.
func Open(ctx context.Context, job *Job, finders ...engine.Finder) (*Session, error) {
	own := *job
	if own.Started.IsZero() {
		own.Started = time.Now()
	}
	var trees []*git.Tree
	if own.Base == nil {
		own.Base, own.Head = &git.Tree{}, &git.Tree{}
	} else {
		trees = []*git.Tree{own.Base, own.Head}
	}
	s := &Session{ctx: ctx, job: &own, change: inputs.NewChange(own.Base, own.Head)}
	s.options = &compare.Options{
		Secrets: secrets.NewRules(own.Settings.Secrets), Lines: compare.NewEditedLines(s.change),
		Ignore: own.Settings.Ignore, Protected: own.Settings.Gate.ProtectedResources, KeepItems: own.KeepItems,
		Room: cmp.Or(own.Room, compare.DefaultRoom()),
	}
	s.missing = s.findMissing()
	s.secrets = learn.NewSecrets(ctx, s.options.Secrets, own.Grants.Environment())
	s.sources = learn.NewSources(s.secrets, s.change)
	if own.Unopened != nil {
		return s, nil
	}
	setup := &engine.Setup{Settings: own.Settings, Grants: own.Grants, Workers: own.Workers(),
		Downloads: cache.Compressed{Store: own.Cache}}
	for _, find := range finders {
		found, err := find(setup, trees...)
		if err != nil {
			s.failures = append(s.failures, err)
		}
		for _, one := range found {
			if err := s.open(ctx, one); err != nil {
				s.failures = append(s.failures, fmt.Errorf("%s: %w", one.Info().Name, err))
			}
		}
	}
	switch {
	case len(s.engines) > 0:
		return s, nil
	case len(s.failures) > 0:
		return nil, s.sources.HideInError(s.blameMissing(errors.Join(s.failures...)))
	}
	return nil, s.sources.HideInError(s.blameMissing(ErrNothingToCompare))
}

func (s *Session) open(ctx context.Context, found engine.Engine) error {
	e := &openEngine{Engine: found, info: found.Info(), secrets: s.secrets}
	e.neighbours.Limit = 2 * maxNeighbours
	for _, tree := range slices.Compact([]*git.Tree{s.job.Base, s.job.Head}) {
		evaluator, err := found.Open(ctx, tree, s.job.Base)
		if err != nil {
			e.close()
			return err
		}
		e.head = s.sources.Wrap(evaluator, tree)
		e.base = cmp.Or(e.base, e.head)
	}
	e.views = fleet.Views{fleet.NewView(e.base), fleet.NewView(e.head)}
	e.comparer = inputs.NewComparer(s.change, e.base, e.head)
	e.records = inputs.NewRecords(s.job.Cache, s.recordsName(e.info.Name), s.job.Base, e.base)
	s.engines = append(s.engines, e)
	return nil
}

// Close ends the engines' processes and removes their files. It may be called more than once.
func (s *Session) Close() {
	s.closed.Do(func() {
		for _, e := range s.engines {
			e.close()
		}
	})
}

// close drops errors, since the report does not depend on them.
func (e *openEngine) close() {
	for _, evaluator := range []*learn.Evaluator{e.base, e.head} {
		if evaluator != nil {
			_ = evaluator.Close()
		}
	}
	_ = e.Close()
	if e.stopSparing != nil {
		e.stopSparing()
	}
}

func (s *Session) engine(name string) (*openEngine, error) {
	for _, e := range s.engines {
		if e.info.Name == name {
			return e, nil
		}
	}
	return nil, fmt.Errorf("this job has no %s engine; do all workers have the same version and grants?", name)
}
