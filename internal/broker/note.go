package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Note is a JSON value in the state bucket. It is zero for a key that is missing.
type Note[Value any] struct {
	Value    Value
	Revision uint64
	Saved    time.Time
}

// Load reads the note under a key.
func Load[Value any](ctx context.Context, b *Broker, key string) (note Note[Value], err error) {
	entry, err := b.State.Get(ctx, key)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return note, nil
	}
	if err == nil {
		note.Revision, note.Saved = entry.Revision(), entry.Created()
		err = json.Unmarshal(entry.Value(), &note.Value)
	}
	if err != nil {
		return note, fmt.Errorf("read %s: %w", key, err)
	}
	return note, nil
}

// IsConflict reports that somebody else wrote a key first. The client names only some of those refusals: not that of a key which had been deleted.
func IsConflict(err error) bool {
	return errors.Is(err, jetstream.ErrKeyExists) || refusedWith(err, conflicts)
}
