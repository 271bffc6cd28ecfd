// Package publisher is what the brokers' destinations share: a connection for each webhook, the
// deadlines, and the headers. A protocol adds how to sign in and how to publish.
package publisher

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/delivery"
	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/destination/dial"
	"github.com/hookline/hookline/internal/tracing"
	"github.com/hookline/hookline/policy"
)

// Connect signs in over a link on which nothing has been said yet. The link is closed when ctx ends first.
type Connect func(ctx context.Context, link *Link) (Conn, error)

// Conn is a webhook's connection to its broker. It is safe for concurrent use, and never reconnects.
type Conn interface {
	// Publish returns a reason phrase once the broker has stored the message. It may go on after ctx has ended, until the link is closed.
	Publish(ctx context.Context, m destination.Message, header map[string]string) (string, error)
	// Broken reports that no further message could be stored.
	Broken() bool
	// Close says goodbye. The link is closed after a moment in any case.
	Close()
}

// RefusalError is a broker's own no, or another failure that the protocol can put into words.
type RefusalError struct {
	Reason policy.FailureReason
	Phrase string
}

func (e *RefusalError) Error() string { return e.Phrase }

// Refuse returns a [*RefusalError].
func Refuse(reason policy.FailureReason, phrase string) error { return &RefusalError{reason, phrase} }

// RefuseQuoting is [Refuse] with the broker's own words, which are sealed and erased as any receiver's answer is.
func RefuseQuoting(reason policy.FailureReason, phrase, said string) error {
	return Refuse(reason, delivery.Quoting(phrase, said))
}

// Publisher is safe for concurrent use.
type Publisher struct {
	dialer  *dial.Dialer
	tracer  *tracing.Tracer
	connect Connect
	pool    *pool
}

// New returns the destination of one protocol.
func New(cfg destination.Config, connect Connect) *Publisher {
	return &Publisher{dialer: dial.New(cfg), tracer: cfg.Tracer, connect: connect, pool: newPool()}
}

// Close closes the idle connections, and keeps no more.
func (p *Publisher) Close() { p.pool.close() }

// Deliver implements [destination.Destination].
func (p *Publisher) Deliver(ctx context.Context, m destination.Message) destination.Outcome {
	ctx, cancel := context.WithTimeout(ctx, m.Policy.Timeout.Std())
	defer cancel()
	header := http.Header{"Content-Type": {"application/json"}}
	span := p.tracer.Start(m.Request, header)
	m.Sign(header)

	phrase, err := p.publish(ctx, m, spell(m, header))
	outcome := destination.Outcome{Outcome: policy.Outcome{Acknowledged: true}}
	if refusal, ok := errors.AsType[*RefusalError](err); ok {
		outcome, phrase = destination.Failed(refusal.Reason, ""), refusal.Phrase
	} else if err != nil {
		outcome = dial.Failure(ctx, err, m.Policy.Timeout.Std())
		phrase = outcome.ReasonPhrase
	}
	outcome.ReasonPhrase = destination.Text(m.Scrub(phrase), destination.MaxReason)
	m.Trace(span, outcome)
	return outcome
}

// spell puts Hookline's own names in lower case, as Standard Webhooks writes them. To a broker's clients, case matters.
func spell(m destination.Message, header http.Header) map[string]string {
	_, own := m.Webhook.Target()
	spelled := make(map[string]string, len(header))
	for name, values := range header {
		if len(values) == 0 {
			continue
		}
		if !slices.Equal(own[name], values) && name != m.Webhook.Signature.Header() || strings.EqualFold(name, "Content-Type") {
			name = strings.ToLower(name)
		}
		spelled[name] = values[0]
	}
	return spelled
}

// publish returns by its deadlines, whatever the broker or its library do.
func (p *Publisher) publish(ctx context.Context, m destination.Message, header map[string]string) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	c, isNew := p.pool.take(m.Webhook.ConnectionID())
	defer p.pool.release(c)
	if isNew {
		go p.open(context.WithoutCancel(ctx), c, m) // Others may wait for it after this attempt has ended.
	}
	select {
	case <-c.ready:
	case <-ctx.Done():
		if m.Policy.ConnectTimeout >= m.Policy.Timeout && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return "", dial.Route{Timeout: m.Policy.Timeout.Std()}.Late()
		}
		return "", ctx.Err()
	}
	if c.err != nil {
		return "", c.err
	}

	type result struct {
		phrase string
		err    error
	}
	done := make(chan result, 1)
	go func() {
		c.link.expect(m.Request.Payload, header)
		phrase, err := c.conn.Publish(ctx, m, header)
		done <- result{phrase, c.link.explain(err)}
	}()
	r := result{err: context.Canceled}
	select {
	case r = <-done:
	case <-ctx.Done():
	}
	if r.err != nil && ctx.Err() != nil {
		p.pool.retire(c) // It may be dead, and a write may be stuck on it.
	}
	return r.phrase, r.err
}

// open makes c ready within the connect timeout, with a connection or an error.
func (p *Publisher) open(ctx context.Context, c *shared, m destination.Message) {
	timeout := m.Policy.ConnectTimeout.Std()
	way := dial.Route{Address: m.Webhook.Broker().Address, Timeout: timeout, By: time.Now().Add(timeout)}
	ctx, cancel := context.WithDeadline(ctx, way.By)
	defer cancel()
	defer close(c.ready)

	host, _, _ := net.SplitHostPort(way.Address)
	if c.err = p.dialer.CheckHost(ctx, host, timeout/2); c.err != nil {
		return
	}
	tcp, err := p.dialer.Open(ctx, way)
	if c.err = err; err != nil {
		return
	}
	link := newLink(tcp, p.dialer, m.Webhook)
	type result struct {
		conn Conn
		err  error
	}
	done := make(chan result)
	go func() {
		conn, err := p.connect(ctx, link)
		select {
		case done <- result{conn, link.explain(err)}:
		case <-ctx.Done():
			if err == nil {
				conn.Close()
			}
		}
	}()
	select {
	case r := <-done:
		c.link, c.conn, c.err = link, r.conn, r.err
	case <-ctx.Done():
		c.err = ctx.Err()
	}
	if c.err != nil {
		if _ = tcp.Close(); !time.Now().Before(way.By) {
			c.err = way.Late()
		}
	}
}
