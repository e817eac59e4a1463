package main

import (
	"math"
	"os"
	"runtime/debug"
	"syscall"
)

// reserved is about how much address space the runtime and the C library take without using it.
const reserved = 2 << 30

// respectAddressSpace makes the collector run before the heap meets `ulimit -v`, which would end the program at once.
func respectAddressSpace() {
	var limit syscall.Rlimit
	if os.Getenv("GOMEMLIMIT") == "" && syscall.Getrlimit(syscall.RLIMIT_AS, &limit) == nil && limit.Cur < math.MaxInt64 {
		debug.SetMemoryLimit(max(int64(limit.Cur)-reserved, int64(limit.Cur)/4))
	}
}
