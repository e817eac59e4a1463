package diffing

import (
	"context"
	"errors"

	"fleetdiff/diffing/engine"
)

// maxPlans is how often a root is planned on each side while its state keeps moving.
const maxPlans = 3

// evaluateOnOneState plans again if somebody applied between the two plans, since no lock is held.
// If the second attempt finds the same two versions, the sides really do read different states.
func (ev *evaluation) evaluateOnOneState(ctx context.Context) error {
	var last [2]engine.StateVersion
	for range maxPlans {
		err := ev.evaluateSides(ctx)
		if err != nil || ev.Before == nil || ev.After == nil || ev.Before.Failed() || ev.After.Failed() {
			return err
		}
		seen := [2]engine.StateVersion{ev.Before.Plan.State, ev.After.Plan.State}
		if seen[0] == seen[1] || seen == last {
			return nil
		}
		last = seen
	}
	return errors.New("its state kept changing between the two plans, so an apply is probably running; " +
		"run again once that is done")
}
