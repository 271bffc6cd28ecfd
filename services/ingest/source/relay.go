package source

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/tracing"
)

const (
	cursorPrefix = "source."
	// maxHeader is past the longest id, so that ingest rejects one that is cut.
	maxHeader = 1024
)

// cursor is the last message of a team's stream that has been relayed. JetStream
// keeps a position too, but a restore or a crash just after a purge can take that back.
type cursor struct {
	// Identity changes when the stream is made anew. Older servers give none.
	Identity string `json:"identity,omitempty"`
	Sequence uint64 `json:"sequence"`
}

// cursorKey spells a name in the few characters that a key may have.
func cursorKey(stream string) string { return fmt.Sprintf("%s%x", cursorPrefix, stream) }

// loadCursor stores first if the stream has no cursor yet.
func loadCursor(ctx context.Context, b *broker.Broker, stream string, first cursor) (at cursor, err error) {
	value, _ := json.Marshal(first) // A string and a number.
	if value, err = b.Once(ctx, cursorKey(stream), value); err == nil {
		err = json.Unmarshal(value, &at)
	}
	return at, err
}

func saveCursor(ctx context.Context, b *broker.Broker, stream string, at cursor) error {
	value, _ := json.Marshal(at) // A string and a number.
	if _, err := b.State.Put(ctx, cursorKey(stream), value); err != nil {
		return fmt.Errorf("save the position in %s: %w", stream, err)
	}
	return nil
}

// origin reads the header that JetStream adds: stream, sequence, filter, destination, subject and identity.
func origin(m broker.Message) (stream string, at cursor) {
	var fields [6]string
	copy(fields[:], strings.Split(m.Header.Get("Nats-Stream-Source"), " "))
	at.Sequence, _ = strconv.ParseUint(fields[1], 10, 64)
	at.Identity = fields[5]
	return fields[0], at
}

// Run relays until ctx ends or a write fails. What a crash makes it relay twice, HOOKLINE_EVENTS drops by its id.
func (r *Relay) Run(ctx context.Context) error {
	cursors := map[string]cursor{}
	return r.staged.Follow(ctx, broker.Range{}, func(batch []broker.Message) error {
		var msgs []*nats.Msg
		moved := map[string]bool{}
		for _, m := range batch {
			stream, at := origin(m)
			last, known := cursors[stream]
			if !known {
				var err error
				if last, err = r.meet(ctx, stream); err != nil {
					return err
				}
				cursors[stream] = last
			}
			if at.Sequence > last.Sequence || (last.Identity != "" && at.Identity != last.Identity) {
				cursors[stream], moved[stream] = at, true
				msgs = append(msgs, event(m, r.broker.MaxPayload()))
			}
		}
		if _, err := r.broker.Events.Write(ctx, msgs...); err != nil {
			return err
		}
		for stream := range moved {
			if err := saveCursor(ctx, r.broker, stream, cursors[stream]); err != nil {
				return err
			}
		}
		return r.staged.Purge(ctx, jetstream.WithPurgeSequence(batch[len(batch)-1].Sequence+1))
	})
}

// meet is called at a stream's first message. JetStream now has a position of
// its own, and would apply the starting one to a stream that is made anew, skipping its first events.
func (r *Relay) meet(ctx context.Context, stream string) (cursor, error) {
	info, err := r.staged.Info(ctx)
	if err != nil {
		return cursor{}, fmt.Errorf("read %s: %w", Stream, err)
	}
	for _, source := range info.Config.Sources {
		if source.Name == stream && source.OptStartSeq > 0 {
			source.OptStartSeq = 0
			if _, err := r.broker.JS.UpdateStream(ctx, info.Config); err != nil {
				return cursor{}, fmt.Errorf("update %s: %w", Stream, err)
			}
		}
	}
	return loadCursor(ctx, r.broker, stream, cursor{})
}

// event returns m as its publisher would have sent it to Hookline, with an id that is unique in its scheme alone.
func event(m broker.Message, maxPayload int) *nats.Msg {
	header := func(name string) string {
		for given := range m.Header {
			if value := strings.TrimSpace(m.Header.Get(given)); strings.EqualFold(given, name) {
				return value[:min(len(value), maxHeader)]
			}
		}
		return ""
	}
	rest := strings.TrimPrefix(m.Subject, stagedPrefix)
	scheme, _, _ := strings.Cut(rest, ".")
	id := cmp.Or(header(jetstream.MsgIDHeader), events.DeriveID(m.Stored, m.Sequence, uuid.Nil).String())
	// A payload that is cut is still too large, so it is rejected on the record and does not block the relay.
	out := &nats.Msg{Subject: events.PublishPrefix + rest, Header: nats.Header{}, Data: m.Data[:min(len(m.Data), maxPayload+1)]}
	out.Header.Set(jetstream.MsgIDHeader, events.MsgID(strings.ToLower(scheme), id))
	out.Header.Set(events.HeaderEventID, cmp.Or(header(events.HeaderEventID), id))
	if channels := events.ChannelsHeader(m.Header); channels != "" {
		// What is cut is still too long, like a payload.
		out.Header.Set(events.HeaderChannels, channels[:min(len(channels), 2*events.MaxChannelsHeader)])
	}
	if subject := header(events.HeaderSubjectID); subject != "" {
		out.Header.Set(events.HeaderSubjectID, subject)
	}
	tracing.Read(m.Header).Write(out.Header)
	return out
}
