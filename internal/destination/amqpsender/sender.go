// Package amqpsender publishes to RabbitMQ, or to another broker of AMQP 0-9-1 that confirms messages.
//
// The library never sees a URL, whose options could name files on this machine.
package amqpsender

import (
	"context"
	"errors"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/destination/publisher"
	"github.com/hookline/hookline/policy"
)

// maxUnconfirmed is how many of a webhook's messages await their confirms at once. Each has room for its return.
const maxUnconfirmed = 128

// New returns the destination of amqp:// and amqps:// URLs.
func New(cfg destination.Config) *publisher.Publisher {
	return publisher.New(cfg, func(ctx context.Context, link *publisher.Link) (publisher.Conn, error) {
		return connect(ctx, link, cfg.UserAgent)
	})
}

// conn has one channel. All its messages go to one exchange, so what closes the channel concerns them all.
type conn struct {
	client      *amqp.Connection
	channel     *amqp.Channel
	wire        *wire
	unconfirmed chan struct{}
	// cause waits for the channel's end, and says why it came.
	cause func() error

	mu      sync.Mutex
	returns chan amqp.Return
	// returned has, for each attempt that awaits its confirm, whether its message has come back.
	returned map[string]bool
}

func connect(ctx context.Context, link *publisher.Link, name string) (publisher.Conn, error) {
	c := &conn{wire: &wire{}, unconfirmed: make(chan struct{}, maxUnconfirmed), returned: map[string]bool{}}
	link.Next = c.wire.next
	if link.Webhook.Broker().TLS {
		if err := link.StartTLS(ctx); err != nil {
			return nil, err
		}
	}
	var err error
	if c.client, err = amqp.Open(link, configFor(link.Webhook, name)); err == nil {
		c.channel, err = c.client.Channel()
	}
	if err == nil {
		closes := c.channel.NotifyClose(make(chan *amqp.Error, 1))
		c.cause = sync.OnceValue(func() error {
			if cause := <-closes; cause != nil {
				return explain(cause)
			}
			return amqp.ErrClosed
		})
		c.returns = c.channel.NotifyReturn(make(chan amqp.Return, maxUnconfirmed))
		err = c.channel.Confirm(false)
	}
	if err != nil {
		go c.Close()
		return nil, explain(err)
	}
	return c, nil
}

func (c *conn) Broken() bool { return c.channel.IsClosed() }

func (c *conn) Close() { _ = c.client.Close() }

func (c *conn) Publish(ctx context.Context, m destination.Message, header map[string]string) (string, error) {
	select {
	case c.unconfirmed <- struct{}{}:
	case <-ctx.Done():
		return "", ctx.Err()
	}
	message := amqp.Publishing{
		Headers: make(amqp.Table, len(header)), ContentType: header["content-type"], DeliveryMode: amqp.Persistent,
		MessageId: m.LogID.String(), Type: m.Request.EventType, Timestamp: m.Attempt.CreatedDate, Body: []byte(m.Request.Payload),
	}
	for name, value := range header {
		if name != "content-type" {
			message.Headers[name] = value
		}
	}
	attempt, broker, acked := m.Attempt.ID.String(), m.Webhook.Broker(), false
	c.await(attempt)
	confirm, err := c.channel.PublishWithDeferredConfirmWithContext(ctx, broker.Exchange, broker.RoutingKey, true, false, message)
	if err == nil {
		acked, err = confirm.WaitContext(ctx)
	}
	returned := c.settle(attempt)
	if ctx.Err() == nil { // Otherwise its return may still come, and the connection is given up.
		<-c.unconfirmed
	}
	switch {
	case returned:
		return "", publisher.Refuse(policy.FailureUnrouted, "no queue takes the routing key")
	case acked:
		return "Confirmed by the broker", nil
	case c.channel.IsClosed():
		return "", c.cause()
	case err != nil:
		return "", err
	default:
		return "", publisher.Refuse(policy.FailureRejected, "the broker did not store the message; a queue may be full or down")
	}
}

func (c *conn) await(attempt string) {
	c.wire.published.Add(1)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.returned[attempt] = false
}

// settle reports whether the attempt's message came back. A broker confirms such a message too, but returns it first.
func (c *conn) settle(attempt string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.returns) > 0 {
		id, _ := (<-c.returns).Headers["hookline-attempt-id"].(string)
		if _, awaited := c.returned[id]; awaited {
			c.returned[id] = true
		}
	}
	defer delete(c.returned, attempt)
	return c.returned[attempt]
}

func explain(err error) error {
	refusal, ok := errors.AsType[*amqp.Error](err)
	switch {
	case errors.Is(err, amqp.ErrSASL):
		return publisher.Refuse(policy.FailureDenied, "the broker does not take this kind of credentials")
	case !ok || !refusal.Server:
		return err
	}
	reason := policy.FailureConnection
	switch refusal.Code {
	case amqp.AccessRefused, amqp.NotAllowed:
		reason = policy.FailureDenied
	case amqp.NotFound:
		reason = policy.FailureUnrouted
	case amqp.PreconditionFailed, amqp.ContentTooLarge:
		reason = policy.FailureRejected
	}
	return publisher.RefuseQuoting(reason, "the broker refused", refusal.Reason)
}
