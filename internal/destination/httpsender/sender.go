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
	"sync/atomic"
	"time"
	"unicode/utf8"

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
	maxReason = 512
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
	transport *http.Transport
	userAgent string
	tracer    *tracing.Tracer
}

// New returns a sender that speaks HTTP/1.1 alone: HTTP/2 has no reason phrases,
// and Go's client for it resends requests by itself.
func New(cfg Config) *Sender {
	cfg.TLS = renegotiating(cfg.TLS)
	d := &dialer{cfg: cfg}
	transport := &http.Transport{
		DialContext:         d.dial,
		DialTLSContext:      d.dialTLS,
		TLSClientConfig:     cfg.TLS,
		TLSHandshakeTimeout: 30 * time.Second,
		DisableCompression:  true,
		MaxIdleConns:        2048,
		MaxIdleConnsPerHost: 1024,
		// Many servers close an idle connection after 5 s. A request that crosses
		// their close would use up an attempt, so close first.
		IdleConnTimeout:        4 * time.Second,
		MaxResponseHeaderBytes: 64 << 10,
	}
	if cfg.Proxy != nil {
		transport.Proxy = d.proxyFor
	}
	return &Sender{transport, cfg.UserAgent, cfg.Tracer}
}

// Close closes idle connections.
func (s *Sender) Close() { s.transport.CloseIdleConnections() }

// Request is a POST.
type Request struct {
	URL    *url.URL
	Header http.Header
	Body   string
	// Timeout covers the whole request, and ConnectTimeout its DNS, TCP and TLS.
	Timeout, ConnectTimeout time.Duration
}

// Send follows no redirect, and never sends twice. Once a status has arrived
// it is the outcome, whatever becomes of the body.
func (s *Sender) Send(ctx context.Context, r Request) destination.Outcome {
	ctx, cancel := context.WithTimeout(withConnectTimeout(ctx, r.ConnectTimeout), r.Timeout)
	defer cancel()
	// Where both limits end together, only this tells which of them was missed.
	var connecting *atomic.Bool
	if r.ConnectTimeout == r.Timeout {
		flag := new(atomic.Bool)
		connecting, ctx = flag, httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
			GetConn: func(string) { flag.Store(true) }, GotConn: func(httptrace.GotConnInfo) { flag.Store(false) },
		})
	}
	ctx, body := watchUpload(ctx, r.Body)
	request := (&http.Request{Method: http.MethodPost, URL: r.URL, Header: r.Header, ContentLength: int64(len(r.Body))}).WithContext(ctx)
	request.Body, _ = body()
	// GetBody lets the transport try another connection when it has written
	// nothing to a dead one. With either header it would also resend a request that has left.
	if r.Header["Idempotency-Key"] == nil && r.Header["X-Idempotency-Key"] == nil {
		request.GetBody = body
	}

	response, err := s.transport.RoundTrip(request)
	if err != nil {
		if connecting != nil && connecting.Load() && errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
			err = connectTimeoutError(r.ConnectTimeout)
		}
		return failure(ctx, err, r.Timeout)
	}
	defer func() { _ = response.Body.Close() }()
	_, phrase, _ := strings.Cut(response.Status, " ")
	result := destination.Outcome{
		Outcome:      policy.Outcome{StatusCode: response.StatusCode, RetryAfter: text(response.Header.Get("Retry-After"), maxReason)},
		ReasonPhrase: text(strings.TrimSpace(phrase), maxReason),
	}
	if result.StatusCode == 0 {
		result.Failure, result.ReasonPhrase = policy.FailureConnection, "the answer has no valid status code"
	}
	// The body of a 101 is the bare connection, which no deadline would end.
	if response.ContentLength != 0 && response.StatusCode != http.StatusSwitchingProtocols {
		// With the rest of a character that the limit cuts, text drops it and does not call it invalid.
		start, _ := io.ReadAll(io.LimitReader(response.Body, MaxResponse+utf8.UTFMax-1))
		result.Response = text(string(start), MaxResponse)
		if response.ContentLength > MaxResponse && response.ContentLength <= maxDrain {
			_, _ = io.Copy(io.Discard, response.Body)
		}
	}
	return result
}

// text makes UTF-8 of a stranger's bytes, and cuts it between characters.
func text(raw string, limit int) string {
	valid := strings.ToValidUTF8(raw, "\uFFFD")
	if len(valid) <= limit {
		return valid
	}
	return strings.ToValidUTF8(valid[:limit], "")
}
