package diffing

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"go.yaml.in/yaml/v3"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/fleet"
	"fleetdiff/diffing/inputs"
	"fleetdiff/internal/parallel"
)

const (
	untouched = "the change edits nothing that it reads"
	noRecord  = "no record of what it reads was cached"
)

// candidates lists an engine's targets, and says for each whether the change touches it.
func (s *Session) candidates(ctx context.Context, e *openEngine) ([]*candidate, error) {
	all, err := e.list(ctx, s.job.Base == s.job.Head)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(all, func(c *candidate) bool { return c.either().AppendBounds != nil }) {
		return all, s.decideEach(ctx, e, all)
	}
	settings, err := yaml.Marshal(s.job.Settings)
	if err != nil {
		return nil, err
	}
	incomplete, known := e.records.Incomplete(string(settings))
	if known && !s.job.Selectors.NeedsContent() {
		return all, s.decideByBounds(ctx, e, all, incomplete)
	}
	if err := s.decideEach(ctx, e, all); err != nil {
		return nil, err
	}
	incomplete = nil
	for _, c := range all {
		if c.mayFail {
			incomplete = append(incomplete, c.Name)
		}
	}
	e.records.KeepIncomplete(string(settings), incomplete)
	return all, nil
}

// decideByBounds reads no source of a target whose bounds the change stays out of, unless others can ask
// about a touched one.
func (s *Session) decideByBounds(ctx context.Context, e *openEngine, all []*candidate, incomplete []string) error {
	var suspects, others []*candidate
	var bounds []engine.Input
	for _, c := range all {
		_, broken := slices.BinarySearch(incomplete, c.Name)
		if broken || c.InBase != c.InHead || c.either().AppendBounds == nil {
			suspects = append(suspects, c)
			continue
		}
		bounds = c.either().AppendBounds(bounds[:0], c.Name)
		if difference, err := e.comparer.Compare(ctx, bounds...); err != nil || difference.Touched() {
			suspects = append(suspects, c)
		} else {
			c.Decided, c.Reason, others = true, untouched, append(others, c)
		}
	}
	if err := s.decideEach(ctx, e, suspects); err != nil || len(others) == 0 {
		return err
	}
	var exports atomic.Bool
	parallel.Each(s.job.Workers(), suspects, func(c *candidate) {
		for _, target := range []*engine.Target{c.before, c.after} {
			if c.Touched && target != nil && target.Source != nil {
				source, err := target.Source(c.Name)
				exports.CompareAndSwap(false, source.Exports || err != nil)
			}
		}
	})
	if !exports.Load() {
		return ctx.Err()
	}
	return s.decideEach(ctx, e, others)
}

func (s *Session) decideEach(ctx context.Context, e *openEngine, candidates []*candidate) error {
	parallel.Each(s.job.Workers(), candidates, func(c *candidate) {
		// Evaluating will meet the same error, and report it for this target.
		if ctx.Err() == nil && s.decide(ctx, e, c) != nil {
			c.Decided, c.Touched, c.Reason = false, true, "what it reads could not be told"
		}
	})
	return ctx.Err()
}

// decide takes a target's inputs from its source, or else from a record.
func (s *Session) decide(ctx context.Context, e *openEngine, c *candidate) error {
	c.Touched, c.Reason = true, noRecord
	var err error
	if c.either().Source != nil {
		err = s.decideBySource(ctx, e, c)
	} else {
		err = s.decideByRecord(ctx, e, c)
	}
	switch {
	case c.unevaluable():
		c.Decided, c.Touched, c.Reason = true, false, "the change edits nothing that it may read"
	case !c.InBase:
		c.Decided, c.Touched, c.Reason = true, true, "the change adds it"
	case !c.InHead:
		c.Decided, c.Touched, c.Reason = true, true, "the change removes it"
	}
	return err
}

func (s *Session) decideBySource(ctx context.Context, e *openEngine, c *candidate) error {
	source, err := c.either().Source(c.Name)
	if err != nil {
		return err
	}
	c.mayFail = source.Incomplete && c.InBase
	if e.info.Plans {
		c.visit, c.Asks = &fleet.Visit{}, len(source.Questions) > 0
		for _, question := range source.Questions {
			c.visit.Asked = append(c.visit.Asked, fleet.Asked{Question: question})
		}
	}
	known := &engine.Snapshot{Inputs: source.Inputs, Gaps: source.Gaps, Contents: source.Contents}
	if err := s.decideBy(ctx, e, c, known); err != nil {
		return err
	}
	// A selector may name what only the change gives the target, and the change may put it out of reach.
	headMatters := c.unevaluable() || c.Touched && s.job.Selectors.NeedsContent()
	if c.InBase && c.InHead && c.after.Source != nil && headMatters {
		source, err = c.after.Source(c.Name)
		c.Requested, c.gaps = c.Requested || s.selects(source.Contents), slices.Concat(c.gaps, source.Gaps)
	}
	return err
}

