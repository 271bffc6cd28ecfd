// Package natssender publishes to a receiver's JetStream.
package natssender

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/destination/publisher"
	"github.com/hookline/hookline/policy"
)

// New returns the destination of nats:// and tls:// URLs.
func New(cfg destination.Config) *publisher.Publisher {
	return publisher.New(cfg, func(ctx context.Context, link *publisher.Link) (publisher.Conn, error) {
		return connect(ctx, link, cfg.UserAgent)
	})
}

type conn struct {
	client *nats.Conn
	js     jetstream.JetStream
	// life ends, with the cause, when the connection does or the server denies it something. No request hears of a denial.
	life context.Context //nolint:containedctx // See above.
}

// given hands nats.go the link in place of any server that it would dial.
type given struct{ link *publisher.Link }

func (g given) Dial(string, string) (net.Conn, error) { return g.link, nil }

func (given) SkipTLSHandshake() bool { return true }

// connect uses neither the servers that this one names nor the client's own reconnection. The next attempt dials the URL's host again.
func connect(ctx context.Context, link *publisher.Link, name string) (publisher.Conn, error) {
	if err := greet(ctx, link); err != nil {
		return nil, err
	}
	life, end := context.WithCancelCause(context.Background())
	broker := link.Webhook.Broker()
	deadline, _ := ctx.Deadline()
	options := nats.GetDefaultOptions()
	options.Url, options.CustomDialer, options.SkipHostLookup = "nats://receiver", given{link}, true
	options.AllowReconnect, options.IgnoreDiscoveredServers, options.Timeout = false, true, time.Until(deadline)
	options.Name, options.User, options.Password, options.Token = name, broker.User, broker.Password, broker.Token
	options.AsyncErrorCB = func(_ *nats.Conn, _ *nats.Subscription, err error) { end(err) }
	options.ClosedCB = func(c *nats.Conn) { end(errors.Join(c.LastError(), nats.ErrConnectionClosed)) }
	client, err := options.Connect() //nolint:contextcheck // It has the deadline.
	if err != nil {
		end(err)
		return nil, explain(err)
	}
	js, err := jetstream.New(client)
	if err != nil {
		client.Close()
		return nil, err
	}
	return &conn{client, js, life}, nil
}

func (c *conn) Broken() bool { return c.life.Err() != nil }

func (c *conn) Close() { c.client.Close() }

func (c *conn) Publish(ctx context.Context, m destination.Message, header map[string]string) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	message := &nats.Msg{Subject: m.Webhook.Broker().Subject, Header: make(nats.Header, len(header)+1), Data: []byte(m.Request.Payload)}
	for name, value := range header {
		message.Header.Set(name, value)
	}
	// The delivery's id is the log's, except that a manual retry has its own: whoever asks for one wants it stored again.
	ack, err := c.js.PublishMsg(ctx, message, jetstream.WithMsgID(m.ID.String()), jetstream.WithRetryAttempts(0))
	if errors.Is(err, nats.ErrConnectionClosed) {
		<-ctx.Done() // A request hears of the end before the callback that brings its cause.
	}
	switch {
	case err != nil && c.life.Err() != nil:
		return "", explain(context.Cause(c.life))
	case err != nil:
		return "", explain(err)
	case ack.Duplicate:
		return fmt.Sprintf("Already stored in %s at %d", ack.Stream, ack.Sequence), nil
	default:
		return fmt.Sprintf("Stored in %s at %d", ack.Stream, ack.Sequence), nil
	}
}

func explain(err error) error {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return publisher.RefuseQuoting(policy.FailureRejected, "JetStream did not store the message", refusal.Description)
	}
	words, _, _ := strings.Cut(strings.ReplaceAll(err.Error(), "nats: ", ""), "\n")
	switch {
	case errors.Is(err, jetstream.ErrNoStreamResponse):
		return publisher.Refuse(policy.FailureUnrouted, "no stream takes the subject")
	case errors.Is(err, jetstream.ErrInvalidJSAck):
		return publisher.Refuse(policy.FailureUnrouted, "a subscriber answered, and not a stream")
	case errors.Is(err, nats.ErrMaxPayload):
		return publisher.Refuse(policy.FailureRejected, "the message and its headers are larger than the server's max_payload")
	case errors.Is(err, nats.ErrPermissionViolation):
		return publisher.RefuseQuoting(policy.FailureDenied, "the server refused", strings.TrimPrefix(words, "permissions violation: "))
	case errors.Is(err, nats.ErrAuthorization), errors.Is(err, nats.ErrAuthExpired), errors.Is(err, nats.ErrAuthRevoked), errors.Is(err, nats.ErrAccountAuthExpired):
		return publisher.RefuseQuoting(policy.FailureDenied, "the server refused the credentials", words)
	default:
		return err
	}
}
