// Package source takes events from streams that a team already has.
//
// JetStream's own sources and transforms copy them into HOOKLINE_SOURCED, and a
// relay moves them on. Sourced straight into HOOKLINE_EVENTS, a message would be
// dropped whenever another scheme had used its Nats-Msg-Id.
package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/hookline/hookline/internal/broker"
)

const (
	// Stream holds sourced messages until they are relayed. It remembers no ids.
	Stream       = "HOOKLINE_SOURCED"
	stagedPrefix = "hookline.sourced."
)

// Relay must run in one process at a time.
type Relay struct {
	broker *broker.Broker
	staged *broker.Stream
}

// Open makes JetStream source what the mappings name, and nothing else. A stream
// that was never a source is taken from its end, so that its history is not sent to today's webhooks.
func Open(ctx context.Context, b *broker.Broker, mappings []Mapping, log zerolog.Logger) (*Relay, error) {
	sources, err := resolve(ctx, b.JS, mappings)
	if err != nil {
		return nil, err
	}
	var present []*jetstream.StreamSource
	if stream, err := b.JS.Stream(ctx, Stream); err == nil {
		present = stream.CachedInfo().Config.Sources
	} else if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, fmt.Errorf("read %s: %w", Stream, err)
	}
	for i, source := range sources {
		if at := slices.IndexFunc(present, func(p *jetstream.StreamSource) bool {
			return p.Name == source.Name && slices.Equal(p.SubjectTransforms, source.SubjectTransforms)
		}); at >= 0 {
			sources[i] = present[at]
			continue
		}
		if source.OptStartSeq, err = startOf(ctx, b, source.Name); err != nil {
			return nil, err
		}
		log.Info().Str("stream", source.Name).Uint64("sequence", source.OptStartSeq).Msg("taking events from a stream")
	}
	stream, err := b.JS.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
		Name: Stream, Description: "Events of other streams, on their way in",
		Sources: sources, Replicas: b.Events.CachedInfo().Config.Replicas,
	})
	if err != nil {
		return nil, fmt.Errorf("create stream %s: %w", Stream, err)
	}
	return &Relay{broker: b, staged: b.Reader(stream)}, nil
}

// resolve gives each stream one source, so that its messages stay in order.
func resolve(ctx context.Context, js jetstream.JetStream, mappings []Mapping) (sources []*jetstream.StreamSource, err error) {
	for _, m := range mappings {
		if m.Stream == "" {
			if m.Stream, err = js.StreamNameBySubject(ctx, m.Transform.Source); err != nil {
				return nil, fmt.Errorf("find the stream of %s in the account: %w", m.Transform.Source, err)
			}
		}
		if strings.HasPrefix(strings.TrimPrefix(m.Stream, "KV_"), "HOOKLINE_") {
			return nil, fmt.Errorf("%s is one of Hookline's own streams", m.Stream)
		}
		at := slices.IndexFunc(sources, func(s *jetstream.StreamSource) bool { return s.Name == m.Stream })
		if at < 0 {
			at, sources = len(sources), append(sources, &jetstream.StreamSource{Name: m.Stream})
		}
		sources[at].SubjectTransforms = append(sources[at].SubjectTransforms, m.Transform)
	}
	return sources, nil
}

// startOf returns the first sequence of a stream that has not been relayed.
func startOf(ctx context.Context, b *broker.Broker, name string) (uint64, error) {
	stream, err := b.JS.Stream(ctx, name)
	if err != nil {
		return 0, fmt.Errorf("read the stream %s: %w", name, err)
	}
	info := stream.CachedInfo()
	if info.Config.Retention == jetstream.WorkQueuePolicy {
		return 0, fmt.Errorf("%s is a work queue, whose messages Hookline would take from its workers", name)
	}
	at, err := loadCursor(ctx, b, name, cursor{Sequence: info.State.LastSeq})
	if err != nil || at.Sequence <= info.State.LastSeq {
		return at.Sequence + 1, err
	}
	return 1, saveCursor(ctx, b, name, cursor{}) // The stream was made anew.
}
