package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// usage is what a command and all its children took.
type usage struct {
	CPU, Wall time.Duration
	// Peak is in bytes, and 0 if it was not measured.
	Peak int64
}

// nanoseconds is the form of a duration in JSON.
var nanoseconds = jsonv1.FormatDurationAsNano(true)

// plus is the usage of one command after another.
func (u usage) plus(other usage) usage {
	return usage{u.CPU + other.CPU, u.Wall + other.Wall, max(u.Peak, other.Peak)}
}

// times scales a sample up. Memory stays as measured.
func (u usage) times(factor float64) usage {
	return usage{time.Duration(float64(u.CPU) * factor), time.Duration(float64(u.Wall) * factor), u.Peak}
}

// medianOf takes the median of each figure by itself.
func medianOf(all []usage) usage {
	middle := func(figure func(usage) int64) int64 {
		return figure(slices.SortedFunc(slices.Values(all),
			func(a, b usage) int { return cmp.Compare(figure(a), figure(b)) })[len(all)/2])
	}
	return usage{
		time.Duration(middle(func(u usage) int64 { return int64(u.CPU) })),
		time.Duration(middle(func(u usage) int64 { return int64(u.Wall) })),
		middle(func(u usage) int64 { return u.Peak }),
	}
}

// A command is something to measure.
type command struct {
	line []string
	dir  string
	// env is added to the benchmark's own environment.
	env []string
	// cache is the command's XDG_CACHE_HOME; "" is a new, empty one.
	cache string
	// offline takes the network away, as every peer that may probe it needs.
	offline bool
	// exits lists the exit statuses, besides 0, that are no failure.
	exits []int
	// diffName is set for a `fleetdiff diff`, and is its line in the comparison with a baseline.
	diffName string
}

// slowRun is the time from which one run is enough.
const slowRun = 20 * time.Second

// median measures a command -runs times, or once if it is slow.
func (b *bench) median(c command) (usage, []byte, error) {
	var all []usage
	for {
		used, output, err := b.measure(c)
		if all = append(all, used); err != nil || len(all) >= b.runs || used.Wall > slowRun {
			return medianOf(all), output, err
		}
	}
}

// measure runs a command once, and returns its standard output too. A baseline repeats it if it is a diff.
func (b *bench) measure(c command) (usage, []byte, error) {
	used, output, err := b.measureAlone(c)
	if err == nil && b.baseline != nil && c.diffName != "" {
		err = b.baseline.repeat(b, c, used)
	}
	return used, output, err
}

func (b *bench) measureAlone(c command) (used usage, output []byte, err error) {
	dir := b.path("run")
	self, err := os.Executable()
	if err := cmp.Or(err, os.Mkdir(dir, 0o700)); err != nil {
		return used, nil, err
	}
	defer os.RemoveAll(dir)
	stdout, err := os.Create(dir + "/stdout") // a pipe would make the command wait for its reader
	if err != nil {
		return used, nil, err
	}
	defer stdout.Close()
	line := slices.Concat([]string{self, meterArgument, dir + "/usage"}, c.line)
	if c.offline {
		line = append([]string{"bwrap", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/", "--"}, line...)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(b.ctx, line[0], line[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.dir, stdout, &stderr
	cmd.Env = slices.Concat(os.Environ(), []string{"XDG_CACHE_HOME=" + cmp.Or(c.cache, dir+"/cache")}, c.env)
	if err := cmd.Run(); err != nil && !slices.Contains(c.exits, cmd.ProcessState.ExitCode()) {
		return used, nil, fmt.Errorf("%s: %w\n%s", strings.Join(c.line, " "), err,
			stderr.Bytes()[max(0, stderr.Len()-2000):])
	}
	figures, err := os.ReadFile(dir + "/usage")
	if err := cmp.Or(err, json.Unmarshal(figures, &used, nanoseconds)); err != nil {
		return used, nil, fmt.Errorf("%s did not start: %s", c.line[0], &stderr)
	}
	output, err = os.ReadFile(stdout.Name())
	return used, output, err
}

// inProcess measures work that needs no command: the median of nine runs.
func inProcess(work func() error) (usage, error) {
	cpu := func() time.Duration {
		var used syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used)
		return time.Duration(used.Utime.Nano() + used.Stime.Nano())
	}
	var all []usage
	for range 9 {
		runtime.GC()
		started, spent := time.Now(), cpu()
		if err := work(); err != nil {
			return usage{}, err
		}
		all = append(all, usage{CPU: cpu() - spent, Wall: time.Since(started)})
	}
	return medianOf(all), nil
}
