package external

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/datadir"
)

// FormatKey holds the [datadir.Format] of the streams, in the state bucket.
const FormatKey = "format"

// Format is what [FormatKey] holds. It is zero where no copy has finished creating the streams.
type Format struct {
	Version  int
	Revision uint64
}

// ReadFormat refuses streams that a newer Hookline wrote.
func ReadFormat(ctx context.Context, js jetstream.JetStream) (Format, error) {
	state, err := js.KeyValue(ctx, broker.StateBucket)
	var entry jetstream.KeyValueEntry
	if err == nil {
		entry, err = state.Get(ctx, FormatKey)
	}
	if errors.Is(err, jetstream.ErrBucketNotFound) || errors.Is(err, jetstream.ErrKeyNotFound) {
		return Format{}, nil
	} else if err != nil {
		return Format{}, fmt.Errorf("read the streams' format: %w", err)
	}
	version, err := datadir.ParseFormat("the data in NATS", entry.Value())
	return Format{Version: version, Revision: entry.Revision()}, err
}
