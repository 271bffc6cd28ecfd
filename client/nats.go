package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/puback"
)

const (
	// minAtomicBatch is where a batch's four fsyncs become cheaper than one for each event.
	minAtomicBatch = 8
	maxAtomicBytes = 4 << 20
	// batchHeaderBytes bounds what an atomic batch adds to a message.
	batchHeaderBytes = 128
)

// NATSConfig says how a [NATSPublisher] publishes. The zero value will do.
type NATSConfig struct {
	// Scheme is an id, never a uid, and "default" if empty.
	Scheme string
	// PublishAttempts bounds the tries of one publish: 8 if zero.
	PublishAttempts int
	// AckTimeout is how long a message waits for its answer: 10 s if zero.
	AckTimeout time.Duration
}

// NATSPublisher publishes straight to JetStream, and is safe for concurrent use.
// It needs no more than the rights of the NATS user publisher.
//
// NATS knows neither the schemes nor --max-payload. An event for a scheme that
// does not exist, or one that is too large, gets a receipt and is then recorded
// as rejected.
type NATSPublisher struct {
	js  jetstream.JetStream
	cfg NATSConfig
}

// NewNATSPublisher makes no request. The connection stays the caller's to close.
func NewNATSPublisher(conn *nats.Conn, cfg NATSConfig) (p *NATSPublisher, err error) {
	if cfg.Scheme, err = events.ParseSchemeID(cmp.Or(cfg.Scheme, events.DefaultScheme)); err != nil {
		return nil, err
	}
	cfg.AckTimeout = cmp.Or(cfg.AckTimeout, 10*time.Second)
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(cfg.AckTimeout), jetstream.WithPublishAsyncTimeout(cfg.AckTimeout))
	if err != nil {
		return nil, err
	}
	return &NATSPublisher{js, cfg}, nil
}

// Publish returns once the event is durable. It tries again while the server is away or silent.
func (p *NATSPublisher) Publish(ctx context.Context, event Event) (Receipt, error) {
	receipts, err := p.PublishBatch(ctx, []Event{event})
	if err != nil {
		return Receipt{}, err
	}
	return receipts[0], nil
}

// PublishBatch publishes any number of events in order. Eight or more go as
// JetStream atomic batches, whose events share their fsyncs. An event that fails
// [Event.Validate], or that NATS could not carry, refuses them all. After any other
// error, the receipts are those of the leading events that are known to be durable.
func (p *NATSPublisher) PublishBatch(ctx context.Context, batch []Event) ([]Receipt, error) {
	ready, err := prepare(batch)
	if err != nil {
		return nil, err
	}
	rest := make([]*nats.Msg, len(ready))
	for i, e := range ready {
		rest[i] = &nats.Msg{Subject: events.PublishSubject(p.cfg.Scheme, e.Type), Data: e.Data, Header: nats.Header{
			jetstream.MsgIDHeader: {events.MsgID(p.cfg.Scheme, e.ID)}, events.HeaderEventID: {e.ID},
		}}
		if e.SubjectID != "" {
			rest[i].Header.Set(events.HeaderSubjectID, e.SubjectID)
		}
		if len(e.Channels) > 0 {
			rest[i].Header.Set(events.HeaderChannels, events.JoinChannels(e.Channels))
		}
		// The limit is 0 until the first connection is made.
		if limit := p.js.Conn().MaxPayload(); limit > 0 && int64(rest[i].Size()+batchHeaderBytes) > limit {
			return nil, fmt.Errorf("event %q has %d bytes: %w", e.ID, len(e.Data), nats.ErrMaxPayload)
		}
	}
	receipts := make([]Receipt, 0, len(rest))
	for len(rest) > 0 {
		var n, size int
		for n < min(len(rest), MaxBatch) && size < maxAtomicBytes {
			n, size = n+1, size+rest[n].Size()
		}
		var some []Receipt
		err := insist(ctx, p.cfg.PublishAttempts, func() (err error) {
			some, err = p.store(ctx, rest[:n])
			return err
		}, temporaryOverNATS)
		if err != nil {
			return receipts, fmt.Errorf("publish to %s: %w", rest[0].Subject, err)
		}
		receipts, rest = append(receipts, some...), rest[n:]
	}
	return receipts, nil
}

func (p *NATSPublisher) store(ctx context.Context, msgs []*nats.Msg) ([]Receipt, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if p.js.Conn().IsClosed() {
		return nil, nats.ErrConnectionClosed // The library's own error does not always wrap this one.
	}
	receipts := make([]Receipt, len(msgs))
	for i, m := range msgs {
		receipts[i].ID = m.Header.Get(events.HeaderEventID)
	}
	if len(msgs) >= minAtomicBatch {
		waiting, cancel := context.WithTimeout(ctx, p.cfg.AckTimeout)
		defer cancel()
		// A refused batch stores nothing. One duplicate id refuses it, and single writes tell which.
		if _, err := jetstreamext.PublishMsgBatch(waiting, p.js, msgs); !errors.As(err, new(*jetstream.APIError)) {
			return receipts, err
		}
	}
	answers, err := puback.Settle(ctx, msgs, func(msgs []*nats.Msg) ([]answer, error) { return p.storeEach(ctx, msgs) })
	for i := range answers {
		receipts[i].Duplicate = answers[i].duplicate
	}
	return receipts, err
}

type answer struct{ duplicate, pending bool }

func (a answer) Pending() bool { return a.pending }

func (p *NATSPublisher) storeEach(ctx context.Context, msgs []*nats.Msg) (answers []answer, err error) {
	futures := make([]jetstream.PubAckFuture, len(msgs))
	for i, m := range msgs {
		if futures[i], err = puback.Send(p.js, m); err != nil {
			return nil, err
		}
	}
	for _, future := range futures {
		select {
		case ack := <-future.Ok():
			answers = append(answers, answer{duplicate: ack.Duplicate})
		case err := <-future.Err():
			if !errors.Is(err, puback.ErrIDInProcess) {
				return nil, err
			}
			answers = append(answers, answer{pending: true})
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return answers, nil
}

func temporaryOverNATS(err error) (time.Duration, bool) {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return 0, refusal.Code >= 500 || refusal.Code == http.StatusTooManyRequests || errors.Is(err, puback.ErrIDInProcess)
	}
	return 0, !errors.Is(err, nats.ErrConnectionClosed) && !errors.Is(err, nats.ErrMaxPayload)
}
