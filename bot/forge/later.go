package forge

import (
	"fmt"
	"net/http"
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
