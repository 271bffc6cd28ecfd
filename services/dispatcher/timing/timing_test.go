// Package timing_test runs the dispatcher and JetStream on a clock that moves only while both wait, so
// that times are exact on any machine. nats.go shares its timers within a process, and timers cannot
// cross from one clock to another, so this package has a single test.
package timing_test

import (
	"context"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/metrics"
	"github.com/hookline/hookline/internal/payload/payloadtest"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/registry/registrytest"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/services/dispatcher"
)

const ms, s = time.Millisecond, time.Second

// story is one webhook, whose receiver gives one answer to all automatic attempts.
type story struct {
	schedule []time.Duration
	edit     func(*registry.Draft)
	events   int
	answer   policy.Outcome
	takes    time.Duration
	// meddle is done five seconds after the request, and manual is the answer to a manual retry.
	meddle func(context.Context, scene) error
	manual policy.Outcome
	// gaps are the times from the request to the first attempt, and then between the attempts' starts.
	gaps []time.Duration
}

type scene struct {
	broker   *broker.Broker
	webhooks *registry.Registry
	hook     *registry.Webhook
	log      events.Fact
}

func retryByHand(ctx context.Context, in scene) error {
	request := in.log.Data.(*events.DeliveryRequested).Request
	return in.broker.Record(ctx, events.New(in.log.Scheme, in.log.Subject, &events.DeliveryRetryRequested{Request: request, Attempts: 1, Status: events.Retrying}))
}

func deleteWebhook(ctx context.Context, in scene) error {
	return in.webhooks.DeleteWebhook(ctx, registry.AdminActor, in.hook.SchemeID, in.hook.ID)
}

func resumeAfter(wait time.Duration) func(context.Context, scene) error {
	return func(ctx context.Context, in scene) error {
		time.Sleep(wait)
		_, err := in.webhooks.UpdateWebhook(ctx, registry.AdminActor, in.hook.SchemeID, in.hook.ID, func(d *registry.Draft) error {
			d.Status = events.Active
			return nil
		})
		return err
	}
}

func deleteScheme(ctx context.Context, in scene) error {
	return in.webhooks.DeleteScheme(ctx, registry.AdminActor, in.hook.SchemeID)
}

var (
	failure = policy.Outcome{StatusCode: 500}
	success = policy.Outcome{StatusCode: 200}
)

var stories = map[string]story{
	"short waits":                     {schedule: []time.Duration{100 * ms, 100 * ms, 250 * ms}, answer: failure, gaps: []time.Duration{0, 100 * ms, 100 * ms, 250 * ms}},
	"growing waits":                   {schedule: []time.Duration{s, 5 * s, 30 * s, 3 * time.Minute}, answer: failure, gaps: []time.Duration{0, s, 5 * s, 30 * s, 3 * time.Minute}},
	"waits that shrink":               {schedule: []time.Duration{time.Minute, 2 * s, 20 * s, 100 * ms}, answer: failure, gaps: []time.Duration{0, time.Minute, 2 * s, 20 * s, 100 * ms}},
	"attempts that outlast the waits": {schedule: []time.Duration{s, s}, answer: failure, takes: 7 * s, gaps: []time.Duration{0, 8 * s, 8 * s}},
	"Retry-After": {
		schedule: []time.Duration{s, 50 * s, time.Minute}, answer: policy.Outcome{StatusCode: 429, RetryAfter: "7"}, gaps: []time.Duration{0, 7 * s, 50 * s, time.Minute},
	},
	"a manual failure": {
		schedule: []time.Duration{time.Minute, s}, answer: failure, meddle: retryByHand, manual: failure, gaps: []time.Duration{0, 5 * s, 55 * s, s},
	},
	"a manual success":  {schedule: []time.Duration{time.Minute}, answer: failure, meddle: retryByHand, manual: success, gaps: []time.Duration{0, 5 * s}},
	"a deleted webhook": {schedule: []time.Duration{10 * s}, answer: failure, meddle: deleteWebhook, gaps: []time.Duration{0}},
	"a deleted scheme":  {schedule: []time.Duration{10 * s}, answer: failure, meddle: deleteScheme, gaps: []time.Duration{0}},
	"a rate limit":      {edit: func(d *registry.Draft) { d.RateLimit = 4 }, events: 6, answer: success, gaps: []time.Duration{0, 250 * ms, 250 * ms, 250 * ms, 250 * ms, 250 * ms}},
	"a rate limit that spans the crash": {
		edit: func(d *registry.Draft) { d.RateLimit = 1.0 / 32 }, events: 4, answer: success, gaps: []time.Duration{0, 32 * s, crashAt, 32 * s},
	},
	"a very low one": {edit: func(d *registry.Draft) { d.RateLimit = 1.0 / 128 }, events: 3, answer: success, gaps: []time.Duration{0, 128 * s, 128 * s}},
	"a very low one, used just before the crash": {
		edit: func(d *registry.Draft) { d.RateLimit, d.Status = 1.0/128, events.Paused }, events: 2, answer: success, meddle: resumeAfter(crashAt - 5*s - 100*ms),
		gaps: []time.Duration{crashAt - 100*ms, 128 * s},
	},
	"a very low one, first used after the crash": {
		edit: func(d *registry.Draft) { d.RateLimit, d.Status = 1.0/8192, events.Paused }, answer: success, meddle: resumeAfter(crashAt),
		gaps: []time.Duration{crashAt + time.Minute},
	},
	"two slots": {edit: func(d *registry.Draft) { d.MaxConcurrency = 2 }, events: 5, answer: success, takes: 3 * s, gaps: []time.Duration{0, 0, 3 * s, 0, 3 * s}},
	"order":     {schedule: []time.Duration{2 * s}, edit: func(d *registry.Draft) { d.Ordered = true }, events: 2, answer: failure, gaps: []time.Duration{0, 2 * s, 0, 2 * s}},
}

