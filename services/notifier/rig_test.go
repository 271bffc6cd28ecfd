package notifier_test

import (
	"bytes"
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/registry/registrytest"
	"github.com/hookline/hookline/services/notifier"
	"github.com/hookline/hookline/services/notifier/smtptest"
)

// rig is a broker, a registry and a mail server, with one webhook.
type rig struct {
	t        *testing.T
	broker   *broker.Broker
	registry *registry.Registry
	smtp     *smtptest.Server
	hook     *registry.Webhook
	cfg      notifier.Config
	log      logBuffer
	failures atomic.Int64
}

func newRig(t *testing.T, server smtptest.Config, interval time.Duration) *rig {
	t.Parallel()
	r := &rig{t: t, broker: brokertest.New(t), smtp: smtptest.Start(t, server)}
	r.registry = registrytest.New(t, r.broker)
	r.hook = r.webhook("ops@shop.example")
	r.cfg = notifier.Config{
		Broker: r.broker, Registry: r.registry, SMTPURL: "smtp://" + r.smtp.Addr, From: "Hookline <hookline@sender.example>",
		Interval: interval, TLS: r.smtp.ClientTLS, Log: zerolog.New(&r.log),
	}
	return r
}

func (r *rig) webhook(email string) *registry.Webhook {
	return registrytest.Webhook(r.t, r.registry, registry.Draft{
		URL: "https://CANARY:CANARY@shop.example/hooks?token=CANARY", Email: email,
		Secret: "CANARY-CANARY-CANARY-CANARY", Headers: map[string]string{"X-Key": "CANARY"},
	})
}

func (r *rig) start() (stop func()) {
	n, err := notifier.New(r.cfg)
	require.NoError(r.t, err)
	require.NoError(r.t, n.Prepare(r.t.Context()))
	return brokertest.Run(r.t, func(ctx context.Context) error {
		return n.Run(broker.WithFailures(ctx, func() { r.failures.Add(1) }))
	})
}

func (r *rig) record(facts ...events.Fact) {
	require.NoError(r.t, r.broker.Record(r.t.Context(), facts...))
}

func (r *rig) eventually(what string, holds func() bool) {
	r.t.Helper()
	require.Eventually(r.t, holds, time.Minute, 10*time.Millisecond, what)
}

// caughtUp waits until the saved position is the record's end.
func (r *rig) caughtUp() {
	r.t.Helper()
	state, err := r.broker.Log.State(r.t.Context())
	require.NoError(r.t, err)
	r.eventually("the saved position", func() bool {
		position, _, err := r.broker.Position(r.t.Context(), broker.NotifierPosition)
		return err == nil && position >= state.LastSeq
	})
}

// allMail returns the mail of the facts so far. Mail leaves oldest first, so
// all that was due has arrived once a later one has.
func (r *rig) allMail() []smtptest.Mail {
	r.t.Helper()
	last := events.NewID().String() + "@shop.example"
	r.record(exhaustion(r.webhook(last)))
	var mails []smtptest.Mail
	r.eventually("the last mail", func() bool {
		mails = r.smtp.Mails()
		return len(mails) > 0 && mails[len(mails)-1].To == last
	})
	return mails[:len(mails)-1]
}

func (r *rig) logged(text string) {
	r.t.Helper()
	r.eventually("a log line with "+text, func() bool { return strings.Contains(r.log.String(), text) })
}

func (r *rig) outboxes() (keys []string) {
	all, err := r.broker.State.Keys(r.t.Context())
	require.NoError(r.t, err)
	for _, key := range all {
		if strings.HasPrefix(key, "mail.") {
			keys = append(keys, key)
		}
	}
	return keys
}

func firstFailure(hook *registry.Webhook, edits ...func(*events.DeliveryAttempted)) events.Fact {
	data := &events.DeliveryAttempted{
		WebhookID: hook.ID, EventType: "order.created", AutomaticAttempts: 1,
		NextAttemptDate: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC),
		Attempt: events.Attempt{
			Number: 1, Trigger: events.Automatic, URL: hook.URL,
			StatusCode: new(503), ReasonPhrase: "Service Unavailable", Response: `CANARY {"isSuccessful":true}`,
		},
	}
	for _, edit := range edits {
		edit(data)
	}
	return events.New(hook.SchemeID, events.NewID().String(), data)
}

func exhaustion(hook *registry.Webhook, edits ...func(*events.DeliveryFinished)) events.Fact {
	data := &events.DeliveryFinished{
		WebhookID: hook.ID, EventType: "order.created", Status: events.Exhausted, Attempts: 12, LastReasonPhrase: "connection refused",
	}
	for _, edit := range edits {
		edit(data)
	}
	return events.New(hook.SchemeID, events.NewID().String(), data)
}

func failures(hook *registry.Webhook, n int) []events.Fact {
	facts := make([]events.Fact, n)
	for i := range facts {
		facts[i] = firstFailure(hook)
	}
	return facts
}

type logBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}
