package broker

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
)

// The private streams and buckets.
const (
	RetryStream    = "HOOKLINE_RETRY"
	ProgressStream = "HOOKLINE_PROGRESS"
	ConfigBucket   = "HOOKLINE_CONFIG"
	StateBucket    = "HOOKLINE_STATE"
	LeaseBucket    = "HOOKLINE_LEASES"

	// ConfigSubjectPrefix is followed by a key of ConfigBucket.
	ConfigSubjectPrefix = "$KV." + ConfigBucket + "."
	// RetryPrefix is followed by the tokens that package workqueue describes.
	RetryPrefix = "hookline.retry."
	// ProgressPrefix is followed by a log's id.
	ProgressPrefix = "hookline.progress."
	// PayloadPrefix is followed by a scheme's id.
	PayloadPrefix = "hookline.payload."
	// PaddingSubject has the messages of HOOKLINE_EVENTS that are no events, and only fill up a file.
	PaddingSubject = events.PublishPrefix + events.ServerScope + ".padding"
)

func retryStreamConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:        RetryStream,
		Description: "The work queue: deliveries that wait",
		Subjects:    []string{RetryPrefix + ">"},
		// Under work-queue retention each consumer would be a Raft group, and its
		// state could remove messages. Here only the dispatcher removes them.
		Retention:          jetstream.LimitsPolicy,
		Discard:            jetstream.DiscardNew,
		Duplicates:         20 * time.Second,
		AllowAtomicPublish: true,
	}
}

func progressStreamConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:               ProgressStream,
		Description:        "The states of logs that have changed while in the work queue",
		Subjects:           []string{ProgressPrefix + "*"},
		MaxMsgsPerSubject:  1,
		AllowMsgTTL:        true,
		AllowAtomicPublish: true,
	}
}

func payloadStreamConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:        events.PayloadStream,
		Description: "Sealed payloads",
		Subjects:    []string{PayloadPrefix + "*"},
		Discard:     jetstream.DiscardNew,
		// No limit in effect, but with any NATS makes blocks of 4 MB and not 8. A cold read loads a whole one, and an erasure writes one.
		MaxMsgsPerSubject:  1 << 50,
		AllowAtomicPublish: true,
	}
}

// bucketConfig is the stream that the client makes for a bucket, less AllowDirect.
// With that any replica answers a read, even one that is minutes behind.
func bucketConfig(bucket string) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:              "KV_" + bucket,
		Subjects:          []string{"$KV." + bucket + ".>"},
		Discard:           jetstream.DiscardNew,
		MaxMsgsPerSubject: 1,
		MaxConsumers:      -1,
		AllowRollup:       true,
		DenyDelete:        true,
	}
}

func (b *Broker) provision(ctx context.Context) error {
	retry := retryStreamConfig()
	if b.Shared() && b.cfg.MaxConsumers == 0 {
		// It would otherwise get the server's default_max_consumers, which no client can see, and which could stop retries.
		retry.MaxConsumers = 1000
	}
	for _, s := range []struct {
		field  **Stream
		config jetstream.StreamConfig
	}{
		{&b.Events, events.PublishStreamConfig(b.cfg.DedupeWindow)},
		{&b.Log, events.LogStreamConfig()},
		{&b.Dead, events.DeadStreamConfig()},
		{&b.Retry, retry},
		{&b.Progress, progressStreamConfig()},
		{&b.Payloads, payloadStreamConfig()},
	} {
		s.config.Replicas = b.cfg.Replicas
		stream, err := askAgain(ctx, b.JS.CreateOrUpdateStream, s.config)
		if err != nil {
			return fmt.Errorf("create stream %s: %w", s.config.Name, err)
		}
		public := s.config.Name == events.EventsStream
		writing := writerConfig{js: b.JS, atomic: b.cfg.AtomicBatches, interactive: public, sole: !public && !b.Shared(), gapless: !public && b.Shared()}
		if s.config.Name == events.PayloadStream { // Their order does not matter, and their facts wait for them.
			writing.interactive, writing.gapless = true, false
		}
		if b.cfg.Syncer != nil && (public || s.config.Name == events.LogStream || s.config.Name == events.PayloadStream) {
			writing.atomic, writing.syncs = false, syncs{b.cfg.Syncer, s.config.Name}
		}
		*s.field = &Stream{Stream: stream, name: s.config.Name, broker: b, writer: startWriter(writing), syncs: writing.syncs, public: public}
	}

	config := bucketConfig(ConfigBucket)
	config.AllowAtomicPublish = true // A bucket's own writes each cost an fsync, and thousands of webhooks can change at once.
	var err error
	if b.Config, b.ConfigStream, err = b.bucket(ctx, config); err != nil {
		return err
	}
	b.ConfigStream.writer = startWriter(writerConfig{js: b.JS, atomic: b.cfg.AtomicBatches, interactive: true})
	if b.State, _, err = b.bucket(ctx, bucketConfig(StateBucket)); err != nil {
		return err
	}
	if b.Shared() {
		config = bucketConfig(LeaseBucket)
		config.MaxAge = leaseTTL
		if b.leases, b.leaseStream, err = b.bucket(ctx, config); err != nil {
			return err
		}
	}
	id, err := b.Once(ctx, "record-id", []byte(uuid.NewString()))
	b.RecordID = string(id)
	return err
}

func (b *Broker) bucket(ctx context.Context, config jetstream.StreamConfig) (bucket jetstream.KeyValue, _ *Stream, _ error) {
	config.Replicas = b.cfg.Replicas
	name := strings.TrimPrefix(config.Name, "KV_")
	stream, err := askAgain(ctx, b.JS.CreateOrUpdateStream, config)
	if err == nil {
		bucket, err = askAgain(ctx, b.JS.KeyValue, name)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("create bucket %s: %w", name, err)
	}
	return hedgedBucket{bucket, b}, &Stream{Stream: stream, name: name, broker: b}, nil
}

// askAgain repeats a request that got no answer, up to four times. When copies create
// one stream at once a cluster may answer none of them, so they come back at different times.
func askAgain[Request, Answer any](ctx context.Context, ask func(context.Context, Request) (Answer, error), request Request) (Answer, error) {
	for patience := 500 * time.Millisecond; ; patience *= 2 {
		asking, cancel := context.WithTimeout(ctx, patience+rand.N(patience)) //nolint:gosec // Jitter guards no secret.
		answer, err := ask(asking, request)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil || patience > 5*time.Second {
			return answer, err
		}
	}
}

// Once stores value under key in State unless the key is taken, and returns what is stored.
func (b *Broker) Once(ctx context.Context, key string, value []byte) ([]byte, error) {
	_, err := b.State.Create(ctx, key, value)
	if err == nil {
		return value, nil
	}
	if !IsConflict(err) {
		return nil, fmt.Errorf("store %s: %w", key, err)
	}
	entry, err := b.State.Get(ctx, key)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", key, err)
	}
	return entry.Value(), nil
}
