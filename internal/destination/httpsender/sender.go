// Package httpsender makes one HTTP request to a receiver, and says what came of it.
//
// net/http writes the request and parses the answer, but its Transport is not used. That has two goroutines
// for each connection, and tells neither whether a failed request arrived nor what came back.
package httpsender

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/destination/dial"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/tracing"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/policy/contract"
)

const (
	// MaxResponse is how much of a body is kept, in bytes.
	MaxResponse = contract.ResponseBytes
	maxLocation = 2 << 10
	maxHeader   = 64 << 10
	// maxDrain is the largest body worth reading to its end, to keep the connection.
	maxDrain = 64 << 10
)

// Config is that of every destination.
type Config = destination.Config

// Sender is safe for concurrent use.
type Sender struct {
	dialer *dial.Dialer
	// open is connect, unless a test needs connections on its own clock.
	open      func(context.Context, dial.Route) (*conn, error)
	pool      *pool
	userAgent string
	tracer    *tracing.Tracer
}

// New returns a sender that speaks HTTP/1.1 alone: HTTP/2 has no reason phrases,
// and Go's client for it resends requests by itself.
func New(cfg Config) *Sender {
	s := &Sender{dialer: dial.New(cfg), pool: newPool(), userAgent: cfg.UserAgent, tracer: cfg.Tracer}
	s.open = s.connect
	return s
}

func (s *Sender) connect(ctx context.Context, way dial.Route) (_ *conn, err error) {
	c := &conn{opened: time.Now()}
	way.Socket = func(tcp net.Conn) net.Conn {
		c.socket.Conn = tcp
		return &c.socket
	}
	c.Conn, err = s.dialer.Open(ctx, way)
	return c, err
}

// Close closes idle connections, and keeps no more.
func (s *Sender) Close() { s.pool.close() }

// Request is a POST.
type Request struct {
	URL    *url.URL
	Header http.Header
	Body   string
	// Timeout covers the whole request, and ConnectTimeout its DNS, TCP and TLS, and a proxy's tunnel.
	Timeout, ConnectTimeout time.Duration
	// Own is the webhook whose TLS settings apply, if it has any. It may be nil.
	Own *registry.Webhook
	// Keep is how much of the answer's body is kept: [MaxResponse] at zero, and 64 KiB at most.
	Keep int
}

// Send follows no redirect, and never sends again what the receiver may have read. Once a
// status line has arrived it is the outcome, whatever becomes of the headers and the body.
func (s *Sender) Send(ctx context.Context, r Request) destination.Outcome {
	now := time.Now()
	ctx, cancel := context.WithDeadline(ctx, now.Add(r.Timeout))
	defer cancel()
	if err := s.dialer.CheckHost(ctx, r.URL.Hostname(), r.ConnectTimeout/2); err != nil {
		return dial.Failure(ctx, err, r.Timeout)
	}
	way := dial.Route{TLS: r.URL.Scheme == "https", Own: r.Own, Forwarded: s.dialer.Forwards(r.URL), Timeout: r.ConnectTimeout, By: now.Add(r.ConnectTimeout)}
	outcome, err := s.roundTrip(ctx, r, way)
	if err != nil {
		return dial.Failure(ctx, err, r.Timeout)
	}
	if way.Forwarded && outcome.StatusCode == http.StatusProxyAuthRequired {
		return dial.Failure(ctx, dial.ProxyRefusal(outcome.StatusCode), r.Timeout)
	}
	return outcome
}

// roundTrip tries a kept connection, and a new one if there is none or the request missed it.
func (s *Sender) roundTrip(ctx context.Context, r Request, way dial.Route) (destination.Outcome, error) {
	if err := ctx.Err(); err != nil { // On a kept connection the write would be quicker than its interruption.
		return destination.Outcome{}, err
	}
	var to origin
	if way.Forwarded {
		r.Header = s.dialer.WithCredentials(r.Header)
	} else {
		to = origin{scheme: r.URL.Scheme, host: r.URL.Host}
	}
	if way.TLS && r.Own != nil && r.Own.TLS != nil {
		to.own = r.Own.ConnectionID()
	}
	var last result
	reuse := s.pool.begin(to)
	defer func() { s.pool.release(to, last.kept) }()
	m := message{Request: r, forwarded: way.Forwarded, last: !reuse}
	if reuse {
		if c := s.pool.take(to); c != nil {
			if last = exchange(ctx, c, m); !last.missed {
				if last.err != nil && ctx.Err() == nil {
					s.pool.stopReusing(to)
				}
				return last.outcome, last.err
			}
		}
	}
	way.Address = dial.AddressOf(r.URL)
	c, err := s.open(ctx, way)
	if err != nil {
		return destination.Outcome{}, err
	}
	last = exchange(ctx, c, m)
	return last.outcome, last.err
}

func outcomeOf(response *http.Response, keep int) destination.Outcome {
	_, phrase, _ := strings.Cut(response.Status, " ")
	if !utf8.ValidString(phrase) {
		phrase, _ = charmap.ISO8859_1.NewDecoder().String(phrase) // HTTP's own charset, in which every byte is valid.
	}
	result := destination.Outcome{
		Outcome:      policy.Outcome{StatusCode: response.StatusCode, RetryAfter: destination.Text(response.Header.Get("Retry-After"), destination.MaxReason)},
		ReasonPhrase: destination.Text(strings.TrimSpace(phrase), destination.MaxReason),
	}
	if result.StatusCode == 0 {
		result.Failure, result.ReasonPhrase = policy.FailureConnection, "the answer has no valid status code"
	}
	if result.StatusCode/100 == 3 {
		result.Location = destination.Text(response.Header.Get("Location"), maxLocation)
	}
	// The body of a 101 is the bare connection.
	if response.ContentLength != 0 && response.StatusCode != http.StatusSwitchingProtocols {
		result.Response = readBody(response.Header, response.Body, cmp.Or(keep, MaxResponse))
		if response.ContentLength > MaxResponse && response.ContentLength <= maxDrain {
			_, _ = io.Copy(io.Discard, response.Body)
		}
	}
	return result
}
