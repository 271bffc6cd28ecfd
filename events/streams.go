package events

import (
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// The public streams.
const (
	EventsStream = "HOOKLINE_EVENTS"
	LogStream    = "HOOKLINE_LOG"
	DeadStream   = "HOOKLINE_DEAD"
)

// None of the streams sets MaxAge, which would remove messages that are still
// waiting. The retention job purges them instead.

// PublishStreamConfig defines the stream that takes published events, and
// remembers their ids for dedupeWindow.
func PublishStreamConfig(dedupeWindow time.Duration) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:               EventsStream,
		Description:        "Events as they were published",
		Subjects:           []string{PublishPrefix + ">"},
		Discard:            jetstream.DiscardNew,
		Duplicates:         dedupeWindow,
		DenyDelete:         true,
		AllowAtomicPublish: true,
	}
}

// LogStreamConfig defines the record. It refuses to delete a single fact.
func LogStreamConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:        LogStream,
		Description: "The record: one CloudEvent a fact",
		Subjects:    []string{LogPrefix + ">"},
		Discard:     jetstream.DiscardNew,
		// Only configuration facts carry a Nats-Msg-Id. A repeat after this is harmless.
		Duplicates:         20 * time.Second,
		DenyDelete:         true,
		AllowAtomicPublish: true,
	}
}

// DeadStreamConfig defines the stream of dead letters.
func DeadStreamConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:               DeadStream,
		Description:        "Deliveries that ended undelivered under a deadLetter policy",
		Subjects:           []string{DeadPrefix + ">"},
		Discard:            jetstream.DiscardNew,
		AllowAtomicPublish: true,
	}
}
