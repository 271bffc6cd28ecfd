package query

import (
	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/signature"
)

// webhookInput is the body of both POST and PATCH.
type webhookInput struct {
	ID             field[*identifier]          `json:"id,omitzero" doc:"Generated if left out. It cannot be changed."`
	UID            field[label]                `json:"uid,omitzero" doc:"Your own id for it: printable text of up to 256 bytes, case-sensitive, and unique in the scheme."`
	ImportedID     field[label]                `json:"importedId,omitzero" doc:"The id that it had in Svix, which names it under /api/v1. Case-sensitive, and unique in the scheme."`
	URL            field[string]               `json:"url,omitzero" doc:"https:// or http://; nats://host:4222/subject or tls://; amqp://host/vhost?exchange=x&routingKey=k or amqps://; or poll:. Credentials in it are masked in answers, and over HTTP are sent as Basic authentication."`
	EventTypes     field[[]string]             `json:"eventTypes,omitzero" doc:"Types, or patterns such as order.* and *.created. None means all."`
	Channels       field[channelList]          `json:"channels,omitzero" doc:"With any, it gets only the events that have one of them. Each is up to 128 bytes, case-sensitive, without a comma."`
	Email          field[string]               `json:"email,omitzero" doc:"Is told when deliveries fail."`
	Description    field[string]               `json:"description,omitzero"`
	Metadata       field[events.Metadata]      `json:"metadata,omitzero" doc:"Only kept, and replaced as a whole. Up to 50 entries, with 16 KiB in all."`
	Headers        field[map[string]string]    `json:"headers,omitzero" doc:"Sent with each request, and replaced as a whole. Answers mask the values."`
	OAuth2         field[oauth2Input]          `json:"oauth2,omitzero" doc:"Client credentials, for a bearer token on each request. Replaced as a whole."`
	TLS            field[tlsInput]             `json:"tls,omitzero" doc:"The webhook's own client certificate and authorities. Replaced as a whole."`
	Secret         field[string]               `json:"secret,omitzero" doc:"Generated if left out. A new one ends the old one at once."`
	Signature      field[signature.Method]     `json:"signature,omitzero"`
	Policy         field[policy.Spec]          `json:"policy,omitzero" doc:"A preset's name, or fields that override their preset or else the server's default."`
	Filter         field[string]               `json:"filter,omitzero" doc:"CEL over type and data."`
	Transform      field[string]               `json:"transform,omitzero" doc:"CEL over type, data, eventId and eventTime. Its result, as JSON, is sent in place of the payload."`
	RateLimit      field[float64]              `json:"rateLimit,omitzero" doc:"Requests a second; 0 means no limit."`
	MaxConcurrency field[count]                `json:"maxConcurrency,omitzero" doc:"64 by default."`
	Ordered        field[bool]                 `json:"ordered,omitzero"`
	Status         field[events.WebhookStatus] `json:"status,omitzero" doc:"active, paused or disabled."`

	SchemeID       ignored `json:"schemeId,omitzero"`
	PublicKey      ignored `json:"publicKey,omitzero"`
	PolicyRevision ignored `json:"policyRevision,omitzero"`
	FailingSince   ignored `json:"failingSince,omitzero"`
	CreatedDate    ignored `json:"createdDate,omitzero"`
	UpdatedDate    ignored `json:"updatedDate,omitzero"`
}

// oauth2Input converts to [events.OAuth2].
type oauth2Input struct {
	TokenURL     string   `json:"tokenUrl"`
	ClientID     string   `json:"clientId"`
	ClientSecret string   `json:"clientSecret" doc:"Answers mask it."`
	Scopes       []string `json:"scopes,omitzero"`
	Audience     string   `json:"audience,omitzero"`
}

type tlsInput struct {
	Certificate string `json:"certificate,omitzero" doc:"In PEM, followed by its chain."`
	Key         string `json:"key,omitzero" doc:"In PEM, without a passphrase. Answers mask it."`
	CA          string `json:"ca,omitzero" doc:"Authorities in PEM, which are trusted beside the server's."`

	CertificateExpiresDate ignored `json:"certificateExpiresDate,omitzero"`
	CAExpiresDate          ignored `json:"caExpiresDate,omitzero"`
}

func (in *tlsInput) settings() *events.TLS {
	if in == nil {
		return nil
	}
	return &events.TLS{Certificate: in.Certificate, Key: in.Key, CA: in.CA}
}

func (in *webhookInput) id() uuid.UUID {
	if in.ID.value == nil {
		return uuid.Nil
	}
	return uuid.UUID(*in.ID.value)
}

func (in *webhookInput) fields() app.WebhookFields {
	return app.WebhookFields{
		ID:             in.id(),
		UID:            (*string)(in.UID.ifGiven()),
		ImportedID:     (*string)(in.ImportedID.ifGiven()),
		URL:            in.URL.ifGiven(),
		EventTypes:     in.EventTypes.ifGiven(),
		Channels:       (*[]string)(in.Channels.ifGiven()),
		Email:          in.Email.ifGiven(),
		Description:    in.Description.ifGiven(),
		Metadata:       in.Metadata.ifGiven(),
		Headers:        in.Headers.ifGiven(),
		OAuth2:         (*events.OAuth2)(in.OAuth2.ifGiven()),
		TLS:            in.TLS.ifGiven().settings(),
		Secret:         in.Secret.value,
		Signature:      in.Signature.ifGiven(),
		Policy:         in.Policy.ifGiven(),
		Filter:         in.Filter.ifGiven(),
		Transform:      in.Transform.ifGiven(),
		RateLimit:      in.RateLimit.ifGiven(),
		MaxConcurrency: (*int)(in.MaxConcurrency.ifGiven()),
		Ordered:        in.Ordered.ifGiven(),
		Status:         in.Status.ifGiven(),
	}
}
