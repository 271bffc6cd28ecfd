// Package contract writes a delivery policy out for the people and programs that
// receive webhooks: as Markdown, as JSON and as OpenAPI 3.1.
//
// Each clause holds its facts as fields, and the same facts as sentences in
// Text. Sentences are inline Markdown, with users' text inside code spans.
package contract

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/signature"
)

// What the dispatcher does under every policy.
const (
	// ResponseBytes is how much of a response's body is read and kept.
	ResponseBytes = 4 << 10
	// MaxWaiting is how many of a webhook's deliveries wait on their own timers.
	MaxWaiting = 100_000
)

// Terms is what a contract is written from. Only Policy is required, and it
// must be valid.
type Terms struct {
	Policy      policy.Policy
	Destination Destination
	// EventTypes may hold patterns such as order.*. None means all.
	EventTypes []string
	// Channels, unless empty, narrow those to the events that have one of them.
	Channels []string
	// Catalogue describes the types that EventTypes cover, as far as they are known.
	Catalogue []EventType
	// ContentType is application/json if empty.
	ContentType string
	// Transformed means that the body is what a transformation makes of the payload. The catalogue then does not describe it.
	Transformed bool
	// OAuth2 means that requests carry an access token, and ClientCertificate that the webhook has a certificate of its own.
	OAuth2, ClientCertificate bool
	Signature                 signature.Method
	// PublicKey is an Ed25519 webhook's whpk_ key.
	PublicKey string
	Ordered   bool
	// RateLimit is in requests a second. It and the next two are left unstated at zero.
	RateLimit      float64
	MaxConcurrency int
	Retention      time.Duration
}

// Contract is the JSON form. Revision is its policy's.
type Contract struct {
	Revision string        `json:"revision"`
	Policy   policy.Policy `json:"policy"`
	// Destination is absent for HTTP. A clause that does not apply to another has no text.
	Destination    Destination    `json:"destination,omitempty"`
	Request        Request        `json:"request"`
	Acknowledgment Acknowledgment `json:"acknowledgment"`
	Deadline       Deadline       `json:"deadline"`
	Outcomes       Outcomes       `json:"outcomes"`
	Retries        Retries        `json:"retries"`
	Pacing         Pacing         `json:"pacing"`
	RetryAfter     RetryAfter     `json:"retryAfter"`
	Exhaustion     Exhaustion     `json:"exhaustion"`
	Subscription   Subscription   `json:"subscription"`
	Duplicates     Duplicates     `json:"duplicates"`
	Signature      Signature      `json:"signature"`
	History        History        `json:"history"`
	// Payloads is nil if the catalogue describes none of the event types.
	Payloads *Payloads `json:"payloads,omitempty"`
}

// New writes the contract for the terms. Equal terms give equal bytes in every form.
func New(t Terms) Contract {
	p := t.Policy.Clone()
	outcomes := newOutcomes(p, t.OAuth2)
	c := Contract{
		Revision:       p.Revision(),
		Policy:         p,
		Destination:    t.Destination,
		Request:        newRequest(t),
		Acknowledgment: newAcknowledgment(p),
		Deadline:       newDeadline(p, t.OAuth2),
		Outcomes:       outcomes,
		Retries:        newRetries(p, "`Retry-After` and the delays of the next section"),
		Pacing:         newPacing(t),
		RetryAfter:     newRetryAfter(p),
		Exhaustion:     newExhaustion(p),
		Subscription:   newSubscription(p, outcomes),
		Duplicates:     newDuplicates(t),
		Signature:      newSignature(t, "request"),
		History:        newHistory(t, fmt.Sprintf("time, duration, status code and the first %d KiB of your response", ResponseBytes>>10)),
		Payloads:       newPayloads(t),
	}
	switch t.Destination {
	case NATS, AMQP:
		c.forBroker(t)
	case Poll:
		c.forPolling(t)
	}
	return c
}

// JSON is the contract, indented and with a final line break.
func (c Contract) JSON() ([]byte, error) { return indented(c) }

func indented[T any](document T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(document)
	return out.Bytes(), err
}

// Millis is a duration that JSON shows as a number of milliseconds.
type Millis float64

func millis(d policy.Duration) Millis { return Millis(float64(d) / float64(time.Millisecond)) }

// Std returns the duration, to the nearest nanosecond that a float can hold.
func (m Millis) Std() time.Duration { return time.Duration(float64(m)*float64(time.Millisecond) + 0.5) }
