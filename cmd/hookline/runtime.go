package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// heapAllowance is the memory that a busy server may fill before it collects garbage more often.
const heapAllowance = 230 << 20

// tuneGC collects less often while memory is small, unless the operator has
// set GOGC or GOMEMLIMIT. Each collection drops JetStream's cached 8 MB blocks,
// which every reader must then load again. The limit follows the live heap, so a
// server that really needs more is not made to collect without end.
func tuneGC(ctx context.Context) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(400)
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	for {
		metrics.Read(live)
		needed := int64(live[0].Value.Uint64() + live[1].Value.Uint64()) //nolint:gosec // Far below 2^63.
		debug.SetMemoryLimit(max(heapAllowance, needed*3/2))
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
			return
		}
	}
}

// tuneScheduler runs twice as many threads as a small machine has cores, unless the operator has set
// GOMAXPROCS. Otherwise the projector and the collector can hold both, and each step of a delivery waits 10 ms for one.
func tuneScheduler() {
	if cores := runtime.GOMAXPROCS(0); cores <= 2 && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(2 * cores)
	}
}
