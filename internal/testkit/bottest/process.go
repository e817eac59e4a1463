// Package bottest runs the real fleetdiff program as a bot, for tests and benchmarks.
//
//	bot := bottest.New(t, testenv.Binary(t))
//	project := bot.GitLab.AddProject("ops/fleet", repo)
//	bot.Serve()
//	mr := project.Open("topic")
//	comment := bot.AwaitResult(mr, "failed")
package bottest

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"

	"fleetdiff/internal/testkit/gitlabfake"
)

// T is what the harness needs of a test or a benchmark.
type T interface {
	gitlabfake.T
	Failed() bool
	Logf(format string, args ...any)
}

// Patience is how long Await waits. It is generous, for machines that are busy.
const Patience = 3 * time.Minute

// Await waits until a condition holds.
func Await(t T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(min(time.Since(start)/10+time.Millisecond, 50*time.Millisecond)) {
		if time.Since(start) > Patience {
			t.Fatalf("waited %s in vain for %s", Patience, what)
		}
	}
}

// A Process is a running `fleetdiff serve` or `fleetdiff worker`.
type Process struct {
	// URL is where it listens.
	URL string
	PID int
	t   T

	mu     sync.Mutex
	log    []byte
	killed atomic.Bool
	ended  chan struct{}
	exit   int
}

// Start runs a command line with extra variables, and waits until the bot has
// started. The process is killed when the test ends, and its log shown if that failed.
func Start(t T, env []string, line ...string) *Process {
	t.Helper()
	p := &Process{t: t, ended: make(chan struct{})}
	cmd := exec.CommandContext(context.Background(), line[0], line[1:]...)
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "FLEETDIFF_")
	})
	cmd.Env = slices.Concat(inherited, []string{"FLEETDIFF_LISTEN=127.0.0.1:0"}, env)
	cmd.Stderr, cmd.WaitDelay, cmd.SysProcAttr = p, time.Second, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatalf("starting the bot: %v", err)
	}
	go func() {
		_ = cmd.Wait()
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // a git that it left would write to the test's folders
		p.exit = cmd.ProcessState.ExitCode()
		close(p.ended)
	}()
	t.Cleanup(func() {
		p.killed.Store(true)
		_ = cmd.Process.Kill()
		<-p.ended
		if log := p.Log(); t.Failed() {
			t.Logf("the end of the log of process %d:\n%s", p.PID, log[max(0, len(log)-6000):])
		}
	})
	Await(t, "the bot to start", func() bool { return p.Ended() || len(p.Entries("started")) > 0 })
	if len(p.Entries("started")) == 0 {
		t.Fatalf("the bot did not start")
	}
	started := p.Entries("started")[0]
	p.URL, p.PID = "http://"+started.Listen, started.PID
	return p
}

// InProcess stands for a bot that the test itself serves at url and logs with Write. It cannot be signalled.
func InProcess(t T, url string) *Process { return &Process{t: t, URL: url} }

// Write adds to the log.
func (p *Process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.log = append(p.log, data...)
	return len(data), nil
}

// Log returns all that the process has logged.
func (p *Process) Log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return string(p.log)
}

// An Entry is a line of the log.
type Entry struct {
	Message, Listen, Project, Run, Error, Tip string
	PID, Change, Shard                        int
	Stale                                     bool
}

var anyCase = json.MatchCaseInsensitiveNames(true)

// Entries returns the lines of the log that have a message.
func (p *Process) Entries(message string) (entries []Entry) {
	for line := range strings.Lines(p.Log()) {
		var entry Entry
		if strings.Contains(line, message) && json.Unmarshal([]byte(line), &entry, anyCase) == nil &&
			entry.Message == message {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Ended reports whether the process has exited.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Up reports whether the port in URL is still the process's own.
func (p *Process) Up() bool { return !p.killed.Load() && !p.Ended() }

// Signal sends the process a signal.
func (p *Process) Signal(signal syscall.Signal) {
	if p.PID > 0 && !p.Ended() {
		_ = syscall.Kill(p.PID, signal)
	}
}

// Wait returns the exit status.
func (p *Process) Wait() int {
	p.t.Helper()
	Await(p.t, "the bot to exit", p.Ended)
	return p.exit
}

// Kill is kill -9. It returns once the process is gone.
func (p *Process) Kill() {
	p.killed.Store(true)
	p.Signal(syscall.SIGKILL)
	<-p.ended
}

// Get returns the answer to a request for a path.
func (p *Process) Get(path string) (status int, header http.Header, body string) {
	p.t.Helper()
	request, err := http.NewRequestWithContext(context.Background(), http.MethodGet, p.URL+path, nil)
	if err != nil {
		p.t.Fatalf("%v", err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		p.t.Fatalf("%v", err)
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, response.Header, string(data)
}
