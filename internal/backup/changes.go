package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/broker"
)

const (
	operationHeader = "KV-Operation"
	// changesBytes ends a file of changes, and leaves room under maxFile for the largest message.
	changesBytes   = 1 << 20
	catchUpTimeout = 5 * time.Minute
)

var (
	errCaughtUp = errors.New("no key is missing")
	errChanging = errors.New("it kept changing faster than it could be read")
)

// change is a write to a bucket. A snapshot misses a key that is overwritten
// while it is read, so the writes that came after its end go with it.
type change struct {
	Key string `json:"key"`
	// Operation is empty unless the key was deleted.
	Operation string `json:"operation,omitempty"`
	Value     []byte `json:"value,omitempty"`
}

// keyPrefix is followed by a key, in the subjects of a bucket's stream.
func keyPrefix(stream string) string { return "$KV." + strings.TrimPrefix(stream, "KV_") + "." }

// writeChanges adds what was written to a bucket after the sequence at which its snapshot ends.
func (s Source) writeChanges(ctx context.Context, w *writer, stream string, after uint64) error {
	bucket, err := s.Broker.JS.Stream(ctx, stream)
	if err != nil {
		return err
	}
	var lines bytes.Buffer
	encoder, files := json.NewEncoder(&lines), 0
	flush := func() error {
		defer lines.Reset()
		files++
		return w.add(fmt.Sprintf("%s/%08d%s", stream, files, changesSuffix), lines.Bytes())
	}
	err = catchUp(ctx, s.Broker.Reader(bucket), after, func(m broker.Message) error {
		err := encoder.Encode(change{Key: strings.TrimPrefix(m.Subject, keyPrefix(stream)), Operation: m.Header.Get(operationHeader), Value: m.Data})
		if err != nil || lines.Len() < changesBytes {
			return err
		}
		return flush()
	})
	if err != nil || lines.Len() == 0 {
		return err
	}
	return flush()
}

// catchUp hands a bucket's messages past after to keep, until no key can be missing.
//
// It reads in rounds, each to the bucket's end as it was when the round began. A gap in
// the sequences is a key that was overwritten, perhaps past that end, so it begins another
// round. All rounds share one consumer, which gets a message as soon as it is stored:
// a new one for each round would always find gaps in a busy bucket.
func catchUp(ctx context.Context, bucket *broker.Stream, after uint64, keep func(broker.Message) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, catchUpTimeout, errChanging)
	defer cancel()
	round, err := bucket.State(ctx)
	if err != nil || round.LastSeq <= after {
		return err
	}
	err = bucket.Follow(ctx, broker.Range{After: after}, func(batch []broker.Message) (err error) {
		gap := false
		for _, m := range batch {
			gap, after = gap || m.Sequence != after+1, m.Sequence
			if err := keep(m); err != nil {
				return err
			}
			if !gap && after >= round.LastSeq {
				return errCaughtUp
			}
		}
		if gap {
			if round, err = bucket.State(ctx); err == nil && after >= round.LastSeq {
				return errCaughtUp
			}
		}
		return err
	})
	switch {
	case errors.Is(err, errCaughtUp):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return err
}

// applyChanges publishes a file of changes to a bucket's stream, in order.
func applyChanges(ctx context.Context, js jetstream.JetStream, stream string, lines []byte) error {
	for line := range bytes.Lines(lines) {
		var c change
		if err := json.Unmarshal(line, &c); err != nil {
			return fmt.Errorf("the backup is damaged: %w", err)
		}
		m := &nats.Msg{Subject: keyPrefix(stream) + c.Key, Data: c.Value}
		if c.Operation != "" {
			m.Header = nats.Header{operationHeader: {c.Operation}}
		}
		if _, err := js.PublishMsg(ctx, m); err != nil {
			return fmt.Errorf("restore %s: %w", stream, err)
		}
	}
	return nil
}
