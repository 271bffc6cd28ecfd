package main

import (
	"context"
	"fmt"
	"time"
)

// slowDisk publishes over NATS to a server each of whose syncs takes as long as a cloud disk's.
func (b *bench) slowDisk(ctx context.Context) error {
	const sync, gain = 2 * time.Millisecond, 5
	// With these flags strace stops the server for no other call, prints nothing, and leaves it our child.
	b.runner = []string{
		"strace", "--daemonize", "--follow-forks", "--seccomp-bpf", "--output=/dev/null",
		"--trace=fsync,fdatasync", "--inject=fsync,fdatasync:delay_exit=" + sync.String(),
	}
	s, err := b.start(ctx, "disk")
	if b.runner = nil; err != nil {
		return err
	}
	defer s.stop()
	if err := s.webhook(ctx, b.receiver.url+"/ok", benchType); err != nil {
		return err
	}
	n := b.count(rateEvents / 4)
	var accepted float64
	t, err := b.deliver(ctx, s, 0, n, func() error {
		began := time.Now()
		defer func() { accepted = float64(n) / time.Since(began).Seconds() }()
		return publishPlain(ctx, s, n)
	})
	if err == nil {
		wanted := gain / sync.Seconds()
		b.report.add(fmt.Sprintf("One event a message over NATS, on a disk that syncs in %s", sync),
			fmt.Sprintf("%.0f/s accepted (delivered at %s)", accepted, t), fmt.Sprintf("%.0f/s accepted", wanted), accepted >= wanted)
	}
	return err
}
