// Package publish accepts events on behalf of the APIs, by writing them to
// the stream that NATS publishers write to.
package publish

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/tracing"
)

// Event is what a publisher sends.
type Event struct {
	// ID is generated if it is empty. Only a given one removes duplicates.
	ID       string
	Type     string
	Payload  []byte
	Channels []string
	// SubjectID says whom it is about, unless it is empty.
	SubjectID string
	// TraceParent and TraceState are passed on to the receiver, if they are well formed.
	TraceParent, TraceState string
}

// Receipt says that an event is durable.
type Receipt struct {
	ID        string `json:"id"`
	Duplicate bool   `json:"duplicate"`
}

// InvalidError refuses the event at Index, and with it all the others.
type InvalidError struct {
	Index int
	// TooLarge is set when the payload is over the limit.
	TooLarge bool
	Err      error
}

func (e *InvalidError) Error() string { return e.Err.Error() }

// Publisher is safe for concurrent use.
type Publisher struct {
	Broker   *broker.Broker
	Registry *registry.Registry
	Payloads *payload.Store
	// MaxPayload is in bytes.
	MaxPayload int
}

// Publish returns once all the events are durable. It stores none if one is
// invalid ([*InvalidError]) or the server is behind ([broker.ErrBusy], [registry.ErrChecksBusy]).
// After any other error some may have been stored, and ids make it safe to send them again.
func (p *Publisher) Publish(ctx context.Context, scheme string, batch []Event) ([]Receipt, error) {
	msgs := make([]*nats.Msg, len(batch))
	receipts := make([]Receipt, len(batch))
	for i, e := range batch {
		var err error
		if msgs[i], receipts[i].ID, err = p.message(ctx, scheme, i, e); err != nil {
			return nil, err
		}
	}
	acks, err := p.Broker.Events.TryWrite(ctx, msgs...)
	if err != nil {
		return nil, err
	}
	for i, ack := range acks {
		receipts[i].Duplicate = ack.Duplicate
	}
	return receipts, nil
}

// message returns the event at an index of its batch as the stream takes it, and its id.
func (p *Publisher) message(ctx context.Context, scheme string, index int, e Event) (_ *nats.Msg, id string, _ error) {
	id, eventType := strings.TrimSpace(e.ID), strings.TrimSpace(e.Type)
	if err := p.check(id, eventType, e.Payload); err != nil {
		return nil, id, &InvalidError{Index: index, TooLarge: len(e.Payload) > p.MaxPayload, Err: err}
	}
	if err := p.Registry.CheckEvent(ctx, scheme, eventType, e.Payload); errors.Is(err, registry.ErrChecksBusy) {
		return nil, id, err
	} else if err != nil {
		return nil, id, &InvalidError{Index: index, Err: err}
	}
	header := nats.Header{}
	p.Registry.MarkAccepted(header)
	if channels, err := events.CleanChannels(e.Channels); err != nil {
		return nil, id, &InvalidError{Index: index, Err: fmt.Errorf("channels: %w", err)}
	} else if len(channels) > 0 {
		header.Set(events.HeaderChannels, events.JoinChannels(channels))
	}
	subject := strings.TrimSpace(e.SubjectID)
	if subject != "" {
		if err := events.CheckSubjectID(subject); err != nil {
			return nil, id, &InvalidError{Index: index, Err: fmt.Errorf("subjectId: %w", err)}
		}
	}
	if id == "" {
		id = events.NewID().String()
	} else {
		header.Set(jetstream.MsgIDHeader, events.MsgID(scheme, id))
	}
	header.Set(events.HeaderEventID, id)
	tracing.Clean(e.TraceParent, e.TraceState).Write(header)
	msg := &nats.Msg{Subject: events.PublishSubject(scheme, eventType), Header: header, Data: e.Payload}
	p.Payloads.Protect(msg, scheme, subject)
	return msg, id, nil
}

func (p *Publisher) check(id, eventType string, data []byte) error {
	if err := events.CheckEventType(eventType); err != nil {
		return fmt.Errorf("type: %w", err)
	}
	if err := events.CheckEventID(id); err != nil {
		return fmt.Errorf("id: %w", err)
	}
	if err := events.CheckPayload(data, p.MaxPayload); err != nil {
		return fmt.Errorf("data: %w", err)
	}
	return nil
}
