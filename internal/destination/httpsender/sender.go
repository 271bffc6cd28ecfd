// Package httpsender makes one HTTP request to a receiver, and says what came of it.
package httpsender

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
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
	// noReuseTime is how long a host gets a new connection for each request. It ends
	// because a receiver that merely restarts looks like one that always closes.
	noReuseTime = time.Hour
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
	// pooled keeps connections for later requests, and single closes each after one.
	pooled, single *http.Transport
	// noReuse has as its keys the hosts where a kept connection has failed.
	noReuse   sync.Map
	userAgent string
	tracer    *tracing.Tracer
}

// New returns a sender that speaks HTTP/1.1 alone: HTTP/2 has no reason phrases,
// and Go's client for it resends requests by itself.
func New(cfg Config) *Sender {
	cfg.TLS = renegotiating(cfg.TLS)
	d := &dialer{cfg: cfg}
	pooled := &http.Transport{
		Proxy:               d.proxyFor,
		DialContext:         d.dial,
		DialTLSContext:      d.dialTLS,
		DisableCompression:  true,
		MaxIdleConns:        2048,
		MaxIdleConnsPerHost: 1024,
		// Many servers close an idle connection after 5 s. A request that crosses
		// their close would use up an attempt, so close first.
		IdleConnTimeout:        4 * time.Second,
		MaxResponseHeaderBytes: maxHeader,
	}
	single := pooled.Clone()
	single.DisableKeepAlives = true
	return &Sender{dialer: d, pooled: pooled, single: single, userAgent: cfg.UserAgent, tracer: cfg.Tracer}
}

// Close closes idle connections.
func (s *Sender) Close() { s.pooled.CloseIdleConnections() }

// Request is a POST.
type Request struct {
	URL    *url.URL
	Header http.Header
	Body   string
	// Timeout covers the whole request, and ConnectTimeout its DNS, TCP and TLS, and a proxy's tunnel.
	Timeout, ConnectTimeout time.Duration
}

// Send follows no redirect, and never sends twice. Once a status line has
// arrived it is the outcome, whatever becomes of the headers and the body.
func (s *Sender) Send(ctx context.Context, r Request) destination.Outcome {
	now := time.Now()
	ctx, cancel := context.WithDeadline(ctx, now.Add(r.Timeout))
	defer cancel()
	if s.dialer.cfg.Proxy != nil {
		if err := s.dialer.checkHost(ctx, r.URL.Hostname(), r.ConnectTimeout/2); err != nil {
			return failure(ctx, err, r.Timeout)
		}
	}
	way := route{connectTimeout: r.ConnectTimeout, connectBy: now.Add(r.ConnectTimeout), forwarded: s.dialer.forwards(r.URL)}
	response, err := s.roundTrip(ctx, r, way)
	if err != nil {
		return failure(ctx, err, r.Timeout)
	}
	defer func() { _ = response.Body.Close() }()
	if way.forwarded && response.StatusCode == http.StatusProxyAuthRequired {
		return failure(ctx, proxyError{refusal(response.StatusCode)}, r.Timeout)
	}
	return outcomeOf(response)
}

// roundTrip gives the request no GetBody, with which net/http would resend one that has left, if it has an Idempotency-Key.
func (s *Sender) roundTrip(ctx context.Context, r Request, way route) (*http.Response, error) {
	host, transport := r.URL.Host, s.pooled
	if way.forwarded {
		host = s.dialer.cfg.Proxy.Host
	}
	if _, listed := s.noReuse.Load(host); listed {
		transport = s.single
	}
	x := &exchange{route: way}
	x.trace.GotConn = x.begin
	request := &http.Request{
		Method: http.MethodPost, URL: r.URL, Header: r.Header,
		Body: watchUpload(ctx, &x.trace, r.Body), ContentLength: int64(len(r.Body)),
	}
	response, err := transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(context.WithValue(ctx, routeKey{}, &x.route), &x.trace)))
	if err == nil {
		x.end()
		return response, nil
	}
	sent, received := x.recorded()
	if untidy := readUntidy(received); sent && untidy != nil {
		return untidy, nil
	}
	switch {
	case x.reused && ctx.Err() == nil:
		if s.stopReusing(host); !sent {
			return s.roundTrip(ctx, r, way)
		}
	// Where both limits end together, only the lack of a connection tells which of them was missed.
	case x.conn == nil && r.ConnectTimeout == r.Timeout && ctx.Err() != nil && errors.Is(err, context.DeadlineExceeded):
		err = connectTimeoutError(r.ConnectTimeout)
	}
	return nil, err
}

// stopReusing is for a host that closes connections without saying so. Each request that crosses such a close uses up an attempt.
func (s *Sender) stopReusing(host string) {
	if _, listed := s.noReuse.LoadOrStore(host, struct{}{}); !listed {
		time.AfterFunc(noReuseTime, func() { s.noReuse.Delete(host) })
	}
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
	// The body of a 101 is the bare connection, which no deadline would end.
	if response.ContentLength != 0 && response.StatusCode != http.StatusSwitchingProtocols {
		result.Response = readBody(response.Header, response.Body)
		if response.ContentLength > MaxResponse && response.ContentLength <= maxDrain {
			_, _ = io.Copy(io.Discard, response.Body)
		}
	}
	return result
}
