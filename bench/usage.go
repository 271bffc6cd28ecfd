package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"github.com/prometheus/procfs"
)

// usage is what the server has taken so far. It is read from /proc, so the bench needs Linux.
type usage struct {
	cpu               time.Duration
	residentMiB, peak float64
}

// usage includes a cluster's nodes, as it does the embedded NATS server.
func (s *server) usage() (sum usage, err error) {
	processes := []*exec.Cmd{s.cmd}
	if s.cluster != nil {
		processes = append(processes, s.cluster.nodes...)
	}
	for _, cmd := range processes {
		process, err := procfs.NewProc(cmd.Process.Pid)
		if err != nil {
			return usage{}, err
		}
		stat, statErr := process.Stat()
		status, err := process.NewStatus()
		if err := errors.Join(statErr, err); err != nil {
			return usage{}, err
		}
		if stat.State == "Z" {
			return usage{}, fmt.Errorf("%s has exited", cmd.Path)
		}
		const mib = 1 << 20
		sum.cpu += time.Duration(stat.CPUTime() * float64(time.Second))
		sum.residentMiB += float64(status.VmRSS) / mib
		sum.peak += float64(status.VmHWM) / mib
	}
	return sum, nil
}

// interval is a stretch of time over which the server's CPU was watched.
type interval struct {
	start time.Time
	// before is the usage at start.
	before usage
	// share is of one core.
	share float64
}

func (s *server) watch(ctx context.Context, d time.Duration) (interval, error) {
	start := time.Now()
	before, err := s.usage()
	if err != nil {
		return interval{}, err
	}
	if err := sleep(ctx, d); err != nil {
		return interval{}, err
	}
	after, err := s.usage()
	return interval{start, before, (after.cpu - before.cpu).Seconds() / time.Since(start).Seconds()}, err
}

// quiet returns the first of two seconds in a row in which the server uses little more than the expected share of a core.
// One alone could be a lull in its work.
func (s *server) quiet(ctx context.Context, expected float64) (interval, error) {
	const margin = 0.15
	var calm []interval
	for start := time.Now(); len(calm) < 2; {
		second, err := s.watch(ctx, time.Second)
		switch {
		case err != nil:
			return interval{}, err
		case second.share <= expected+margin:
			calm = append(calm, second)
		case time.Since(start) > patience:
			return interval{}, fmt.Errorf("the server has not settled in %s: it still uses %.0f%% of a core", patience, 100*second.share)
		default:
			calm = nil
		}
	}
	return calm[0], nil
}
