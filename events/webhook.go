package events

import (
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/signature"
)

// Masked stands wherever a secret value would be shown.
const Masked = "xxxxx"

// WebhookStatus says whether a webhook is being sent to.
type WebhookStatus string

// The statuses of a webhook.
const (
	Active WebhookStatus = "active"
	// Paused deliveries wait, and use no attempts.
	Paused WebhookStatus = "paused"
	// Disabled deliveries end as [Skipped].
	Disabled WebhookStatus = "disabled"
)

// Webhook is a subscription as facts and answers show it: without its secret,
// and with its header values, its URL's password, its client secret and its key [Masked].
type Webhook struct {
	ID       uuid.UUID `json:"id"`
	SchemeID string    `json:"schemeId"`
	// UID is the owner's own id within the scheme, in which letter case counts. Older facts lack it, Channels and Metadata.
	UID *string `json:"uid" required:"false"`
	// ImportedID is the id that it had in the system from which it was imported.
	ImportedID string   `json:"importedId,omitzero"`
	URL        string   `json:"url"`
	EventTypes []string `json:"eventTypes"`
	// Channels, unless empty, narrow it to the events that have one of them.
	Channels    []string          `json:"channels" required:"false"`
	Email       *string           `json:"email"`
	Description string            `json:"description"`
	Metadata    Metadata          `json:"metadata" required:"false"`
	Headers     map[string]string `json:"headers"`
	// OAuth2 and TLS are nil unless they are set. Older facts lack them.
	OAuth2    *OAuth2          `json:"oauth2" required:"false"`
	TLS       *TLS             `json:"tls" required:"false"`
	Signature signature.Method `json:"signature"`
	// PublicKey verifies ed25519 signatures.
	PublicKey      string        `json:"publicKey,omitempty"`
	Policy         policy.Policy `json:"policy"`
	PolicyRevision string        `json:"policyRevision"`
	Filter         string        `json:"filter"`
	// Transform is CEL whose result is sent in place of the payload, or empty. Older facts lack it.
	Transform string `json:"transform" required:"false"`
	// RateLimit is in requests a second; 0 means none.
	RateLimit      float64       `json:"rateLimit"`
	MaxConcurrency int           `json:"maxConcurrency"`
	Ordered        bool          `json:"ordered"`
	Status         WebhookStatus `json:"status"`
	// FailingSince is the first failed attempt since the last success.
	FailingSince *time.Time `json:"failingSince"`
	CreatedDate  time.Time  `json:"createdDate"`
	UpdatedDate  time.Time  `json:"updatedDate"`
}

// Failing reports whether w is being sent to, and its last attempt failed. One that is paused or disabled keeps FailingSince.
func (w *Webhook) Failing() bool { return w.Status == Active && w.FailingSince != nil }

// Ref returns how a log names w.
func (w *Webhook) Ref() WebhookRef { return WebhookRef{ID: w.ID, URL: w.URL, Email: w.Email} }

// Request returns the request that delivers an event to w under its present policy.
func (w *Webhook) Request(eventID, eventType, payload string) Request {
	return Request{
		EventID: eventID, EventType: eventType, Payload: payload,
		Webhook: w.Ref(), WebhookCreatedDate: w.CreatedDate, PolicyRevision: w.PolicyRevision,
	}
}

// WebhookCreated records a new webhook.
type WebhookCreated struct {
	Webhook Webhook `json:"webhook"`
}

// WebhookUpdated records a change, and the webhook after it.
type WebhookUpdated struct {
	Webhook Webhook `json:"webhook"`
	// Changed names the fields, "secret" among them.
	Changed []string `json:"changed"`
}

// WebhookFailing records a webhook's first failed attempt since its last success.
type WebhookFailing struct {
	Webhook      WebhookRef `json:"webhook"`
	FailingSince time.Time  `json:"failingSince"`
	StatusCode   int        `json:"statusCode,omitzero"`
	ReasonPhrase string     `json:"reasonPhrase"`
}

// WebhookRecovered records a failing webhook's success.
type WebhookRecovered struct {
	Webhook      WebhookRef `json:"webhook"`
	FailingSince time.Time  `json:"failingSince"`
}

// WebhookDisabled records that a policy disabled a webhook. Disabling one by
// hand is a [WebhookUpdated].
type WebhookDisabled struct {
	Webhook WebhookRef `json:"webhook"`
	Reason  string     `json:"reason"`
}

// WebhookDeleted records a webhook's end.
type WebhookDeleted struct {
	Webhook WebhookRef `json:"webhook"`
	// Reason is set when a policy deleted it.
	Reason string `json:"reason,omitempty"`
}

// SecretRead records that a token was shown a webhook's signing secret.
type SecretRead struct {
	Webhook WebhookRef `json:"webhook"`
}

// FactType implements [Data].
func (*WebhookCreated) FactType() Type { return TypeWebhookCreated }

// FactType implements [Data].
func (*WebhookUpdated) FactType() Type { return TypeWebhookUpdated }

// FactType implements [Data].
func (*WebhookFailing) FactType() Type { return TypeWebhookFailing }

// FactType implements [Data].
func (*WebhookRecovered) FactType() Type { return TypeWebhookRecovered }

// FactType implements [Data].
func (*WebhookDisabled) FactType() Type { return TypeWebhookDisabled }

// FactType implements [Data].
func (*WebhookDeleted) FactType() Type { return TypeWebhookDeleted }

// FactType implements [Data].
func (*SecretRead) FactType() Type { return TypeSecretRead }
