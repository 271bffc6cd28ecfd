// Package broker is the services' way to JetStream: it defines the streams,
// writes to them in groups, and follows them in order.
package broker

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/hookline/hookline/events"
)

// inboxPrefix keeps replies to the services out of _INBOX.>, which the auditor may read.
const inboxPrefix = "_HOOKLINE"

// Config describes the connection and the streams.
type Config struct {
	// URL is empty for the embedded server, which Options then name.
	URL     string
	Options []nats.Option
	// Replicas is 1 if zero.
	Replicas     int
	DedupeWindow time.Duration
	// AtomicBatches groups writes so that they share their fsyncs. It pays only
	// where the server syncs each write.
	AtomicBatches bool
	// Syncer, if set, makes events, facts and sealed payloads durable, which then need no atomic batches.
	Syncer Syncer
	// MaxConsumers is how many consumers the account allows a stream, or zero for no limit.
	MaxConsumers int
	Log          zerolog.Logger
}

// Broker is an open connection on which every stream exists.
type Broker struct {
	Conn *nats.Conn
	JS   jetstream.JetStream

	Events, Log, Dead, Retry, Progress, Payloads *Stream
	// Config holds schemes, webhooks, tokens and settings. Only the registry uses it.
	Config jetstream.KeyValue
	// ConfigStream is the stream behind Config, for following it and for writes that share their fsyncs.
	ConfigStream *Stream
	// State holds the services' small, durable notes, such as their positions.
	State jetstream.KeyValue
	// RecordID tells this record from any other, so that views of another are not taken for its own.
	RecordID string
	// Full, while set, keeps what room is left from [Stream.TryWrite], for the work that is already owed.
	Full atomic.Bool
	// Room shares that out.
	Room Room

	cfg    Config
	leases jetstream.KeyValue
	// leaseStream is behind leases, and has no writer.
	leaseStream *Stream
	// echo is a subject on which this connection answers.
	echo string
}

// Open connects, and creates or updates the streams. Copies may do so at once.
func Open(ctx context.Context, cfg Config) (*Broker, error) {
	cfg.Replicas = max(cfg.Replicas, 1)
	conn, err := nats.Connect(cfg.URL, append(connectOptions(cfg.Log), cfg.Options...)...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	b := &Broker{Conn: conn, cfg: cfg}
	b.JS, err = jetstream.New(conn, jetstream.WithPublishAsyncTimeout(writeTimeout), jetstream.WithPublishAsyncMaxPending(8*maxBatchMessages))
	if err == nil {
		err = b.provision(ctx)
	}
	if err == nil && cfg.Replicas > 1 {
		err = b.watchReach()
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func connectOptions(log zerolog.Logger) []nats.Option {
	return []nats.Option{
		nats.Name("hookline"),
		nats.CustomInboxPrefix(inboxPrefix),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(250 * time.Millisecond),
		// A write must fail while the link is down. Buffered, it would be stored
		// after its caller had given up and written again.
		nats.ReconnectBufSize(-1),
		nats.PingInterval(2 * time.Second),
		nats.MaxPingsOutstanding(3),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warn().Err(err).Msg("lost the connection to NATS")
			}
		}),
		nats.ReconnectHandler(func(*nats.Conn) { log.Info().Msg("connected to NATS again") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			log.Error().Err(err).Msg("NATS reported an error")
		}),
	}
}

// Close fails the writes that still wait, and disconnects.
func (b *Broker) Close() {
	for _, s := range []*Stream{b.Events, b.Log, b.Dead, b.Retry, b.Progress, b.Payloads, b.ConfigStream} {
		if s != nil {
			s.writer.stop()
		}
	}
	_ = b.Conn.FlushTimeout(time.Second) // Acknowledgments that miss it cause repeats, not losses.
	b.Conn.Close()
}

// Shared reports whether other Hookline processes may use the same streams.
func (b *Broker) Shared() bool { return b.cfg.URL != "" }

// DedupeWindow is that of [Config].
func (b *Broker) DedupeWindow() time.Duration { return b.cfg.DedupeWindow }

// MaxConsumers is that of [Config].
func (b *Broker) MaxConsumers() int { return b.cfg.MaxConsumers }

// factOverhead bounds what a fact holds besides its payload, NATS headers included.
const factOverhead = 32 << 10