// crashAt is when no request is open.
const crashAt = 45 * s

type receivers struct {
	mu      sync.Mutex
	stories map[uuid.UUID]string
	starts  map[string][]time.Time
}

func (r *receivers) Deliver(_ context.Context, m destination.Message) destination.Outcome {
	r.mu.Lock()
	name := r.stories[m.Webhook.ID]
	r.starts[name] = append(r.starts[name], time.Now())
	r.mu.Unlock()
	if time.Sleep(stories[name].takes); m.Manual != nil {
		return destination.Outcome{Outcome: stories[name].manual}
	}
	return destination.Outcome{Outcome: stories[name].answer}
}

func (c story) draft() registry.Draft {
	standard, _ := policy.Load("standard") // It honours Retry-After.
	d := registry.Draft{URL: "https://receiver.example", Policy: standard}
	d.Policy.Schedule, d.Policy.Jitter = []policy.Duration{}, policy.Jitter{}
	for _, wait := range c.schedule {
		d.Policy.Schedule = append(d.Policy.Schedule, policy.Duration(wait))
	}
	if c.edit != nil {
		c.edit(&d)
	}
	return d
}

func TestAttemptsBeginOnTimeBeforeAndAfterACrash(t *testing.T) {
	defer runtime.GC() // Two collections empty the pool of timers, for -count.
	defer runtime.GC()
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Hour) }) // For the goroutines that outlive a server.
		b := brokertest.New(t)
		all, webhooks := &receivers{stories: map[uuid.UUID]string{}, starts: map[string][]time.Time{}}, registrytest.New(t, b)
		var requests []events.Fact
		for name, c := range stories {
			scheme := "s" + strconv.Itoa(len(all.stories))
			_, err := webhooks.CreateScheme(t.Context(), registry.AdminActor, scheme, "")
			require.NoError(t, err)
			hook, err := webhooks.CreateWebhook(t.Context(), registry.AdminActor, scheme, events.NewID(), c.draft())
			require.NoError(t, err)
			all.stories[hook.ID] = name
			for n := range max(c.events, 1) {
				requests = append(requests, events.NewLog(hook.SchemeID, hook.Request(strconv.Itoa(n), "a", "1")))
			}
			if in := (scene{b, webhooks, hook, requests[len(requests)-1]}); c.meddle != nil {
				time.AfterFunc(6*s, func() { assert.NoError(t, c.meddle(t.Context(), in)) })
			}
		}
		d, err := dispatcher.New(dispatcher.Config{Broker: b, Registry: webhooks, Payloads: payloadtest.New(t, b, webhooks), Destination: all, Metrics: metrics.New(), Log: zerolog.Nop()})
		require.NoError(t, err)
		runFor := func(life time.Duration) {
			ctx, cancel := context.WithTimeoutCause(t.Context(), life, broker.ErrLeadLost)
			defer cancel()
			require.ErrorIs(t, d.Run(ctx), broker.ErrLeadLost)
		}

		requested := time.Now().Add(s)
		time.AfterFunc(s, func() { assert.NoError(t, b.Record(t.Context(), requests...)) })
		runFor(s + crashAt)
		runFor(4 * time.Minute)

		for name, c := range stories {
			var gaps []time.Duration
			last := requested
			for _, start := range all.starts[name] {
				gaps, last = append(gaps, start.Sub(last)), start
			}
			assert.Equal(t, c.gaps, gaps, name)
		}
	})
}
