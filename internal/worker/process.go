package worker

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"time"

	"fleetdiff/internal/sandbox"
)

const (
	// exitGrace is how long a worker gets to exit by itself.
	exitGrace = 2 * time.Second
	tailSize  = 2000
)

var errTooLong = errors.New("the answer is too long")

// A process is one running worker.
type process struct {
	name     string
	cmd      *exec.Cmd
	kill     context.CancelFunc
	input    io.WriteCloser
	output   *bufio.Reader
	messages *tail
}

func start(name string, box sandbox.Box, program string, args []string) (_ *process, err error) {
	// A worker outlives the call that starts it.
	ctx, kill := context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			kill()
		}
	}()
	cmd, err := box.Command(ctx, program, args...)
	if err != nil {
		return nil, err
	}
	worker := &process{name: name, cmd: cmd, kill: kill, messages: &tail{}}
	cmd.Stderr = worker.messages
	if worker.input, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	worker.output = bufio.NewReaderSize(output, 64<<10)
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	// Without a sandbox, something that the worker detached may hold the pipes open.
	context.AfterFunc(ctx, func() { _, _ = worker.input.Close(), output.Close() })
	return worker, nil
}

// exchange stops the worker if it returns an error.
func (p *process) exchange(ctx context.Context, request []byte) ([]byte, error) {
	spare := context.AfterFunc(ctx, p.kill)
	var answer []byte
	_, err := p.input.Write(request)
	if err == nil {
		answer, err = readLine(p.output, sandbox.MaxOutput)
	}
	interrupted := !spare()
	if err == nil && !interrupted {
		return answer, nil
	}
	p.stop()
	switch {
	case interrupted:
		return nil, context.Cause(ctx)
	case errors.Is(err, errTooLong):
		return nil, fmt.Errorf("%s printed more than %d MiB", p.name, sandbox.MaxOutput>>20)
	}
	return nil, fmt.Errorf("%s stopped without an answer (%s)%s", p.name, p.cmd.ProcessState, p.messages.suffix())
}

func readLine(reader *bufio.Reader, limit int) ([]byte, error) {
	var line []byte
	for {
		piece, err := reader.ReadSlice('\n')
		if len(line)+len(piece) > limit {
			return nil, errTooLong
		}
		if line = append(line, piece...); !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.TrimSuffix(line, []byte("\n")), err
		}
	}
}

func (p *process) stop() {
	_ = p.input.Close()
	defer time.AfterFunc(exitGrace, p.kill).Stop()
	_ = sandbox.Wait(p.cmd) // how it ended is in ProcessState
	p.kill()
}

// A tail keeps the end of what a worker printed on standard error.
type tail struct {
	mu   sync.Mutex
	data []byte
	// isCut is set once the start has been dropped.
	isCut bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	if excess := len(t.data) - tailSize; excess > 0 {
		t.data, t.isCut = t.data[excess:], true
	}
	return len(p), nil
}

func (t *tail) suffix() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := string(t.data)
	if t.isCut { // part of a line could be part of a secret, which would no longer be recognised
		_, lines, _ = strings.Cut(lines, "\n")
	}
	if text := strings.TrimSpace(strings.ToValidUTF8(lines, "?")); text != "" {
		return ": " + text
	}
	return ""
}
