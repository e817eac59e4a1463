package bot

import (
	"context"
	"errors"
	"maps"

	"fleetdiff/diffing"
	"fleetdiff/internal/git"
)

// fleetAttempts is how often a run is tried whole before it goes on without a fleet that the forge fails to give.
const fleetAttempts = 3

// giveUp leaves one of a library's fleets unchecked, so that the others still report.
// It returns an error if the whole step should fail instead.
func (w *workspace) giveUp(ctx context.Context, index int, cause error) error {
	_, refused := errors.AsType[refusal](cause)
	_, conflict := errors.AsType[*git.ConflictError](cause)
	if len(w.jobs) < 2 || ctx.Err() != nil || !refused && w.attempt < fleetAttempts {
		return cause
	}
	if !conflict {
		if fault := w.ownFault(ctx); fault != nil {
			return fault
		}
	}
	if !refused {
		w.run.Retry, cause = true, willRetry(cause)
	}
	fleet := w.run.Fleets[index].Fleet
	unopened := map[string]string{fleet: cause.Error()}
	maps.Copy(unopened, w.run.Unopened)
	w.run.Unopened, w.jobs[index] = unopened, diffing.Unopened(fleet, w.run.Change, cause)
	w.run.AuthorMayAccept = false
	return nil
}