// MaxPayload returns the largest payload whose facts the server can carry. As
// a JSON string, a payload at most doubles.
func (b *Broker) MaxPayload() int { return (int(b.Conn.MaxPayload()) - factOverhead) / 2 }

// FactMsg returns the message that stores f in the record.
func FactMsg(f events.Fact) (*nats.Msg, error) {
	data, err := f.MarshalJSON()
	return &nats.Msg{Subject: f.NATSSubject(), Data: data}, err
}

// Fits reports whether one fact can hold an event's payload and a transformation's result.
func (b *Broker) Fits(payload, body string) bool {
	return len(payload)+len(body) <= b.MaxPayload() || b.roomBeside(payload, body) >= factOverhead
}

// roomBeside returns the bytes that some payloads leave of a message.
func (b *Broker) roomBeside(payloads ...string) int {
	room := int(b.Conn.MaxPayload())
	for _, payload := range payloads {
		quoted, _ := jsontext.AppendQuote(nil, payload) // It is UTF-8.
		room -= len(quoted)
	}
	return room
}

// Fitting returns as much of m as a fact can hold beside its payloads. That is all of it,
// unless they are near [Broker.MaxPayload] and nearly every byte of them is escaped.
func (b *Broker) Fitting(m *events.Matching, payloads ...string) *events.Matching {
	size := 0
	for _, payload := range payloads {
		size += len(payload)
	}
	const ample = 8 * factOverhead // More than the longest channels and reasons, escaped.
	if m == nil || size+ample < b.MaxPayload() {
		return m
	}
	room := b.roomBeside(payloads...) - factOverhead/2
	for _, m := range []*events.Matching{m, events.NewMatching(m.Channels, nil)} {
		if encoded, _ := json.Marshal(m, jsontext.AllowInvalidUTF8(true)); len(encoded) <= room {
			return m
		}
	}
	return nil
}

// FactMsgs is [FactMsg] for several facts.
func FactMsgs(facts ...events.Fact) ([]*nats.Msg, error) {
	msgs := make([]*nats.Msg, len(facts))
	for i, f := range facts {
		var err error
		if msgs[i], err = FactMsg(f); err != nil {
			return nil, err
		}
	}
	return msgs, nil
}

// Record appends facts to the record, in order, and returns once they are durable.
func (b *Broker) Record(ctx context.Context, facts ...events.Fact) error {
	msgs, err := FactMsgs(facts...)
	if err == nil {
		_, err = b.Log.Write(ctx, msgs...)
	}
	return err
}

// PublishDeadLetter waits out failures, until ctx ends. A second letter for one log is dropped if it comes soon.
func (b *Broker) PublishDeadLetter(ctx context.Context, webhook uuid.UUID, letter events.Fact) error {
	msg, err := FactMsg(letter)
	if err == nil {
		msg.Subject, msg.Header = events.DeadSubject(letter.Scheme, webhook), nats.Header{jetstream.MsgIDHeader: {letter.Subject}}
		_, err = b.Dead.WritePatiently(ctx, msg)
	}
	return err
}

// Stream is a stream with a writer of its own.
type Stream struct {
	jetstream.Stream
	name   string
	broker *Broker
	writer *writer
	syncs  syncs
	// public means that others than Hookline write to it.
	public bool
}

// State returns the stream's present extent, all of which is durable.
func (s *Stream) State(ctx context.Context) (jetstream.StreamState, error) {
	info, err := s.Info(ctx)
	if err != nil {
		return jetstream.StreamState{}, fmt.Errorf("read %s: %w", s.name, err)
	}
	return info.State, s.syncs.through(info.State.LastSeq)
}

// Now reads the clock that dates the stream's messages. None that it holds is later.
func (s *Stream) Now(ctx context.Context) (time.Time, error) {
	info, err := s.Info(ctx)
	if err != nil {
		return time.Time{}, fmt.Errorf("read %s: %w", s.name, err)
	}
	if info.State.LastTime.After(info.TimeStamp) {
		return info.State.LastTime, nil
	}
	return info.TimeStamp, nil
}

// Subjects counts the messages on each subject that matches filter.
func (s *Stream) Subjects(ctx context.Context, filter string) (map[string]uint64, error) {
	info, err := s.Info(ctx, jetstream.WithSubjectFilter(filter))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", s.name, err)
	}
	return info.State.Subjects, nil
}

// ErrClosed is returned by writes to a closed broker.
var ErrClosed = errors.New("the connection to NATS is closed")
