package probe

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/internal/weburl"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/signature"
)

// sender makes requests as the dispatcher does, but without its address guard:
// the user's own receiver is usually on localhost.
type sender struct {
	cfg       Config
	target    *url.URL
	transport *http.Transport
}

type request struct {
	signer  *signature.Signer
	id      string
	attempt int
	at      time.Time
}

// reply has a status and its action, or else says in failure why none came.
type reply struct {
	status  int
	action  policy.Action
	failure string
	took    time.Duration
}

func newSender(cfg Config) (*sender, error) {
	cfg.URL = strings.TrimSpace(cfg.URL)
	if err := weburl.CheckPassword(cfg.URL); err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	// The parser's own error would quote the URL, and with it any token.
	target, err := url.Parse(cfg.URL)
	if err != nil || (target.Scheme != "http" && target.Scheme != "https") || target.Hostname() == "" {
		return nil, errors.New("url: must be a whole http or https address, like https://shop.example/hooks")
	}
	weburl.Escape(target, cfg.URL)
	for name := range cfg.Headers {
		if signature.ReservedHeader(name) && !strings.EqualFold(name, "Content-Type") {
			return nil, fmt.Errorf("headers: %q is set by Hookline or by HTTP itself", name)
		}
	}
	if err := cfg.Policy.Validate(); err != nil {
		return nil, err
	}
	// Every request connects anew, so each is held to the connect limit, and Go
	// never resends one on its own.
	return &sender{cfg, target, &http.Transport{DisableKeepAlives: true, DisableCompression: true}}, nil
}

func (s *sender) send(ctx context.Context, r request) reply {
	p, start := s.cfg.Policy, time.Now()
	ctx, stop := context.WithTimeoutCause(ctx, p.Timeout.Std(), fmt.Errorf("no response within the deadline of %s", p.Timeout))
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	connecting := time.AfterFunc(p.ConnectTimeout.Std(), func() {
		cancel(fmt.Errorf("no connection within the connect limit of %s", p.ConnectTimeout))
	})
	defer connecting.Stop()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connecting.Stop() }})

	response, err := s.roundTrip(ctx, r)
	switch {
	case err != nil && ctx.Err() != nil:
		return reply{failure: context.Cause(ctx).Error(), took: time.Since(start)}
	case err != nil:
		return reply{failure: "connection failed: " + err.Error(), took: time.Since(start)}
	}
	_ = response.Body.Close()
	return reply{status: response.StatusCode, action: p.ActionFor(policy.Outcome{StatusCode: response.StatusCode}), took: time.Since(start)}
}

// roundTrip avoids http.Client, which follows redirects and quotes the URL's
// query in its errors.
func (s *sender) roundTrip(ctx context.Context, r request) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.target.String(), bytes.NewReader(s.cfg.Payload))
	if err != nil {
		return nil, err
	}
	if user := s.target.User; user != nil {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	req.Header.Set("User-Agent", "Hookline")
	req.Header.Set("Accept", "*/*")
	req.Header.Set("Content-Type", "application/json")
	for name, value := range s.cfg.Headers {
		setAsTyped(req.Header, name, value)
	}
	req.Header.Set("Hookline-Event-Id", "probe-"+r.id)
	req.Header.Set("Hookline-Event-Type", s.cfg.EventType)
	req.Header.Set("Hookline-Attempt-Id", uuid.NewString())
	req.Header.Set("Hookline-Attempt", strconv.Itoa(r.attempt))
	r.signer.Sign(req.Header, r.id, r.at, s.cfg.Payload)
	for _, name := range s.cfg.Signature.Headers() {
		setAsTyped(req.Header, name, req.Header.Get(name))
	}
	return s.transport.RoundTrip(req)
}

// setAsTyped leaves the canonical name without a value, so that net/http adds no User-Agent of its own.
func setAsTyped(header http.Header, name, value string) {
	header[http.CanonicalHeaderKey(name)] = nil
	header[name] = []string{value}
}

func (r reply) result(check Check, verdict Verdict, detail string) Result {
	return Result{Check: check, Verdict: verdict, StatusCode: r.status, DurationMs: float64(r.took.Microseconds()) / 1000, Detail: detail}
}
