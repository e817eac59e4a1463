// Package sandbox runs a change's code under bubblewrap. The code sees the
// system's programs, its mounts and the operator's grants: no network, none of
// fleetdiff's environment or files, and none of its processes outlives the run.
package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"fleetdiff/internal/config"
)

const (
	defaultMemoryMiB = 8192
	defaultTimeout   = 15 * time.Minute
	// MaxOutput is the most that one command may print on standard output.
	MaxOutput   = 128 << 20
	maxMessages = 1 << 20
	maxFileSize = 8 << 30
	// maxProcesses counts threads too.
	maxProcesses = 8192
)

// A Mount makes Source visible at Target, which defaults to Source.
type Mount struct {
	Source, Target string
	Writable       bool
}

// A Box is the surroundings that commands run in.
type Box struct {
	Grants config.Grants
	Mounts []Mount
	// Env is added to PATH, HOME, LANG and the granted variables.
	Env []string
	// Dir is the working folder, as fleetdiff sees it.
	Dir string
	// Timeout bounds each command that is run to its end; the default is 15 minutes.
	Timeout time.Duration
}

// TimeLimit returns Timeout, or its default.
func (b Box) TimeLimit() time.Duration { return cmp.Or(b.Timeout, defaultTimeout) }

// Path returns the name by which commands know a file that fleetdiff knows as outside.
func (b Box) Path(outside string) string {
	if b.Grants.NoSandbox {
		return outside
	}
	for _, mount := range slices.Backward(b.Mounts) {
		if rest, err := filepath.Rel(mount.Source, outside); err == nil && filepath.IsLocal(rest) {
			return filepath.Join(cmp.Or(mount.Target, mount.Source), rest)
		}
	}
	return outside
}

// Command prepares a long-lived process. Ending ctx kills it and all that it started.
func (b Box) Command(ctx context.Context, program string, args ...string) (*exec.Cmd, error) {
	return b.command(ctx, nil, program, args)
}

// command puts launcher, which may be empty, in front of the program.
func (b Box) command(ctx context.Context, launcher []string, program string, args []string) (*exec.Cmd, error) {
	if !strings.Contains(program, "/") {
		found, err := exec.LookPath(program)
		if err != nil {
			return nil, fmt.Errorf("%s is not installed, or not on the PATH", program)
		}
		if program, err = filepath.Abs(found); err != nil {
			return nil, err
		}
	}
	line := slices.Concat(launcher, []string{program}, args)
	if limiter, err := exec.LookPath("/usr/bin/prlimit"); err == nil {
		limits := []string{limiter, "--core=0", "--data=" + b.memory(), "--fsize=" + strconv.Itoa(maxFileSize)}
		if !b.Grants.NoSandbox { // outside, the limit would count all of the user's processes
			limits = append(limits, "--nproc="+strconv.Itoa(maxProcesses))
		}
		line = slices.Concat(limits, []string{"--"}, line)
	}
	if !b.Grants.NoSandbox {
		features, err := probe()
		if err != nil {
			return nil, err
		}
		line = slices.Concat(b.bubblewrap(program, features), line)
	}
	cmd := exec.CommandContext(ctx, line[0], line[1:]...)
	cmd.Dir = b.Dir
	// The environment goes to bwrap itself, where other users cannot read it as they could arguments.
	cmd.Env = slices.Concat(
		[]string{"PATH=" + filepath.Dir(program) + ":/usr/local/bin:/usr/bin:/bin", "HOME=/tmp", "LANG=C.UTF-8"},
		b.Grants.Environment(), b.Env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 2 * time.Second
	return cmd, nil
}

func (b Box) memory() string { return strconv.Itoa(cmp.Or(b.Grants.MemoryMiB, defaultMemoryMiB) << 20) }

// Wait waits for a started Command, then kills what it left running.
func Wait(cmd *exec.Cmd) error {
	err := cmd.Wait()
	if cmd.Args[0] != "bwrap" { // a sandbox takes its processes with it
		_ = cmd.Cancel()
	}
	return err
}
