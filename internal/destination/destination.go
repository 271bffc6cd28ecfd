// Package destination is what the dispatcher knows of sending. Each kind has a package below this one:
// httpsender, oauth in front of it, natssender and amqpsender. All connect through dial, and the last two share publisher.
package destination

import (
	"context"
	"crypto/tls"
	"net/url"
	"strings"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/delivery"
	"github.com/hookline/hookline/internal/guard"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/tracing"
	"github.com/hookline/hookline/policy"
)

// Destination makes attempts. It is safe for concurrent use.
type Destination interface {
	// Deliver signs and sends a message once, within its policy's timeouts. Every failure is an outcome.
	Deliver(ctx context.Context, m Message) Outcome
}

// Config describes how connections are made.
type Config struct {
	Guard guard.Guard
	// TLS may add private roots and a client certificate.
	TLS *tls.Config
	// Proxy, if set, carries every connection. The environment's is never used.
	Proxy *url.URL
	// UserAgent is sent unless a webhook sets its own.
	UserAgent string
	// Tracer may be nil.
	Tracer *tracing.Tracer
}

// Message is one attempt at a delivery.
type Message struct {
	*delivery.Delivery
	// Attempt has its id, number and start.
	Attempt events.Attempt
	// Webhook is as it stands now, and Policy as it stood when the log began.
	Webhook *registry.Webhook
	Policy  *policy.Policy
	// AccessToken, if there is one, is sent as a bearer token.
	AccessToken string
}

// Outcome is what came of an attempt. Its texts are UTF-8, bounded, and free of the webhook's secrets.
type Outcome struct {
	policy.Outcome
	// ReasonPhrase is the receiver's own, or says what went wrong.
	ReasonPhrase string
	// Location is where a redirect pointed.
	Location string
	Response string
	// Unanswered is set when a deadline passed without an answer.
	Unanswered bool
}

// MaxReason bounds a reason phrase, in bytes.
const MaxReason = 512

// Failed is the outcome of an attempt that got no status code.
func Failed(reason policy.FailureReason, phrase string) Outcome {
	return Outcome{Outcome: policy.Outcome{Failure: reason}, ReasonPhrase: Text(phrase, MaxReason)}
}

// Text makes UTF-8 of a stranger's bytes, and cuts it between characters.
func Text(raw string, limit int) string {
	valid := strings.ToValidUTF8(raw, "\uFFFD")
	if len(valid) <= limit {
		return valid
	}
	// A copy, so that the rest can be freed.
	return strings.Clone(strings.ToValidUTF8(valid[:limit], ""))
}
