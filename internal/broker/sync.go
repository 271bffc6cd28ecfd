package broker

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"
)

// Syncer is a server that acknowledges and hands out messages before they are on disk.
type Syncer interface {
	// Sync waits until a stream is on disk as far as a sequence.
	Sync(stream string, through uint64) error
	// SyncEach has every change to a stream synced as it is made, until end is called.
	SyncEach(stream string) (end func())
}

// syncs is a Syncer for one stream. The zero value is for a stream that needs none.
type syncs struct {
	Syncer
	stream string
}

func (s syncs) through(sequence uint64) error {
	if s.Syncer == nil {
		return nil
	}
	return s.Sync(s.stream, sequence)
}

// before keeps a follower from acting on what a power cut could take back.
func (s syncs) before(handle func([]Message) error) func([]Message) error {
	return func(batch []Message) error {
		if err := s.through(batch[len(batch)-1].Sequence); err != nil {
			return err
		}
		return handle(batch)
	}
}

// Purge is as durable as a write.
func (s *Stream) Purge(ctx context.Context, options ...jetstream.StreamPurgeOpt) error {
	if s.syncs.Syncer != nil {
		defer s.syncs.SyncEach(s.name)()
	}
	return s.Stream.Purge(ctx, options...)
}

// SecureDeleteMsg is as durable as a write.
func (s *Stream) SecureDeleteMsg(ctx context.Context, sequence uint64) error {
	if s.syncs.Syncer != nil {
		defer s.syncs.SyncEach(s.name)()
	}
	return s.Stream.SecureDeleteMsg(ctx, sequence)
}
