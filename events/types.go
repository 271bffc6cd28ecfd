package events

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Type is a fact's CloudEvents type.
type Type string

// The types of fact. docs/events.md describes each.
const (
	TypeDeliveryRequested      Type = "hookline.delivery.requested"
	TypeDeliveryAttempted      Type = "hookline.delivery.attempted"
	TypeDeliveryFinished       Type = "hookline.delivery.finished"
	TypeDeliveryRetryRequested Type = "hookline.delivery.retry_requested"
	TypeDeliveryDeadLettered   Type = "hookline.delivery.dead_lettered"
	TypeEventRejected          Type = "hookline.event.rejected"
	TypeEventUnmatched         Type = "hookline.event.unmatched"
	TypePayloadErased          Type = "hookline.payload.erased"
	TypeWebhookCreated         Type = "hookline.webhook.created"
	TypeWebhookUpdated         Type = "hookline.webhook.updated"
	TypeWebhookFailing         Type = "hookline.webhook.failing"
	TypeWebhookRecovered       Type = "hookline.webhook.recovered"
	TypeWebhookDisabled        Type = "hookline.webhook.disabled"
	TypeWebhookDeleted         Type = "hookline.webhook.deleted"
	TypeSecretRead             Type = "hookline.secret.read"
	TypeSchemeCreated          Type = "hookline.scheme.created"
	TypeSchemeUpdated          Type = "hookline.scheme.updated"
	TypeSchemeDeleted          Type = "hookline.scheme.deleted"
	TypeTokenCreated           Type = "hookline.token.created"
	TypeTokenDeleted           Type = "hookline.token.deleted"
	TypeEventTypeCreated       Type = "hookline.event_type.created"
	TypeEventTypeUpdated       Type = "hookline.event_type.updated"
	TypeEventTypeDeleted       Type = "hookline.event_type.deleted"
	TypeSettingChanged         Type = "hookline.setting.changed"
	TypeRetentionPurged        Type = "hookline.retention.purged"
)

var catalogue = map[Type]func() Data{
	TypeDeliveryRequested:      func() Data { return new(DeliveryRequested) },
	TypeDeliveryAttempted:      func() Data { return new(DeliveryAttempted) },
	TypeDeliveryFinished:       func() Data { return new(DeliveryFinished) },
	TypeDeliveryRetryRequested: func() Data { return new(DeliveryRetryRequested) },
	TypeDeliveryDeadLettered:   func() Data { return new(DeliveryDeadLettered) },
	TypeEventRejected:          func() Data { return new(EventRejected) },
	TypeEventUnmatched:         func() Data { return new(EventUnmatched) },
	TypePayloadErased:          func() Data { return new(PayloadErased) },
	TypeWebhookCreated:         func() Data { return new(WebhookCreated) },
	TypeWebhookUpdated:         func() Data { return new(WebhookUpdated) },
	TypeWebhookFailing:         func() Data { return new(WebhookFailing) },
	TypeWebhookRecovered:       func() Data { return new(WebhookRecovered) },
	TypeWebhookDisabled:        func() Data { return new(WebhookDisabled) },
	TypeWebhookDeleted:         func() Data { return new(WebhookDeleted) },
	TypeSecretRead:             func() Data { return new(SecretRead) },
	TypeSchemeCreated:          func() Data { return new(SchemeCreated) },
	TypeSchemeUpdated:          func() Data { return new(SchemeUpdated) },
	TypeSchemeDeleted:          func() Data { return new(SchemeDeleted) },
	TypeTokenCreated:           func() Data { return new(TokenCreated) },
	TypeTokenDeleted:           func() Data { return new(TokenDeleted) },
	TypeEventTypeCreated:       func() Data { return new(EventTypeCreated) },
	TypeEventTypeUpdated:       func() Data { return new(EventTypeUpdated) },
	TypeEventTypeDeleted:       func() Data { return new(EventTypeDeleted) },
	TypeSettingChanged:         func() Data { return new(SettingChanged) },
	TypeRetentionPurged:        func() Data { return new(RetentionPurged) },
}

// Types returns every type of fact that this build knows, sorted.
func Types() []Type { return slices.Sorted(maps.Keys(catalogue)) }

// NewData returns empty data for a fact of type t: [*Unknown] if t is not among [Types].
func NewData(t Type) Data {
	if construct, ok := catalogue[t]; ok {
		return construct()
	}
	return &Unknown{Type: t}
}

// Unknown keeps, untouched, the data of a fact that a later version added.
type Unknown struct {
	Type Type
	JSON []byte
}

// FactType implements [Data].
func (u *Unknown) FactType() Type { return u.Type }

// MarshalJSON returns the data as it was read.
func (u *Unknown) MarshalJSON() ([]byte, error) { return u.JSON, nil }

// UnmarshalJSON keeps a copy of data.
func (u *Unknown) UnmarshalJSON(data []byte) error {
	u.JSON = jsontext.Value(data).Clone()
	return nil
}
