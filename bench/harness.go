package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"sync"

	"fleetdiff/internal/testkit/bottest"
)

// A harness stands in for a test, so that rows can use the tests' bot and forge.
type harness struct {
	bench    *bench
	mu       sync.Mutex
	err      error
	cleanups []func()
}

// withBot calls use with a bot that has yet to start, and then ends all that was started.
func (b *bench) withBot(use func(*bottest.Bot)) error {
	h := &harness{bench: b}
	var done sync.WaitGroup
	done.Go(func() { use(bottest.New(h, b.binary)) })
	done.Wait()
	for _, cleanup := range slices.Backward(h.cleanups) {
		cleanup()
	}
	return h.err
}

func (*harness) Helper()                         {}
func (*harness) Logf(format string, args ...any) { log.Printf(format, args...) }
func (h *harness) Cleanup(cleanup func())        { h.cleanups = append(h.cleanups, cleanup) }

func (h *harness) Errorf(format string, args ...any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.err = errors.Join(h.err, fmt.Errorf(format, args...))
}

func (h *harness) Fatalf(format string, args ...any) {
	h.Errorf(format, args...)
	runtime.Goexit()
}

func (h *harness) Failed() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.err != nil
}

func (h *harness) TempDir() string {
	dir := h.bench.path("bot")
	if err := os.Mkdir(dir, 0o700); err != nil {
		h.Fatalf("%v", err)
	}
	return dir
}
