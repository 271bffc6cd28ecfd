package events

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Limits on what a publisher sends.
const (
	MaxEventTypeLength = 200
	MaxEventIDLength   = 255
)

// Event types that Hookline sends itself. A webhook gets them only by naming them.
const (
	EventTest              = "hookline.test"
	EventWebhookFailing    = "hookline.webhook.failing"
	EventWebhookRecovered  = "hookline.webhook.recovered"
	EventWebhookDisabled   = "hookline.webhook.disabled"
	EventDeliveryExhausted = "hookline.delivery.exhausted"
)

var (
	schemeIDPattern    = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	eventTypePattern   = regexp.MustCompile(`^[\w/:-]+(\.[\w/:-]+)*$`)
	wildcardPattern    = regexp.MustCompile(`^([\w/:-]+|\*)(\.([\w/:-]+|\*))*$`)
	traceParentPattern = regexp.MustCompile(`^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$`)
)

// IsTraceParent reports whether text is a valid W3C traceparent header: its version is not ff, and neither id is all zeros.
func IsTraceParent(text string) bool {
	if text == "" || !traceParentPattern.MatchString(text) {
		return false
	}
	fields := strings.Split(text, "-")
	return fields[0] != "ff" && strings.Trim(fields[1], "0") != "" && strings.Trim(fields[2], "0") != ""
}

// ParseSchemeID returns the canonical, lower-case form of a scheme's id.
func ParseSchemeID(text string) (string, error) {
	id := strings.TrimSpace(text)
	if !schemeIDPattern.MatchString(id) {
		if _, isUID := CutUID(id); isUID {
			return "", fmt.Errorf("%.80q is not a scheme id, and a uid cannot stand for one here", text)
		}
		return "", fmt.Errorf("%.80q is not a scheme id; use 1 to 64 letters, digits, _ and -", text)
	}
	return strings.ToLower(id), nil
}

// OwnEventPrefix begins the types that only Hookline may send.
const OwnEventPrefix = "hookline."

// IsOwnEventType reports whether only Hookline may send events of this type.
func IsOwnEventType(eventType string) bool { return strings.HasPrefix(eventType, OwnEventPrefix) }

// IsOperationalEventType reports whether events of this type tell of webhooks and deliveries.
func IsOperationalEventType(eventType string) bool {
	return IsOwnEventType(eventType) && eventType != EventTest
}

// CheckEventTypeSyntax refuses text that cannot be an event type.
func CheckEventTypeSyntax(eventType string) error {
	if len(eventType) > MaxEventTypeLength {
		return fmt.Errorf("the event type %.40q... has %d characters; the limit is %d", eventType, len(eventType), MaxEventTypeLength)
	}
	if !eventTypePattern.MatchString(eventType) {
		return fmt.Errorf("%q is not an event type; write dot-separated parts of letters, digits, _, -, / and :, like order.created", eventType)
	}
	return nil
}

// CheckEventTypePattern refuses text that a webhook cannot subscribe to. A pattern is an event type
// in which * may stand for one part, or at the end for one or more.
func CheckEventTypePattern(pattern string) error {
	if fixed := strings.TrimSuffix(pattern, ".*"); len(fixed) > MaxEventTypeLength {
		return CheckEventTypeSyntax(fixed)
	}
	if !wildcardPattern.MatchString(pattern) {
		return fmt.Errorf("%w; * may stand for a whole part, as in order.* or *.created", CheckEventTypeSyntax(pattern))
	}
	return nil
}

// CheckEventType refuses a type that a publisher may not send.
func CheckEventType(eventType string) error {
	if IsOwnEventType(eventType) {
		return fmt.Errorf("the event type %.200q is reserved: types under hookline. are Hookline's own", eventType)
	}
	return CheckEventTypeSyntax(eventType)
}

// CheckEventID refuses an id that could not travel unchanged in a NATS or HTTP header.
func CheckEventID(id string) error {
	if len(id) > MaxEventIDLength {
		return fmt.Errorf("the event id %.40q... has %d bytes; the limit is %d", id, len(id), MaxEventIDLength)
	}
	if !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl) {
		return fmt.Errorf("the event id %q holds a control character or is not UTF-8", id)
	}
	return nil
}

// CheckPayload refuses a payload that is not one JSON value in UTF-8 of at most limit bytes.
func CheckPayload(payload []byte, limit int) error {
	switch {
	case len(payload) > limit:
		return fmt.Errorf("the payload has %d bytes; the limit is %d", len(payload), limit)
	case !utf8.Valid(payload):
		return errors.New("the payload is not JSON: it is not UTF-8")
	case bytes.HasPrefix(payload, []byte("\uFEFF")): // Taking it off would alter the payload.
		return errors.New("the payload is not JSON: it begins with a byte-order mark")
	}
	// Repeated names and lone \uD800 escapes are legal JSON, and the receiver's business.
	lenient := [...]jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
	if jsontext.Value(payload).IsValid(lenient[:]...) {
		return nil
	}
	value := jsontext.Value(payload).Clone()
	var syntax *jsontext.SyntacticError
	if errors.As(value.Format(lenient[:]...), &syntax) {
		return fmt.Errorf("the payload is not JSON: %w, at byte %d", syntax.Err, syntax.ByteOffset)
	}
	return errors.New("the payload is not JSON")
}

// EventRejected records a published message that cannot be delivered to anyone.
type EventRejected struct {
	EventType string `json:"eventType"`
	// NATSSubject is where the message was published.
	NATSSubject string `json:"natsSubject"`
	Reason      string `json:"reason"`
	// Excerpt is the message's first KiB.
	Excerpt string `json:"excerpt"`
	Privacy
}

// EventUnmatched records an event that no webhook wanted.
type EventUnmatched struct {
	EventType string `json:"eventType"`
	Reason    string `json:"reason"`
	Payload   string `json:"payload"`
	// Matching is nil where it would be empty.
	Matching *Matching `json:"matching,omitempty"`
	Privacy
}

// FactType implements [Data].
func (*EventRejected) FactType() Type { return TypeEventRejected }

// FactType implements [Data].
func (*EventUnmatched) FactType() Type { return TypeEventUnmatched }
