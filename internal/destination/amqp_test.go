package destination_test

import (
	"strings"
	"sync"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/destination/destinationtest"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
)

func TestAMQP(t *testing.T) {
	t.Parallel()
	q := rabbit{destinationtest.StartRabbit(t, password)}
	r := runSuite(t, q)

	t.Run("refusals", func(t *testing.T) {
		g, d := newRig(t, r, destination.Config{}), q.draft(t, "refusals", q.address(), false)
		with := func(old, replacement string) destination.Message {
			return message(g.webhook(changed(d, old, replacement)), payload)
		}
		g.fails(with("=refusals", "=nowhere"), policy.FailureUnrouted, "no queue takes the routing key")
		g.fails(with(password, "CANARY-wrong"), policy.FailureDenied, "ACCESS_REFUSED - Login was refused")
		g.fails(with("shop:", "reader:"), policy.FailureDenied, "access to exchange 'amq.direct'")
		g.fails(with("/orders?", "/other?"), policy.FailureDenied, "vhost other not found")
		g.fails(with(q.address(), q.SecureAddress), policy.FailureConnection, "begin the URL with amqps://")
		g.fails(message(g.webhook(d), strings.Repeat("1", 513<<10)), policy.FailureRejected, "larger than configured max size")

		channel := q.Connect(t)
		_, err := channel.QueueDeclare("full", true, false, false, false, amqp.Table{"x-max-length": 1, "x-overflow": "reject-publish"})
		require.NoError(t, err)
		g.succeeds(with("exchange=amq.direct&routingKey=refusals", "routingKey=full"))
		g.fails(with("exchange=amq.direct&routingKey=refusals", "routingKey=full"), policy.FailureRejected, "did not store the message")

		// The broker closes the channel over a missing exchange, and the webhook recovers once that exists.
		m := with("amq.direct", "late")
		g.fails(m, policy.FailureUnrouted, "no exchange 'late'")
		require.NoError(t, channel.ExchangeDeclare("late", "fanout", false, false, false, false, nil))
		require.NoError(t, channel.QueueBind("refusals", "", "late", false, nil))
		g.succeeds(m)
	})

	t.Run("each return is told to its own attempt", func(t *testing.T) {
		g, channel := newRig(t, r, destination.Config{}), q.Connect(t)
		d := changed(q.draft(t, "some", q.address(), false), "amq.direct", "amq.headers")
		require.NoError(t, channel.QueueBind("some", "", "amq.headers", false, amqp.Table{"hookline-event-id": "wanted"}))
		hook := g.webhook(d)
		var all sync.WaitGroup
		for i := range 600 {
			m, want := message(hook, `"`+strings.Repeat("x", 8<<10)+`"`), policy.Outcome{Failure: policy.FailureUnrouted}
			if i%3 == 0 {
				m.Request.EventID, want = "wanted", policy.Outcome{Acknowledged: true}
			}
			all.Go(func() { assert.Equal(t, want, g.deliver(m).Outcome) })
		}
		all.Wait()
		require.Len(t, q.take(t, "some"), 200)
	})

	t.Run("the broker's own TLS, and its guest", func(t *testing.T) {
		g, d := newRig(t, r, destination.Config{}), changed(q.draft(t, "secure", q.SecureAddress, true), "shop:"+password+"@", "")
		d.TLS = ownTLS(t, q.Identity)
		g.succeeds(message(g.webhook(d), payload))
	})
}

// rabbit has a durable queue for each box.
type rabbit struct{ *destinationtest.Rabbit }

func (q rabbit) address() string { return q.Address }

func (q rabbit) restart(t *testing.T) { q.Restart(t) }

func (q rabbit) draft(t *testing.T, box, via string, secure bool) registry.Draft {
	channel := q.Connect(t)
	_, err := channel.QueueDeclare(box, true, false, false, false, nil)
	require.NoError(t, err)
	require.NoError(t, channel.QueueBind(box, box, "amq.direct", false, nil))
	scheme := map[bool]string{false: "amqp", true: "amqps"}[secure]
	return registry.Draft{URL: scheme + "://shop:" + password + "@" + via + "/orders?exchange=amq.direct&routingKey=" + box}
}

func (q rabbit) take(t *testing.T, box string) (all []stored) {
	channel := q.Connect(t)
	for {
		raw, ok, err := channel.Get(box, true)
		if require.NoError(t, err); !ok {
			return all
		}
		m := stored{map[string]string{"content-type": raw.ContentType}, string(raw.Body)}
		for name, value := range raw.Headers {
			m.header[name] = value.(string)
		}
		require.Equal(t, []string{m.header["webhook-id"], "order.created"}, []string{raw.MessageId, raw.Type})
		all = append(all, m)
	}
}
