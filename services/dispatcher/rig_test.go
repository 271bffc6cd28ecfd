package dispatcher

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/guard"
	"github.com/hookline/hookline/internal/metrics"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/registry/registrytest"
	"github.com/hookline/hookline/internal/sender"
	"github.com/hookline/hookline/policy"
)

const patient, often = 30 * time.Second, 20 * time.Millisecond

// rig is one webhook and its receiver. Tests lay out the streams as a crash would leave them, and then start the dispatcher.
type rig struct {
	t *testing.T
	Config
	hook             *registry.Webhook
	status, requests atomic.Int32
	// gate, while it is locked, keeps the receiver from answering.
	gate sync.RWMutex
}

func newRig(t *testing.T, schedule ...time.Duration) *rig {
	t.Parallel()
	addresses, err := guard.New([]string{"127.0.0.0/8"})
	require.NoError(t, err)
	b := brokertest.New(t)
	r := &rig{t: t, Config: Config{
		Broker: b, Registry: registrytest.New(t, b), Sender: sender.New(sender.Config{Guard: addresses}), Metrics: metrics.New(), Log: zerolog.Nop(),
	}}
	r.status.Store(http.StatusOK)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		r.gate.RLock()
		defer r.gate.RUnlock()
		w.WriteHeader(int(r.status.Load()))
		r.requests.Add(1)
	}))
	t.Cleanup(receiver.Close)
	rules := policy.Default()
	rules.Schedule, rules.Jitter, rules.OnExhausted = []policy.Duration{}, policy.Jitter{}, policy.DeadLetter
	for _, wait := range schedule {
		rules.Schedule = append(rules.Schedule, policy.Duration(wait))
	}
	r.hook = registrytest.Webhook(t, r.Registry, registry.Draft{URL: receiver.URL, Policy: rules})
	return r
}

func (r *rig) start() {
	d, err := New(r.Config)
	require.NoError(r.t, err)
	brokertest.Run(r.t, d.Run)
}

func (r *rig) key() registry.WebhookKey {
	return registry.WebhookKey{Scheme: r.hook.SchemeID, ID: r.hook.ID}
}

func (r *rig) newLog() events.Fact {
	return events.NewLog(r.hook.SchemeID, r.hook.Request("event", "a", "1"))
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
	msgs, err := broker.FactMsgs(facts...)
	require.NoError(r.t, err)
	_, err = r.Broker.Log.Write(r.t.Context(), msgs...)
	require.NoError(r.t, err)
}

func (r *rig) putInLane(name laneName, request events.Fact, known progress) {
	msg, err := broker.FactMsg(request)
	require.NoError(r.t, err)
	msg.Subject, msg.Header = name.subject(r.key()), nats.Header{}
	if known != (progress{}) {
		msg.Header.Set(progressHeader, string(known.encode()))
	}
	_, err = r.Broker.Retry.Write(r.t.Context(), msg)
	require.NoError(r.t, err)
}

func (r *rig) retryLane() laneName { return retryLane(r.hook.PolicyRevision) }

// awaitIdle waits until the shared consumer and the lanes owe nothing.
func (r *rig) awaitIdle() {
	r.t.Helper()
	require.Eventually(r.t, func() bool {
		lanes, err := r.Broker.Retry.State(r.t.Context())
		return err == nil && r.sharedIsIdle() && lanes.Msgs == 0
	}, patient, often)
}

func (r *rig) sharedIsIdle() bool {
	shared, err := r.Broker.Log.Consumer(r.t.Context(), broker.DispatcherConsumer)
	return err == nil && shared.CachedInfo().NumPending == 0 && shared.CachedInfo().NumAckPending == 0
}

// awaitAsleep waits until a lane's one message has been delivered, and the dispatcher has had time to hand it back.
func (r *rig) awaitAsleep(name laneName) (lane jetstream.Consumer) {
	r.t.Helper()
	require.Eventually(r.t, func() bool {
		var err error
		lane, err = r.Broker.Retry.Consumer(r.t.Context(), name.consumer(r.key()))
		return err == nil && lane.CachedInfo().NumAckPending == 1
	}, patient, often)
	time.Sleep(10 * nakInterval)
	return lane
}

// held counts the messages that a lane has fetched and not ended.
func (r *rig) held(name laneName) int {
	lane, err := r.Broker.Retry.Consumer(r.t.Context(), name.consumer(r.key()))
	if err != nil {
		return 0
	}
	return lane.CachedInfo().NumAckPending
}

// story is what the record says of a log since its request: each attempt's number, and each ending.
func (r *rig) story(log events.Fact) (steps []string) {
	for _, fact := range brokertest.Facts(r.t, r.Broker) {
		switch data := fact.Data.(type) {
		case *events.DeliveryAttempted:
			if fact.Subject == log.Subject {
				steps = append(steps, strconv.Itoa(data.Attempt.Number))
			}
		case *events.DeliveryFinished:
			if fact.Subject == log.Subject {
				steps = append(steps, string(data.Status))
			}
		}
	}
	return steps
}

func (r *rig) setStatus(status events.WebhookStatus) {
	_, err := r.Registry.UpdateWebhook(r.t.Context(), registry.AdminActor, r.hook.SchemeID, r.hook.ID, func(d *registry.Draft) error {
		d.Status = status
		return nil
	})
	require.NoError(r.t, err)
}
