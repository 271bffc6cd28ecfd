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

// IngestCheckpoint holds, among ingest's own notes, an [IngestBacklog].
const IngestCheckpoint = "checkpoint.ingest"

// IngestBacklog says how many events wait for fan-out: Waiting, and all that lie past Read.
type IngestBacklog struct {
	Read    uint64 `json:"read"`
	Waiting uint64 `json:"waiting"`
	// Held counts those among Waiting that wait for a limit of their scheme.
	Held uint64 `json:"held,omitzero"`
}

// Position returns the last sequence that a reader has dealt with, and whether it has saved one.
func (b *Broker) Position(ctx context.Context, reader string) (sequence uint64, found bool, err error) {
	sequence, saved, err := b.position(ctx, reader)
	return sequence, !saved.IsZero(), err
}

func (b *Broker) position(ctx context.Context, reader string) (sequence uint64, saved time.Time, err error) {
	note, err := Load[uint64](ctx, b, reader)
	return note.Value, note.Saved, err
}

// Resume is [Broker.Position], and then [Stream.Rewind], for a reader of s that is about to go on.
func (s *Stream) Resume(ctx context.Context, reader string) (sequence uint64, found bool, err error) {
	sequence, saved, err := s.broker.position(ctx, reader)
	if err != nil || saved.IsZero() {
		return 0, false, err
	}
	sequence, err = s.Rewind(ctx, sequence, saved)
	return sequence, err == nil, err
}

// Rewind moves a position back to the last message that was there when it was saved.
// Without fsyncs a power cut can take a stream's tail, whose sequences are then used again.
func (s *Stream) Rewind(ctx context.Context, sequence uint64, saved time.Time) (uint64, error) {
	state, err := s.State(ctx)
	if err != nil {
		return 0, err
	}
	// Replicas keep the tail, and their clocks differ.
	for sequence = min(sequence, state.LastSeq); sequence > 0 && s.broker.cfg.Replicas <= 1; sequence-- {
		m, err := s.GetMsg(ctx, sequence)
		if errors.Is(err, jetstream.ErrMsgNotFound) || (err == nil && !m.Time.After(saved)) {
			break
		}
		if err != nil {
			return 0, fmt.Errorf("read %s: %w", s.name, err)
		}
	}
	return sequence, nil
}

// SavePosition costs an fsync, so busy readers call it a few times a second at most.
func (b *Broker) SavePosition(ctx context.Context, reader string, sequence uint64) error {
	if _, err := b.State.PutString(ctx, reader, strconv.FormatUint(sequence, 10)); err != nil {
		return fmt.Errorf("save %s: %w", reader, err)
	}
	return nil
}
