package events

import (
	"fmt"
	"strings"

	"github.com/google/uuid"
)

// ServerScope takes a scheme's place for facts that belong to none: settings,
// purges, tokens for all schemes, the operator's webhooks and their logs, and messages whose subject names no scheme.
// It is not a legal scheme id, so no tenant can read them.
const ServerScope = "~server"

// Subject prefixes of the public streams.
const (
	PublishPrefix = "hookline.publish."
	LogPrefix     = "hookline.log."
	DeadPrefix    = "hookline.dead."
)

// HeaderEventID gives a published event its id. Without it the id is
// Nats-Msg-Id, or else generated.
const HeaderEventID = "Hookline-Event-Id"

// The headers of a publisher's W3C trace context.
const (
	HeaderTraceParent = "traceparent"
	HeaderTraceState  = "tracestate"
)

// HeaderCarriedFrom gives, on a copy under [CarriedSubject], the position at which the fact was first stored.
const HeaderCarriedFrom = "Hookline-Carried-From"

// PublishSubject returns where an event is published.
func PublishSubject(scheme, eventType string) string {
	return PublishPrefix + scheme + "." + eventType
}

// ParsePublishSubject returns the scheme, in lower case, and the event type
// that a subject names. The type is not checked.
func ParsePublishSubject(subject string) (scheme, eventType string, err error) {
	spelling, eventType, _ := strings.Cut(strings.TrimPrefix(subject, PublishPrefix), ".")
	if scheme, err = ParseSchemeID(spelling); err != nil {
		return "", eventType, fmt.Errorf("the subject names no scheme: %w", err)
	}
	return scheme, eventType, nil
}

// MsgID returns the Nats-Msg-Id that makes an event's id unique in its scheme
// alone. The REST API uses it too, so both ways of publishing share one window.
func MsgID(scheme, eventID string) string { return scheme + "/" + eventID }

// LogSubject returns where the record keeps a scheme's facts of one type. The
// scheme "*" makes it a filter over all schemes.
func LogSubject(scheme string, t Type) string {
	return LogPrefix + scheme + "." + strings.TrimPrefix(string(t), "hookline.")
}

// CarriedSubject returns where the retention job keeps unchanged copies of the
// old facts of a log that outlives its neighbours.
func CarriedSubject(scheme string, logID uuid.UUID) string {
	return LogPrefix + scheme + ".carried." + logID.String()
}

// DeadSubject returns where a webhook's dead letters are kept.
func DeadSubject(scheme string, webhookID uuid.UUID) string {
	return DeadPrefix + scheme + "." + webhookID.String()
}
