package dispatcher

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/destination/httpsender"
	"github.com/hookline/hookline/internal/guard"
	"github.com/hookline/hookline/internal/metrics"
	"github.com/hookline/hookline/internal/payload/payloadtest"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/registry/registrytest"
	"github.com/hookline/hookline/internal/workqueue"
	"github.com/hookline/hookline/policy"
)

const patient, often = 3 * time.Minute, 20 * time.Millisecond

// rig is one webhook and its receiver. Tests lay out the record as a crash would leave it, and then start the dispatcher.
type rig struct {
	t *testing.T
	Config
	hook   *registry.Webhook
	status atomic.Int32
	// arrived counts requests as they come, and requests as they are answered.
	arrived, requests atomic.Int32
	// gate, while it is locked, keeps the receiver from answering.
	gate sync.RWMutex
	// answer, if set, gives the status in place of the field.
	answer func(path, body string) int
}

func newRig(t *testing.T, schedule ...time.Duration) *rig {
	t.Parallel()
	return rigOn(t, brokertest.New(t), schedule...)
}

func rigOn(t *testing.T, b *broker.Broker, schedule ...time.Duration) *rig {
	addresses, err := guard.New([]string{"127.0.0.0/8"})
	require.NoError(t, err)
	r := &rig{t: t, Config: Config{
		Broker: b, Registry: registrytest.New(t, b), Destination: httpsender.New(httpsender.Config{Guard: addresses}), Metrics: metrics.New(), Log: zerolog.Nop(),
	}}
	r.Payloads = payloadtest.New(t, b, r.Registry)
	r.status.Store(http.StatusOK)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		r.arrived.Add(1)
		r.gate.RLock()
		defer r.gate.RUnlock()
		if r.answer == nil {
			w.WriteHeader(int(r.status.Load()))
		} else if err == nil {
			w.WriteHeader(r.answer(request.URL.Path, string(body)))
		}
		r.requests.Add(1)
	}))
	t.Cleanup(receiver.Close)
	r.hook = registrytest.Webhook(t, r.Registry, registry.Draft{URL: receiver.URL, Policy: waits(schedule...)})
	return r
}

func waits(schedule ...time.Duration) policy.Policy {
	rules := policy.Default()
	rules.Schedule, rules.Jitter, rules.OnExhausted = []policy.Duration{}, policy.Jitter{}, policy.DeadLetter
	rules.Timeout = policy.MaxTimeout
	for _, wait := range schedule {
		rules.Schedule = append(rules.Schedule, policy.Duration(wait))
	}
	return rules
}

// another adds a webhook like the rig's own.
func (r *rig) another(edit func(*registry.Draft)) *registry.Webhook {
	draft := r.hook.Draft()
	edit(&draft)
	return registrytest.Webhook(r.t, r.Registry, draft)
}

func (r *rig) change(edit func(*registry.Draft)) {
	_, err := r.Registry.UpdateWebhook(r.t.Context(), registry.AdminActor, r.hook.SchemeID, r.hook.ID, func(d *registry.Draft) error {
		edit(d)
		return nil
	})
	require.NoError(r.t, err)
}

func (r *rig) setStatus(status events.WebhookStatus) {
	r.change(func(d *registry.Draft) { d.Status = status })
}

// start returns a way to stop the dispatcher: cleanly with nil, or as a crash would with [broker.ErrLeadLost].
func (r *rig) start() (stop func(cause error), ended <-chan error) {
	d, err := New(r.Config)
	require.NoError(r.t, err)
	ctx, cancel := context.WithCancelCause(context.Background())
	result := make(chan error, 1)
	var running sync.WaitGroup
	running.Go(func() { result <- d.Run(ctx) })
	stop = func(cause error) {
		cancel(cause)
		running.Wait()
	}
	r.t.Cleanup(func() { stop(broker.ErrLeadLost) })
	return stop, result
}

func (r *rig) newLog() events.Fact { return logOf(r.hook, "1") }

func logOf(hook *registry.Webhook, payload string) events.Fact {
	return events.NewLog(hook.SchemeID, hook.Request("event", "a", payload))
}

func (r *rig) retryOf(log events.Fact, attempts int, status events.Status) events.Fact {
	return events.New(log.Scheme, log.Subject, &events.DeliveryRetryRequested{Request: r.hook.Request("event", "a", "1"), Attempts: attempts, Status: status})
}

// attempted is a log's nth attempt. A zero next makes it the last.
func (r *rig) attempted(log events.Fact, n, code int, next time.Time) events.Fact {
	data := &events.DeliveryAttempted{
		WebhookID: r.hook.ID, AutomaticAttempts: n, NextAttemptDate: next, Action: r.hook.Policy.ActionFor(policy.Outcome{StatusCode: code}),
		Attempt: events.Attempt{ID: events.NewID(), Number: n, Trigger: events.Automatic, StatusCode: &code, IsSuccessful: code == 200, CreatedDate: events.Now()},
	}
	return events.New(log.Scheme, log.Subject, data)
}

func (r *rig) record(facts ...events.Fact) {
	require.NoError(r.t, r.Broker.Record(r.t.Context(), facts...))
}

// awaitQueued waits until a checkpoint shows every request dealt with, and the work queue holds so many messages.
func (r *rig) awaitQueued(messages int) {
	r.t.Helper()
	require.Eventually(r.t, func() bool {
		record, err := r.Broker.Log.State(r.t.Context())
		floor, _ := workqueue.Floor(r.t.Context(), r.Broker)
		queue, queueErr := r.Broker.Retry.State(r.t.Context())
		return err == nil && queueErr == nil && floor == record.LastSeq && int(queue.Msgs) == messages
	}, patient, often)
}

func (r *rig) awaitIdle() {
	r.t.Helper()
	r.awaitQueued(0)
}

func (r *rig) timers() (all []*jetstream.ConsumerInfo) {
	for info := range r.Broker.Retry.ListConsumers(r.t.Context()).Info() {
		all = append(all, info)
	}
	return slices.DeleteFunc(all, func(info *jetstream.ConsumerInfo) bool { return info.Config.AckPolicy == jetstream.AckNonePolicy })
}

// awaitAsleep waits until the one timer has delivered the one message, and the dispatcher has had time to hand it back.
func (r *rig) awaitAsleep() (timer *jetstream.ConsumerInfo) {
	r.t.Helper()
	require.Eventually(r.t, func() bool {
		all := r.timers()
		if len(all) == 1 {
			timer = all[0]
		}
		return len(all) == 1 && timer.NumAckPending == 1
	}, patient, often)
	time.Sleep(10 * workqueue.ShortestSleep)
	return timer
}

// story is what the record says of a log since its request: each attempt's number, and each ending.
func (r *rig) story(log events.Fact) []string { return r.stories()[log.Subject] }

func (r *rig) stories() map[string][]string {
	all := map[string][]string{}
	for _, fact := range brokertest.Facts(r.t, r.Broker) {
		switch data := fact.Data.(type) {
		case *events.DeliveryAttempted:
			all[fact.Subject] = append(all[fact.Subject], strconv.Itoa(data.Attempt.Number))
		case *events.DeliveryFinished:
			all[fact.Subject] = append(all[fact.Subject], string(data.Status))
		}
	}
	return all
}
