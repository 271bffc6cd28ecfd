// Package audit replays the record, exports it as a signed hash chain, and
// checks such an export offline against the policies that it holds.
// docs/audit.md describes it for users.
package audit

import (
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
)

// Selection picks the facts that meet all of its fields that are set.
type Selection struct {
	// Scheme is a scheme's id, or [events.AllSchemes] for the whole record.
	Scheme string `json:"scheme"`
	// Since and Until bound a fact's own time, both included.
	Since     time.Time `json:"since,omitzero"`
	Until     time.Time `json:"until,omitzero"`
	LogID     uuid.UUID `json:"logId,omitzero"`
	EventID   string    `json:"eventId,omitzero"`
	WebhookID uuid.UUID `json:"webhookId,omitzero"`
	Type      Types     `json:"type,omitzero"`
	// Actor is as [registry.IsActor] takes it.
	Actor string `json:"actor,omitzero"`
}

func (s Selection) picks(f events.Fact) bool {
	logID, _ := f.LogID()
	eventID, webhookID := concerns(f)
	return (s.Scheme == events.AllSchemes || s.Scheme == f.Scheme) &&
		!f.Time.Before(s.Since) && (s.Until.IsZero() || !f.Time.After(s.Until)) &&
		(s.LogID == uuid.Nil || s.LogID == logID) &&
		(s.EventID == "" || s.EventID == eventID) &&
		(s.WebhookID == uuid.Nil || s.WebhookID == webhookID) &&
		s.Type.has(f.Data.FactType()) && (s.Actor == "" || registry.IsActor(f.Actor, s.Actor))
}

// splitsLogs reports whether s can pick some facts of a log, and leave out others between them.
func (s Selection) splitsLogs() bool { return s.Type != "" || s.Actor != "" }

// Continues reports whether s picks the same facts as earlier, up to another end.
func (s Selection) Continues(earlier Selection) bool {
	return s.Scheme == earlier.Scheme && s.Since.Equal(earlier.Since) &&
		s.LogID == earlier.LogID && s.EventID == earlier.EventID && s.WebhookID == earlier.WebhookID &&
		s.Type == earlier.Type && s.Actor == earlier.Actor
}

// concerns returns the event and the webhook that a fact is about, if any.
func concerns(f events.Fact) (eventID string, webhookID uuid.UUID) {
	switch data := f.Data.(type) {
	case *events.DeliveryRequested:
		return data.EventID, data.Webhook.ID
	case *events.DeliveryRetryRequested:
		return data.EventID, data.Webhook.ID
	case *events.DeliveryAttempted:
		return data.EventID, data.WebhookID
	case *events.DeliveryFinished:
		return data.EventID, data.WebhookID
	case *events.EventRejected, *events.EventUnmatched:
		return f.Subject, uuid.Nil
	case *events.WebhookCreated, *events.WebhookUpdated, *events.WebhookFailing,
		*events.WebhookRecovered, *events.WebhookDisabled, *events.WebhookDeleted, *events.SecretRead:
		webhookID, _ = uuid.Parse(f.Subject)
	}
	return "", webhookID
}
