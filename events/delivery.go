package events

import (
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/policy"
)

// Request is all that the dispatcher needs to deliver one event to one webhook.
type Request struct {
	EventID   string `json:"eventId"`
	EventType string `json:"eventType"`
	// Payload is exactly the bytes that are sent. It is empty if they are sealed or erased,
	// except that a transformation's result is sealed in place, as answers are.
	Payload string `json:"payload"`
	// Webhook is as it stood when the log began.
	Webhook WebhookRef `json:"webhook"`
	// WebhookCreatedDate tells the webhook from a later one that reuses its id.
	WebhookCreatedDate time.Time `json:"webhookCreatedDate"`
	// PolicyRevision names the policy under which the log began. The
	// webhook.created or webhook.updated fact with this revision spells it out.
	PolicyRevision string `json:"policyRevision"`
	// TraceParent is the publisher's W3C trace context, if it sent one.
	TraceParent string `json:"traceparent,omitempty"`
	// TraceState is what tracing vendors added to it, of 512 characters at most.
	TraceState string `json:"tracestate,omitempty"`
	// Transformed means that Payload is the result of the webhook's transformation.
	Transformed bool `json:"transformed,omitempty"`
	// TransformError says why that has none. Nothing is then sent, and the log ends as [Failed]. It never quotes the payload.
	TransformError string `json:"transformError,omitempty"`
	Privacy
}

// WebhookRef names a webhook in a log.
type WebhookRef struct {
	ID    uuid.UUID `json:"id"`
	URL   string    `json:"url"`
	Email *string   `json:"email"`
}

// Trigger says what caused an attempt.
type Trigger string

// The triggers.
const (
	Automatic Trigger = "automatic"
	Manual    Trigger = "manual"
)

// Attempt is one request to a receiver, and its outcome.
type Attempt struct {
	ID      uuid.UUID `json:"id"`
	Number  int       `json:"number"`
	Trigger Trigger   `json:"trigger"`
	URL     string    `json:"url"`
	// StatusCode is nil where no response came.
	StatusCode *int `json:"statusCode"`
	// ReasonPhrase is the receiver's own text, or says what went wrong.
	ReasonPhrase  string                `json:"reasonPhrase"`
	IsSuccessful  bool                  `json:"isSuccessful"`
	FailureReason *policy.FailureReason `json:"failureReason"`
	// Location is where a redirect pointed, as the receiver wrote it. It is never followed.
	Location string `json:"location,omitempty"`
	// Response is the start of the body, as text.
	Response   string  `json:"response"`
	DurationMs float64 `json:"durationMs"`
	// CreatedDate is when the attempt began.
	CreatedDate time.Time `json:"createdDate"`
}

// DeliveryRequested begins a log. The fact's id and subject are the log's id,
// and its time is when the event was accepted, or replayed.
type DeliveryRequested struct {
	Request
	// EventPayload is the payload as it was published, if the request is transformed. It is empty if that is sealed or erased.
	EventPayload string `json:"eventPayload,omitempty"`
	// Matching is nil where it would be empty.
	Matching *Matching `json:"matching,omitempty"`
	// Replay is nil unless a replay made the log.
	Replay *Replay `json:"replay,omitempty"`
}

// Published returns the event's own payload, whatever is sent.
func (d *DeliveryRequested) Published() string {
	if d.Transformed {
		return d.EventPayload
	}
	return d.Payload
}

// DeliveryAttempted records an attempt and what the policy made of it. The
// fact's id is the attempt's, and its time is when the attempt ended.
type DeliveryAttempted struct {
	WebhookID uuid.UUID `json:"webhookId"`
	EventID   string    `json:"eventId"`
	EventType string    `json:"eventType"`
	Attempt   Attempt   `json:"attempt"`
	// AutomaticAttempts counts the log's automatic attempts so far, this one
	// included. An automatic attempt that does not raise it repeats one after a crash.
	AutomaticAttempts int           `json:"automaticAttempts"`
	Action            policy.Action `json:"action"`
	// RetryAfter is the receiver's header, as sent.
	RetryAfter string `json:"retryAfter,omitempty"`
	// NextAttemptDate is when the next automatic attempt is due. Manual
	// attempts leave the schedule alone and never carry one.
	NextAttemptDate time.Time `json:"nextAttemptDate,omitzero"`
	// Clamped means that Retry-After was cut short, and the next attempt is the last.
	Clamped bool `json:"clamped,omitzero"`
	// RequestID is the id of the delivery.retry_requested fact that a manual attempt answers.
	RequestID uuid.UUID `json:"requestId,omitzero"`
	// Run changes whenever a dispatcher starts, which shows where a crash can lie.
	Run string `json:"run"`
	// Privacy has Sealed only if the receiver wrote something. The attempt's response then holds all of that, encrypted.
	Privacy
}

// DeliveryFinished ends a log's automatic attempts. A successful manual retry
// adds another, with [Delivered].
type DeliveryFinished struct {
	WebhookID uuid.UUID `json:"webhookId"`
	EventID   string    `json:"eventId"`
	EventType string    `json:"eventType"`
	Status    Status    `json:"status"`
	Attempts  int       `json:"attempts"`
	// Reason says why the log ended undelivered.
	Reason string `json:"reason,omitempty"`
	// LastStatusCode and LastReasonPhrase describe the failed attempt that ended the log, if one did.
	LastStatusCode   int    `json:"lastStatusCode,omitzero"`
	LastReasonPhrase string `json:"lastReasonPhrase,omitempty"`
	// Discarded is set when the policy allows no manual retry.
	Discarded bool `json:"discarded,omitzero"`
}

// DeliveryRetryRequested asks for one manual attempt. It repeats the request
// because the dispatcher reads no database.
type DeliveryRetryRequested struct {
	Request
	// Attempts and Status are the log's, as they stood when the retry was asked for.
	Attempts int    `json:"attempts"`
	Status   Status `json:"status"`
}

// DeliveryDeadLettered is a message of the stream HOOKLINE_DEAD: a request
// that will not be attempted again, and how it ended.
type DeliveryDeadLettered struct {
	Request
	Outcome DeliveryFinished `json:"outcome"`
}

// FactType implements [Data].
func (*DeliveryRequested) FactType() Type { return TypeDeliveryRequested }

// FactType implements [Data].
func (*DeliveryAttempted) FactType() Type { return TypeDeliveryAttempted }

// FactType implements [Data].
func (*DeliveryFinished) FactType() Type { return TypeDeliveryFinished }

// FactType implements [Data].
func (*DeliveryRetryRequested) FactType() Type { return TypeDeliveryRetryRequested }

// FactType implements [Data].
func (*DeliveryDeadLettered) FactType() Type { return TypeDeliveryDeadLettered }
