package broker

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Readers that keep their position in State. Retention purges nothing past them.
const (
	// IngestPosition is in HOOKLINE_EVENTS.
	IngestPosition = "position.ingest"
	// NotifierPosition is in HOOKLINE_LOG, and absent while mail is off.
	NotifierPosition = "position.notifier"
)

// Position returns the last sequence that a reader has dealt with, and whether it has saved one.
func (b *Broker) Position(ctx context.Context, reader string) (sequence uint64, found bool, err error) {
	sequence, saved, err := b.position(ctx, reader)
	return sequence, !saved.IsZero(), err
}

func (b *Broker) position(ctx context.Context, reader string) (sequence uint64, saved time.Time, err error) {
	entry, err := hedge(ctx, b, func(ctx context.Context) (jetstream.KeyValueEntry, error) { return b.State.Get(ctx, reader) })
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return 0, saved, nil
	}
	if err == nil {
		sequence, err = strconv.ParseUint(string(entry.Value()), 10, 64)
	}
	if err != nil {
		return 0, saved, fmt.Errorf("read %s: %w", reader, err)
	}
	return sequence, entry.Created(), nil
}

// Resume is [Broker.Position] for a reader of s that is about to go on. Without fsyncs
// a power cut can take a stream's tail, whose sequences are then used again, so the
// position is moved back to the last message that was there when it was saved.
func (s *Stream) Resume(ctx context.Context, reader string) (sequence uint64, found bool, err error) {
	sequence, saved, err := s.broker.position(ctx, reader)
	if err != nil || saved.IsZero() {
		return 0, false, err
	}
	state, err := s.State(ctx)
	if err != nil {
		return 0, false, err
	}
	// Replicas keep the tail, and their clocks differ.
	for sequence = min(sequence, state.LastSeq); sequence > 0 && s.broker.cfg.Replicas <= 1; sequence-- {
		m, err := s.GetMsg(ctx, sequence)
		if errors.Is(err, jetstream.ErrMsgNotFound) || (err == nil && !m.Time.After(saved)) {
			break
		}
		if err != nil {
			return 0, false, fmt.Errorf("read %s: %w", s.name, err)
		}
	}
	return sequence, true, nil
}

// SavePosition costs an fsync, so busy readers call it a few times a second at most.
func (b *Broker) SavePosition(ctx context.Context, reader string, sequence uint64) error {
	if _, err := b.State.PutString(ctx, reader, strconv.FormatUint(sequence, 10)); err != nil {
		return fmt.Errorf("save %s: %w", reader, err)
	}
	return nil
}
