// Package httpsender makes one HTTP request to a receiver, and says what came of it.
//
// net/http writes the request and parses the answer, but its Transport is not used. That has two goroutines
// for each connection, and tells neither whether a failed request arrived nor what came back.
package httpsender

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/guard"
	"github.com/hookline/hookline/internal/tracing"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/policy/contract"
)

const (
	// MaxResponse is how much of a body is kept, in bytes.
	MaxResponse = contract.ResponseBytes
	// maxReason bounds a reason phrase and a Retry-After value.
	maxReason   = 512
	maxLocation = 2 << 10
	maxHeader   = 64 << 10
	// maxDrain is the largest body worth reading to its end, to keep the connection.
	maxDrain = 64 << 10
)

// Config describes how connections are made.
type Config struct {
	Guard guard.Guard
	// TLS may add private roots and a client certificate.
	TLS *tls.Config
	// Proxy, if set, carries every request. The environment's is never used.
	Proxy *url.URL
	// UserAgent is sent unless a webhook sets its own.
	UserAgent string
	// Tracer may be nil.
	Tracer *tracing.Tracer
}

// Sender is safe for concurrent use.
type Sender struct {
	dialer *dialer
	// open is the dialer's, unless a test needs connections on its own clock.
	open      func(context.Context, route) (*conn, error)
	pool      *pool
	userAgent string
	tracer    *tracing.Tracer
}

// New returns a sender that speaks HTTP/1.1 alone: HTTP/2 has no reason phrases,
// and Go's client for it resends requests by itself.
func New(cfg Config) *Sender {
	d := newDialer(cfg)
	return &Sender{dialer: d, open: d.open, pool: newPool(), userAgent: cfg.UserAgent, tracer: cfg.Tracer}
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
}

// Send follows no redirect, and never sends again what the receiver may have read. Once a
// status line has arrived it is the outcome, whatever becomes of the headers and the body.
func (s *Sender) Send(ctx context.Context, r Request) destination.Outcome {
	now := time.Now()
	ctx, cancel := context.WithDeadline(ctx, now.Add(r.Timeout))
	defer cancel()
	if s.dialer.cfg.Proxy != nil {
		if err := s.dialer.checkHost(ctx, r.URL.Hostname(), r.ConnectTimeout/2); err != nil {
			return failure(ctx, err, r.Timeout)
		}
	}
	way := route{target: r.URL, connectTimeout: r.ConnectTimeout, connectBy: now.Add(r.ConnectTimeout), forwarded: s.dialer.forwards(r.URL)}
	outcome, err := s.roundTrip(ctx, r, way)
	if err != nil {
		return failure(ctx, err, r.Timeout)
	}
	if way.forwarded && outcome.StatusCode == http.StatusProxyAuthRequired {
		return failure(ctx, proxyError{refusal(outcome.StatusCode)}, r.Timeout)
	}
	return outcome
}

// roundTrip tries a kept connection, and a new one if there is none or the request missed it.
func (s *Sender) roundTrip(ctx context.Context, r Request, way route) (destination.Outcome, error) {
	if err := ctx.Err(); err != nil { // On a kept connection the write would be quicker than its interruption.
		return destination.Outcome{}, err
	}
	var to origin
	if way.forwarded {
		r.Header = s.dialer.withCredentials(r.Header)
	} else {
		to = origin{r.URL.Scheme, r.URL.Host}
	}
	var last result
	reuse := s.pool.begin(to)
	defer func() { s.pool.release(to, last.kept) }()
	m := message{Request: r, forwarded: way.forwarded, last: !reuse}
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
	c, err := s.open(ctx, way)
	if err != nil {
		return destination.Outcome{}, err
	}
	last = exchange(ctx, c, m)
	return last.outcome, last.err
}

func outcomeOf(response *http.Response) destination.Outcome {
	_, phrase, _ := strings.Cut(response.Status, " ")
	if !utf8.ValidString(phrase) {
		phrase, _ = charmap.ISO8859_1.NewDecoder().String(phrase) // HTTP's own charset, in which every byte is valid.
	}
	result := destination.Outcome{
		Outcome:      policy.Outcome{StatusCode: response.StatusCode, RetryAfter: text(response.Header.Get("Retry-After"), maxReason)},
		ReasonPhrase: text(strings.TrimSpace(phrase), maxReason),
	}
	if result.StatusCode == 0 {
		result.Failure, result.ReasonPhrase = policy.FailureConnection, "the answer has no valid status code"
	}
	if result.StatusCode/100 == 3 {
		result.Location = text(response.Header.Get("Location"), maxLocation)
	}
	// The body of a 101 is the bare connection.
	if response.ContentLength != 0 && response.StatusCode != http.StatusSwitchingProtocols {
		result.Response = readBody(response.Header, response.Body)
		if response.ContentLength > MaxResponse && response.ContentLength <= maxDrain {
			_, _ = io.Copy(io.Discard, response.Body)
		}
	}
	return result
}