func (s *Session) decideByRecord(ctx context.Context, e *openEngine, c *candidate) error {
	if e.info.Cached && c.InBase {
		if record := e.records.Find(ctx, c.Name, nil); record != nil {
			c.visit, c.Asks = &fleet.Visit{Asked: record.Asked, Key: record.SnapshotKey}, len(record.Asked) > 0
			s.secrets.AddCached(record.Secrets.All())
			c.Cost, c.Kind = float64(record.Size), cmp.Or(record.Kind, c.Kind)
			return s.decideBy(ctx, e, c, &engine.Snapshot{
				Inputs: record.Inputs, Gaps: record.Gaps, Notes: record.Notes, Contents: record.Contents,
			})
		}
	}
	if !s.job.Only || !s.job.Selectors.NeedsContent() {
		return nil
	}
	// Only an evaluation tells whether the selectors pick it.
	c.Requested = true
	if !c.InBase {
		snapshot, err := e.head.Evaluate(ctx, engine.Request{Target: c.Name, Ask: e.views[fleet.Head].Ask})
		s.secrets.AddOthers(snapshot)
		c.Requested = err != nil || snapshot.Failed() || s.selects(snapshot.Contents)
		return nil
	}
	snapshot, visit, err := e.evaluateBase(ctx, c.Name, e.views[fleet.Base])
	if err != nil || snapshot.Failed() {
		return err
	}
	c.visit, c.Asks = &visit, len(visit.Asked) > 0
	s.secrets.AddOthers(snapshot)
	return s.decideBy(ctx, e, c, snapshot)
}

// decideBy needs only what a snapshot says beside its items.
func (s *Session) decideBy(ctx context.Context, e *openEngine, c *candidate, known *engine.Snapshot) error {
	touch, err := s.touch(ctx, e, known, c.mayFail)
	if err != nil {
		return err
	}
	c.Decided, c.Touched, c.Reason = true, touch.reason != "", cmp.Or(touch.reason, untouched)
	c.Requested, c.read, c.notes, c.gaps = s.selects(known.Contents), touch.Read, known.Notes, known.Gaps
	c.gaps = append(slices.Clip(c.gaps), submoduleGaps(s.missingFor(ctx, e, known.Inputs))...)
	return nil
}

func (s *Session) selects(contents engine.Contents) bool {
	return s.job.Selectors.MatchContent(contents.Classes, contents.Types)
}

// A touch is how a change reaches a target.
type touch struct {
	inputs.Difference
	// reason completes "selected because …", and is empty if the change cannot reach the target.
	reason string
}

// touch compares the inputs of a snapshot between the trees. If it stopped early, those
// are not all that the target would read, so any of its engine's files counts.
func (s *Session) touch(
	ctx context.Context, e *openEngine, snapshot *engine.Snapshot, stoppedEarly bool,
) (t touch, err error) {
	t.Difference, err = e.comparer.Compare(ctx, snapshot.Inputs...)
	switch {
	case err != nil:
		return t, err
	case t.Touched():
		t.reason = e.comparer.Reason(t.Difference)
	case snapshot.Untraced != "" && s.job.Base != s.job.Head:
		t.reason = snapshot.Untraced
	case stoppedEarly && len(s.changedFiles(ctx, e, engine.Input{Kind: engine.Everything})) > 0:
		t.reason = "it fails before it has read all that it needs, so nothing proves it untouched"
	}
	return t, nil
}

// changedFiles returns those that an input is made of, but for the inert ones. In doubt, it is all of them.
func (s *Session) changedFiles(ctx context.Context, e *openEngine, in engine.Input) []string {
	return e.gapFiles.Get(in, func() (files []string) {
		difference, err := e.comparer.Compare(ctx, in)
		if err != nil {
			difference, _ = e.comparer.Compare(ctx, engine.Input{Kind: engine.Folder, Path: "."}) // which cannot fail
		}
		for _, part := range difference.Parts() {
			if part.File != "" && !s.isInert(part.File) && !isSettings(part.File) {
				files = append(files, part.File)
			}
		}
		return slices.Compact(files)
	})
}
