package bot

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/rs/zerolog"
)

// cancelGrace is how long work gets to return after its context has ended.
const cancelGrace = 2 * time.Second

var errAbandoned = errors.New("the work did not stop when it was cancelled")

// abandonOnCancel calls work, but does not wait for it long after ctx has ended. Go cannot end a goroutine,
// so after errAbandoned work may still be running: it can store nothing, and what it uses must be left to it.
func abandonOnCancel(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				zerolog.Ctx(ctx).Error().Bytes("stack", debug.Stack()).Msg("a job panicked")
				done <- fmt.Errorf("a fault in fleetdiff: %v", cause)
			}
		}()
		done <- work()
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(cancelGrace):
		zerolog.Ctx(ctx).Warn().Msg("left behind work that ignores cancellation")
		return errAbandoned
	}
}
