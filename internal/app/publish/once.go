package publish

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

// requestHeader holds the name of the request that published an event, a space, and the time in its answer.
const requestHeader = "Hookline-Request"

// Request tells a repeat of a request from another that has the same event id.
type Request struct {
	// Name is the same for all its repeats, has no space, and is empty if it cannot be repeated.
	Name string
	At   time.Time
	// FreshID says that the event's id cannot have been used, so the stream need not remember it.
	FreshID bool
}

// Earlier is the event that already had an id.
type Earlier struct {
	// Message is nil unless the same request published it, at At.
	Message *broker.Message
	At      time.Time
}

// PublishFor is [Publisher.Publish] for one event. It returns nil unless the event is a duplicate.
func (p *Publisher) PublishFor(ctx context.Context, scheme string, e Event, by Request) (*Earlier, error) {
	msg, _, err := p.message(ctx, scheme, 0, e)
	if err != nil {
		return nil, err
	}
	by.mark(msg.Header)
	acks, err := p.Broker.Events.TryWrite(ctx, msg)
	if err != nil || !acks[0].Duplicate {
		return nil, err
	}
	earlier := &Earlier{}
	if by.Name == "" {
		return earlier, nil
	}
	return earlier, p.Broker.Events.Pick(ctx, []uint64{acks[0].Sequence}, func(m broker.Message) error {
		name, at, _ := strings.Cut(m.Header.Get(requestHeader), " ")
		if micros, err := strconv.ParseInt(at, 36, 64); err == nil && name == by.Name {
			earlier.Message, earlier.At = &m, events.Instant(time.UnixMicro(micros))
		}
		return nil
	})
}

func (r Request) mark(header nats.Header) {
	if r.FreshID {
		header.Del(jetstream.MsgIDHeader)
	}
	if r.Name != "" {
		header.Set(requestHeader, r.Name+" "+strconv.FormatInt(r.At.UnixMicro(), 36))
	}
}
