package broker

import (
	"context"
	"errors"
	"fmt"
	"strconv"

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
	entry, err := hedge(ctx, b, func(ctx context.Context) (jetstream.KeyValueEntry, error) { return b.State.Get(ctx, reader) })
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return 0, false, nil
	}
	if err == nil {
		sequence, err = strconv.ParseUint(string(entry.Value()), 10, 64)
	}
	if err != nil {
		return 0, false, fmt.Errorf("read %s: %w", reader, err)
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
