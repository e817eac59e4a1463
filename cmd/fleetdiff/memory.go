package main

import (
	"math"
	"os"
	"runtime/debug"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// limitMemory tells the runtime how much memory there is, unless GOMEMLIMIT does. The collector then runs before the
// heap meets a limit that would end the program at once, and a run knows how many differences it can hold.
func limitMemory() {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	least := uint64(math.MaxInt64)
	for _, find := range []memlimit.Provider{
		memlimit.ApplyRatio(memlimit.FromCgroup, 0.9), memlimit.ApplyRatio(memlimit.FromSystem, 0.9),
		usableAddressSpace,
	} {
		if limit, err := find(); err == nil {
			least = min(least, limit)
		}
	}
	debug.SetMemoryLimit(int64(least))
}

// usableAddressSpace returns how much of `ulimit -v` the heap can have.
func usableAddressSpace() (uint64, error) {
	const reserved = 2 << 30 // about what the runtime and the C library take without using it
	var limit syscall.Rlimit
	err := syscall.Getrlimit(syscall.RLIMIT_AS, &limit)
	return max(limit.Cur-min(limit.Cur, reserved), limit.Cur/4), err
}
