package client

import (
	"context"
	"io"
	"iter"
	"net/http"
	"net/url"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/signature"
)

const webhooksPath = "/api/Webhook"

func webhookPath(id uuid.UUID) string { return webhooksPath + "/" + id.String() }

// WebhookInput creates a webhook, which needs only URL, or changes one. A field
// at its zero value is not sent. To clear one, give an empty slice or map, or a
// pointer to a zero value, such as new("").
type WebhookInput struct {
	// ID makes a creation repeatable: the second gives 409.
	ID uuid.UUID `json:"id,omitzero"`
	// UID is your own id for it, unique in the scheme. It makes a creation repeatable too.
	UID *string `json:"uid,omitzero"`
	// ImportedID is the id that it had in Svix, which names it under /api/v1.
	ImportedID  *string           `json:"importedId,omitzero"`
	URL         string            `json:"url,omitzero"`
	EventTypes  []string          `json:"eventTypes,omitzero"`
	Channels    []string          `json:"channels,omitzero"`
	Email       *string           `json:"email,omitzero"`
	Description *string           `json:"description,omitzero"`
	Metadata    map[string]string `json:"metadata,omitzero"`
	Headers     map[string]string `json:"headers,omitzero"`
	OAuth2      *events.OAuth2    `json:"oauth2,omitzero"`
	TLS         *events.TLS       `json:"tls,omitzero"`
	Secret      string            `json:"secret,omitzero"`
	Signature   *signature.Method `json:"signature,omitzero"`
	// Policy comes from [policy.LoadSpec], or from JSON.
	Policy         policy.Spec          `json:"policy,omitzero"`
	Filter         *string              `json:"filter,omitzero"`
	Transform      *string              `json:"transform,omitzero"`
	RateLimit      *float64             `json:"rateLimit,omitzero"`
	MaxConcurrency *int                 `json:"maxConcurrency,omitzero"`
	Ordered        *bool                `json:"ordered,omitzero"`
	Status         events.WebhookStatus `json:"status,omitzero"`
}

// CreatedWebhook is a new webhook, with its secret.
type CreatedWebhook struct {
	events.Webhook
	Secret string `json:"secret"`
}

// CreateWebhook adds a webhook, which gets every event published after the answer.
func (c *Client) CreateWebhook(ctx context.Context, in WebhookInput) (CreatedWebhook, error) {
	return call[CreatedWebhook](ctx, c, http.MethodPost, webhooksPath, in)
}

// ListWebhooks returns one page of webhooks, oldest first unless q sorts them.
func (c *Client) ListWebhooks(ctx context.Context, q Query) (Page[events.Webhook], error) {
	return list[events.Webhook](ctx, c, webhooksPath, q)
}

// Webhooks walks every webhook that q selects.
func (c *Client) Webhooks(ctx context.Context, q Query) iter.Seq2[events.Webhook, error] {
	return walk[events.Webhook](ctx, c, webhooksPath, q)
}

// Webhook returns one webhook, with its credentials masked.
func (c *Client) Webhook(ctx context.Context, id uuid.UUID) (events.Webhook, error) {
	return call[events.Webhook](ctx, c, http.MethodGet, webhookPath(id), nil)
}

// WebhookByUID returns the webhook that has this uid, and with it the id that the other calls take.
func (c *Client) WebhookByUID(ctx context.Context, uid string) (events.Webhook, error) {
	return call[events.Webhook](ctx, c, http.MethodGet, webhooksPath+"/"+url.PathEscape(events.UIDPrefix+uid), nil)
}

// UpdateWebhook changes the fields given. Headers, Metadata, OAuth2, TLS and Policy are replaced
// whole, and a credential that is [events.Masked] keeps the stored one.
func (c *Client) UpdateWebhook(ctx context.Context, id uuid.UUID, in WebhookInput) (events.Webhook, error) {
	return call[events.Webhook](ctx, c, http.MethodPatch, webhookPath(id), in)
}

// DeleteWebhook cancels the webhook's waiting deliveries. Its logs stay.
func (c *Client) DeleteWebhook(ctx context.Context, id uuid.UUID) error {
	return c.Do(ctx, Request{Method: http.MethodDelete, Path: webhookPath(id)}, nil)
}

// TestReceipt names a test event and its log.
type TestReceipt struct {
	EventID string    `json:"eventId"`
	LogID   uuid.UUID `json:"logId"`
}

// TestWebhook sends a hookline.test event to this webhook alone, and does not wait for the outcome.
func (c *Client) TestWebhook(ctx context.Context, id uuid.UUID) (TestReceipt, error) {
	return call[TestReceipt](ctx, c, http.MethodPost, webhookPath(id)+"/Test", nil)
}

// Secret signs a webhook's requests.
type Secret struct {
	Secret string `json:"secret"`
	// PublicKey verifies them, if the signature is ed25519.
	PublicKey string `json:"publicKey,omitempty"`
	// GraceEndDate is until when an older secret signs too, or zero if none does.
	GraceEndDate time.Time `json:"graceEndDate,omitzero"`
}

// WebhookSecret needs the scope manage.
func (c *Client) WebhookSecret(ctx context.Context, id uuid.UUID) (Secret, error) {
	return call[Secret](ctx, c, http.MethodGet, webhookPath(id)+"/Secret", nil)
}

// RotateSecret gives a webhook a new secret, generated if secret is empty.
// The old one signs too for grace; zero ends it now, and with the present secret ends only that of older ones.
func (c *Client) RotateSecret(ctx context.Context, id uuid.UUID, secret string, grace time.Duration) (Secret, error) {
	return call[Secret](ctx, c, http.MethodPost, webhookPath(id)+"/RotateSecret", struct {
		Grace  policy.Duration `json:"grace"`
		Secret string          `json:"secret,omitzero"`
	}{policy.Duration(grace), secret})
}

// Contract returns a webhook's delivery contract in the format json, markdown or openapi.
func (c *Client) Contract(ctx context.Context, id uuid.UUID, format string) ([]byte, error) {
	response, err := c.Stream(ctx, Request{Path: webhookPath(id) + "/Contract", Query: url.Values{"format": {format}}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// Subscription is the short form of a webhook: one event type, at one URL.
type Subscription struct {
	Topic string `json:"topic"`
	URL   string `json:"url,omitzero"`
	Email string `json:"email,omitzero"`
}

// Subscribe creates the webhook, or returns the one that has all three fields already.
func (c *Client) Subscribe(ctx context.Context, s Subscription) (CreatedWebhook, error) {
	return call[CreatedWebhook](ctx, c, http.MethodPost, webhooksPath+"/Subscribe", s)
}

// Unsubscribe takes the topic from each webhook that names it, and deletes one
// that is left with none. URL and Email narrow the match.
func (c *Client) Unsubscribe(ctx context.Context, s Subscription) error {
	return c.Do(ctx, Request{Method: http.MethodDelete, Path: webhooksPath + "/Unsubscribe", Body: s}, nil)
}
