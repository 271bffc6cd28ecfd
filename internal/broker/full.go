package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
)

// ErrFull is returned by a write for which there is no room.
var ErrFull = errors.New("the disk or JetStream's storage is full")

// storageRefusals are the server's and the account's.
var storageRefusals = []jetstream.ErrorCode{10023, 10002}

// markFull adds [ErrFull] to a refusal that means it.
func markFull(err error) error {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	// A store that fails has one code for every cause.
	if ok && (slices.Contains(storageRefusals, refusal.ErrorCode) || strings.Contains(refusal.Description, syscall.ENOSPC.Error())) {
		return fmt.Errorf("%w: %w", ErrFull, err)
	}
	return err
}

// TryRequest records requests that are new work, as manual retries are, and returns how
// many it has recorded. It stops with [ErrFull] where events are refused too.
func (b *Broker) TryRequest(ctx context.Context, requests ...events.Fact) (recorded int, err error) {
	msgs, err := FactMsgs(requests...)
	if err != nil {
		return 0, err
	}
	for some := range b.Room.Portions(msgs) {
		written, err := b.claimUnlessFull(ctx, some)
		if err != nil {
			return recorded, err
		}
		acks, err := b.Log.Write(ctx, some...)
		if written(acks); err != nil {
			return recorded, err
		}
		recorded += len(some)
	}
	return recorded, nil
}

// claimUnlessFull waits for earlier requests to be settled, but not for room to be made.
func (b *Broker) claimUnlessFull(ctx context.Context, requests []*nats.Msg) (written func([]Ack), err error) {
	for !b.Full.Load() && b.Room.Spare(ForEvents) >= 0 {
		claiming, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
		written, err = b.Room.Claim(claiming, requests)
		if cancel(); err == nil || ctx.Err() != nil {
			return written, err
		}
	}
	return nil, ErrFull
}
