package server

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/broker"
)

const (
	// verdictLife bounds what anyone can cost by asking: one check a second, which writes once.
	verdictLife = time.Second
	// checkTimeout lets a stream without a leader, which answers nothing, be named before a prober gives up.
	checkTimeout = 1500 * time.Millisecond
	probeKey     = "ready"
	probeBytes   = 4 << 10
)

// verdict is the last answer to whether the process is ready.
type verdict struct {
	mu      sync.Mutex
	err     error
	reached time.Time
}

// ready says why the process cannot do its work now. Anyone may ask, so it names no address.
func (s *Server) ready(ctx context.Context) error {
	s.verdict.mu.Lock()
	defer s.verdict.mu.Unlock()
	if time.Since(s.verdict.reached) > verdictLife {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), checkTimeout)
		defer cancel()
		s.verdict.err, s.verdict.reached = s.check(ctx), time.Now()
	}
	return s.verdict.err
}

func (s *Server) check(ctx context.Context) error {
	b := s.broker
	switch {
	case b.Full.Load(), s.views != nil && s.settings.DatabaseURL == "" && roomIn(s.dir.Path).isFull(false):
		return errDiskFull
	case !b.Conn.IsConnected():
		return errors.New("NATS does not answer")
	case s.embedded != nil && !s.embedded.Healthy():
		return errors.New("JetStream has stopped storing, as it does after a failed write; the log says why")
	case s.viewsContested.Load():
		return errOtherViews
	}
	for _, stream := range []*broker.Stream{b.Events, b.Log, b.Retry, b.Progress, b.Payloads, b.Dead, b.ConfigStream} {
		name := stream.CachedInfo().Config.Name
		if info, err := stream.Info(ctx); err != nil {
			return fmt.Errorf("the stream %s has no leader, or does not answer", name)
		} else if limit := info.Config.MaxBytes; limit > 0 && info.State.Bytes+probeBytes > uint64(limit) {
			return fmt.Errorf("the stream %s is full", name)
		}
	}
	// Only a write shows that the server's or the account's storage is used up.
	if _, err := b.State.Put(ctx, probeKey, make([]byte, probeBytes)); err != nil {
		if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
			return fmt.Errorf("JetStream refuses writes, with error %d; its storage may be full", refusal.ErrorCode)
		}
		return errors.New("JetStream does not confirm writes")
	}
	if s.views != nil && s.views.Ping(ctx) != nil {
		return errors.New("the database does not answer")
	}
	if stuck := s.metrics.Stuck(ctx); len(stuck) > 0 {
		return fmt.Errorf("work waits because of repeated failures in: %s; the log says why", strings.Join(stuck, ", "))
	}
	return nil
}
