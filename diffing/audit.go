package diffing

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"fleetdiff/diffing/compare"
	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/fleet"
	"fleetdiff/diffing/inputs"
	"fleetdiff/diffing/report"
)

// maxAudited is how many of an engine's targets Audit evaluates.
const maxAudited = 3

// An Audit is what came of testing some records.
type Audit struct {
	Matched int
	// Mismatched names the targets that get something else than their records claim.
	Mismatched []string
}

// Audit evaluates a few random targets whose records claim to hold for the base. A mismatch shows that
// an engine missed an input, which other records may lack too, so it drops all of the project's.
func (s *Session) Audit(ctx context.Context) (audit Audit, err error) {
	for _, e := range s.engines {
		if e.info.Cached {
			err = errors.Join(err, s.auditEngine(ctx, e, &audit))
		}
	}
	if len(audit.Mismatched) > 0 {
		inputs.DropRecords(s.job.Cache)
		for _, e := range s.engines {
			e.records = inputs.NewRecords(s.job.Cache, s.recordsName(e.info.Name), s.job.Base, e.base)
		}
	}
	if err != nil {
		return audit, s.sources.HideInError(err)
	}
	return audit, nil
}

func (s *Session) auditEngine(ctx context.Context, e *openEngine, audit *Audit) error {
	targets, err := e.base.Targets(ctx)
	if err != nil {
		return err
	}
	view, err := s.recordedFleet(ctx, e)
	if err != nil {
		return err
	}
	audited := 0
	for _, i := range rand.Perm(len(targets)) {
		name := targets[i].Name
		saved, _ := e.cachedSnapshot(ctx, name, view)
		if saved == nil {
			continue
		}
		matches, err := s.stillGets(ctx, e, name, saved)
		switch {
		case err != nil:
			return fmt.Errorf("evaluating %s: %w", name, err)
		case matches:
			audit.Matched++
		default:
			audit.Mismatched = append(audit.Mismatched, name)
		}
		if audited++; audited == maxAudited {
			break
		}
	}
	return nil
}

// stillGets reports whether a target gets what was saved, but for random, clock and ignored values.
func (s *Session) stillGets(ctx context.Context, e *openEngine, name string, saved *engine.Snapshot) (bool, error) {
	evaluate := func() (*engine.Snapshot, error) {
		return e.base.Evaluate(ctx, engine.Request{Target: name, Fresh: true, Ask: e.views[fleet.Base].Ask})
	}
	fresh, err := evaluate()
	if err != nil || fresh.Failed() {
		return false, err
	}
	// A clock shows as unstable only once it has moved.
	tick := sync.OnceFunc(func() { time.Sleep(time.Second) })
	again := func() (*engine.Snapshot, error) {
		tick()
		return evaluate()
	}
	c := &compare.Comparison{
		Options: &compare.Options{
			Secrets: s.options.Secrets, Ignore: s.options.Ignore, Lines: s.options.Lines, Room: s.options.Room,
		},
		Before: fresh, After: saved, Target: report.Target{Name: name, Engine: e.info.Name},
	}
	err = c.Items(ctx, &compare.Resampler{Base: again, Head: again})
	byChange := func(d *compare.Difference) bool { return d.Attribution.ByChange() }
	return !slices.ContainsFunc(c.Differences, byChange), err
}
