// Package worker keeps programs that are slow to start warm inside a sandbox.
//
// A worker reads one line of JSON from standard input, answers with one line
// on standard output, and exits when its input ends. It must keep the code it
// runs from printing there, by moving standard output to another descriptor.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/jackc/puddle/v2"

	"fleetdiff/internal/sandbox"
)

var errClosed = errors.New("the workers have been stopped")

// A Pool is the workers of one tree. It starts one only when all others are
// busy, and is safe for concurrent use. Set its fields before the first Call.
type Pool struct {
	// Name is what errors call the worker, such as "Puppet".
	Name string
	// Box is where workers run. Its Timeout bounds each call, start-up included.
	Box     sandbox.Box
	Program string
	Args    []string
	// Size is the most workers at once; the default is the number of cores.
	Size int

	once    sync.Once
	workers *puddle.Pool[*process]
}

// Call sends request as JSON to a worker and returns its answer. A worker that
// dies, passes a limit or is interrupted by ctx is killed, and the next call gets a new one.
func (p *Pool) Call(ctx context.Context, request any) ([]byte, error) {
	// The version 1 options sort maps, and replace invalid UTF-8 instead of refusing it.
	line, err := json.Marshal(request, jsonv1.DefaultOptionsV1())
	if err != nil {
		return nil, err
	}
	p.once.Do(p.open)
	worker, err := p.workers.Acquire(ctx)
	switch {
	case errors.Is(err, puddle.ErrClosedPool):
		return nil, errClosed
	case err != nil:
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	timeout := p.Box.TimeLimit()
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%s did not answer within %s", p.Name, timeout))
	defer cancel()
	answer, err := worker.Value().exchange(ctx, append(line, '\n'))
	if err != nil {
		worker.Hijack() // exchange has stopped it, so the pool need only forget it
		return nil, err
	}
	worker.Release()
	return answer, nil
}

func (p *Pool) open() {
	// NewPool refuses only a size below 1.
	p.workers, _ = puddle.NewPool(&puddle.Config[*process]{
		Constructor: func(context.Context) (*process, error) { return start(p.Name, p.Box, p.Program, p.Args) },
		Destructor:  (*process).stop,
		MaxSize:     int32(cmp.Or(max(min(p.Size, math.MaxInt32), 0), runtime.NumCPU())),
	})
}

// Close waits for the calls in progress, and stops every worker.
func (p *Pool) Close() {
	p.once.Do(p.open)
	p.workers.Close()
}
