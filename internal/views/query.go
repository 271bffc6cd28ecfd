package views

import (
	"context"
	"errors"
	"time"

	"github.com/hookline/hookline/internal/quota"
)

const (
	// queryReaders are the connections that schemes share. A scheme gets another while it has
	// less than one readerParts-th of the free ones: four at most, and it takes nine schemes to use all.
	queryReaders = 16
	readerParts  = 4
	// ownReaders are left for the projector, the retention job and the readiness check.
	ownReaders = 2

	// queryTimeout bounds the wait for a reader, and then the query.
	queryTimeout = 10 * time.Second
	// yieldInterval is how long a query can keep a writer waiting.
	yieldInterval = 250 * time.Millisecond
)

var errYielded = errors.New("the query made way for a writer")

// query is read for a client, whose scheme it charges. do may be stopped and called again.
func (s *Store) query(ctx context.Context, scheme string, do func(*transaction) error) error {
	if err := s.readers.Take(ctx, scheme, 1); errors.Is(err, quota.ErrNoRoom) {
		return ErrBusy
	} else if err != nil {
		return err
	}
	defer s.readers.Release(scheme, 1)
	ctx, cancel := context.WithTimeoutCause(ctx, queryTimeout, ErrTimeout)
	defer cancel()
	for {
		if err := s.readOrYield(ctx, do); !errors.Is(err, errYielded) {
			return err
		}
		// Only now, so that a quick query is never held back.
		s.urgent.RLock()
		s.urgent.RUnlock() //nolint:staticcheck // It waits for the writer.
	}
}

// readOrYield stops a slow read while a writer holds s.urgent.
func (s *Store) readOrYield(ctx context.Context, do func(*transaction) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for tick := time.Tick(yieldInterval); ; s.urgent.RUnlock() {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			if !s.urgent.TryRLock() {
				cancel(errYielded)
				return
			}
		}
	}()
	return s.read(ctx, do)
}
