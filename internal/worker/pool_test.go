package worker

import (
	"bufio"
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"fleetdiff/internal/sandbox"
	"fleetdiff/internal/testkit/testenv"
)

// counter answers each line with how many it has seen.
const counter = `n=0
while read -r line; do
	n=$((n+1))
	case $line in
	'"die"') echo "out of cheese" >&2; exit 3 ;;
	'"hang"') sleep 600 ;;
	esac
	echo "$n $line"
done`

func newPool(t *testing.T, size int, timeout time.Duration) *Pool {
	t.Helper()
	testenv.Sandbox(t)
	pool := &Pool{Name: "counter", Box: sandbox.Box{Timeout: timeout}, Program: "/bin/sh",
		Args: []string{"-c", counter}, Size: size}
	t.Cleanup(pool.Close)
	return pool
}

func wantAnswer(t *testing.T, pool *Pool, request, want string) {
	t.Helper()
	if got, err := pool.Call(t.Context(), request); err != nil || string(got) != want {
		t.Fatalf("Call(%q) = %q, %v; want %q", request, got, err, want)
	}
}

func TestCallsInTurnShareOneWorker(t *testing.T) {
	pool := newPool(t, 4, 0)
	wantAnswer(t, pool, "a", `1 "a"`)
	wantAnswer(t, pool, "b", `2 "b"`)
}

func TestSizeBoundsTheWorkers(t *testing.T) {
	pool := newPool(t, 1, 0)
	var calls sync.WaitGroup
	for range 9 {
		calls.Go(func() {
			if _, err := pool.Call(t.Context(), "a"); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
	wantAnswer(t, pool, "last", `10 "last"`)
}

func TestDeadWorkerIsExplainedAndReplaced(t *testing.T) {
	pool := newPool(t, 1, 0)
	_, err := pool.Call(t.Context(), "die")
	if want := "counter stopped without an answer (exit status 3): out of cheese"; err == nil || err.Error() != want {
		t.Fatalf("got %v, want %s", err, want)
	}
	wantAnswer(t, pool, "a", `1 "a"`)
}

func TestSlowWorkerIsKilled(t *testing.T) {
	_, err := newPool(t, 1, 50*time.Millisecond).Call(t.Context(), "hang")
	if want := "counter did not answer within 50ms"; err == nil || err.Error() != want {
		t.Fatalf("got %v, want %s", err, want)
	}
}

func TestInterruptedAnswerNeverReachesTheNextCall(t *testing.T) {
	pool := newPool(t, 1, 0)
	wantAnswer(t, pool, "a", `1 "a"`)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := pool.Call(ctx, "hang"); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
	if got, err := pool.Call(t.Context(), "b"); err != nil || !strings.HasSuffix(string(got), `"b"`) {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestClosedPoolStartsNothing(t *testing.T) {
	pool := newPool(t, 1, 0)
	pool.Close()
	if _, err := pool.Call(t.Context(), "a"); !errors.Is(err, errClosed) {
		t.Fatalf("got %v", err)
	}
}

func TestLongAnswerIsRefused(t *testing.T) {
	reader := bufio.NewReaderSize(strings.NewReader(strings.Repeat("x", 40)+"\n"+strings.Repeat("y", 99)+"\n"), 16)
	if line, err := readLine(reader, 50); err != nil || len(line) != 40 {
		t.Fatalf("got %q, %v", line, err)
	}
	if _, err := readLine(reader, 50); !errors.Is(err, errTooLong) {
		t.Fatalf("got %v", err)
	}
}
