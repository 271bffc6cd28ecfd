package broker

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
)

// RetentionReport is in the state bucket from a retention run's first purge until its fact is recorded.
const RetentionReport = "retention.report"

// Mark names one fact of the record. A position alone would not: a power cut has it used again.
type Mark struct {
	Position uint64
	Sum      uint32
}

// MarkOf returns the mark of the fact that is stored at a position.
func MarkOf(position uint64, fact []byte) Mark { return Mark{position, crc32.ChecksumIEEE(fact)} }

// Later returns whichever mark is further on.
func (m Mark) Later(other Mark) Mark {
	if other.Position > m.Position {
		return other
	}
	return m
}

func (m Mark) String() string { return fmt.Sprintf("%d/%x", m.Position, m.Sum) }

// MarshalText implements encoding.TextMarshaler.
func (m Mark) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Mark) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "%d/%x", &m.Position, &m.Sum)
	return err
}

// Lost reports that a power cut or a restore has taken the record's tail, from the marked fact on or earlier.
func (b *Broker) Lost(ctx context.Context, mark Mark) (bool, error) {
	if mark.Position == 0 {
		return false, nil
	}
	m, err := b.Log.GetWritten(ctx, mark.Position)
	if err == nil {
		return MarkOf(m.Sequence, m.Data) != mark, nil
	}
	if !errors.Is(err, jetstream.ErrMsgNotFound) {
		return false, fmt.Errorf("read the record at %d: %w", mark.Position, err)
	}
	if state, err := b.Log.State(ctx); err != nil || state.LastSeq < mark.Position {
		return err == nil, err
	}
	// The server may remember positions whose facts it has lost. A purge, though, leaves word of itself.
	if report, err := Load[events.RetentionPurged](ctx, b, RetentionReport); err != nil || report.Revision != 0 {
		return false, err
	}
	purge, err := b.Log.First(ctx, Range{After: mark.Position, Subjects: []string{
		events.LogSubject(events.ServerScope, events.TypeRetentionPurged), events.LogSubject("*", events.TypeSchemeDeleted),
	}})
	return purge == nil && err == nil, err
}
