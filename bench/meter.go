package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
)

// meterArgument makes this program run and measure one command. That takes a new
// process, because Linux starts a child's peak memory at that of its parent.
const meterArgument = "-meter"

const sampleInterval = 200 * time.Millisecond

// meter writes the usage of a command to a file, and returns its exit status.
func meter(file string, line []string) int {
	cmd := exec.CommandContext(context.Background(), line[0], line[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		log.Print(err)
		return 127
	}
	ended := make(chan time.Duration)
	go func() {
		_ = cmd.Wait() // the status is passed on
		ended <- time.Since(start)
	}()
	var used usage
	for used.Wall == 0 {
		select {
		case used.Wall = <-ended:
		case <-time.After(sampleInterval):
			used.Peak = max(used.Peak, memoryOfTree(cmd.Process.Pid))
		}
	}
	used.CPU = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	// The kernel knows the exact peak, but only of the largest process.
	if kernel, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		used.Peak = max(used.Peak, kernel.Maxrss<<10)
	}
	figures, _ := json.Marshal(used, nanoseconds)
	if err := os.WriteFile(file, figures, 0o600); err != nil {
		log.Print(err)
	}
	return cmd.ProcessState.ExitCode()
}

// memoryOfTree adds up a process and its descendants, counting shared pages once.
func memoryOfTree(root int) int64 {
	var total int64
	for queue := []int{root}; len(queue) > 0; queue = queue[1:] {
		dir := fmt.Sprintf("/proc/%d", queue[0])
		rollup, _ := os.ReadFile(dir + "/smaps_rollup")
		if fields := bytes.Fields(rollup); len(fields) > 0 {
			at := slices.IndexFunc(fields, func(field []byte) bool { return string(field) == "Pss:" })
			kilobytes, _ := strconv.ParseInt(string(fields[at+1]), 10, 64)
			total += kilobytes << 10
		}
		lists, _ := filepath.Glob(dir + "/task/*/children")
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			for child := range bytes.FieldsSeq(children) {
				id, _ := strconv.Atoi(string(child))
				queue = append(queue, id)
			}
		}
	}
	return total
}
