package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// Later is an error that asks for the same call again after a wait. With a nil
// Cause nothing is wrong: the forge has only not settled yet.
type Later struct {
	Wait  time.Duration
	Cause error
}

func (l *Later) Error() string {
	if l.Cause == nil {
		return fmt.Sprintf("waiting %s for the forge to settle", l.Wait)
	}
	return fmt.Sprintf("%v; trying again in %s", l.Cause, l.Wait)
}

func (l *Later) Unwrap() error { return l.Cause }

// RetryAfter returns how long a forge that limits the rate wants to be left alone.
func RetryAfter(response *http.Response) time.Duration {
	wait := time.Minute // older servers do not say, and their limits are by the minute
	header := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(header, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(header); err == nil {
		wait = time.Until(date)
	}
	return min(max(wait, 100*time.Millisecond), time.Hour)
}

type refused struct{ error }

func (r refused) Unwrap() error { return r.error }

// Refused marks an error that the same call would get again, until somebody changes a setting.
func Refused(err error) error { return refused{err} }

// RefusesForGood reports whether an HTTP status calls for Refused. A 404 or a 409 may pass.
func RefusesForGood(status int) bool {
	return slices.Contains([]int{
		http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusMethodNotAllowed,
		http.StatusUnprocessableEntity,
	}, status)
}

// OnlyRefused reports whether every error that err joins was marked by Refused.
func OnlyRefused(err error) bool {
	return allJoined(err, func(one error) bool {
		_, is := errors.AsType[refused](one)
		return is
	})
}

// OnlyWaiting reports whether every error that err joins is a Later without a cause.
func OnlyWaiting(err error) bool {
	return allJoined(err, func(one error) bool {
		later, is := errors.AsType[*Later](one)
		return is && later.Cause == nil
	})
}

func allJoined(err error, holds func(error) bool) bool {
	joined, is := err.(interface{ Unwrap() []error })
	if !is {
		return holds(err)
	}
	return !slices.ContainsFunc(joined.Unwrap(), func(one error) bool { return !allJoined(one, holds) })
}

type lowPriorityKey struct{}

// WithLowPriority marks calls that nobody is waiting for. A forge puts them off when its rate limit is nearly used up.
func WithLowPriority(ctx context.Context) context.Context {
	return context.WithValue(ctx, lowPriorityKey{}, true)
}

// LowPriority reports whether ctx comes from WithLowPriority.
func LowPriority(ctx context.Context) bool { return ctx.Value(lowPriorityKey{}) != nil }
