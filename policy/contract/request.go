package contract

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/signature"
)

// Request says what a receiver is sent.
type Request struct {
	Method      string   `json:"method"`
	ContentType string   `json:"contentType"`
	EventTypes  []string `json:"eventTypes"`
	// Channels is absent unless they narrow the events.
	Channels []string `json:"channels,omitempty"`
	// Transformed is absent unless the body differs from the event's payload.
	Transformed bool     `json:"transformed,omitzero"`
	Headers     []Header `json:"headers"`
	Text        Text     `json:"text"`
}

// Header is one that every request carries.
type Header struct {
	Name string `json:"name"`
	// Stable means that it is the same on every retry, manual ones too.
	Stable bool   `json:"stable"`
	Text   string `json:"text"`
}

func newRequest(t Terms) Request {
	r := Request{Method: "POST", Transformed: t.Transformed, ContentType: cmp.Or(t.ContentType, "application/json"), Headers: []Header{
		{"webhook-id", true, "The id of this event's delivery to this webhook."},
		{"webhook-timestamp", false, "When this attempt was signed, in Unix seconds."},
		{"webhook-signature", false, "One or more signatures, separated by spaces."},
		{"hookline-event-id", true, "The event's id, the same for every webhook that gets the event."},
		{"hookline-event-type", true, "The event's type."},
		{"hookline-attempt-id", false, "The id of this attempt."},
		{"hookline-attempt", false, "The number of this attempt, from 1."},
	}}
	for _, name := range t.EventTypes {
		if name = strings.TrimSpace(name); name != "" {
			r.EventTypes = append(r.EventTypes, name)
		}
	}
	if len(r.EventTypes) == 0 {
		r.EventTypes = []string{"*"}
	}
	slices.Sort(r.EventTypes)
	r.EventTypes = slices.Compact(r.EventTypes)

	r.Channels = slices.Compact(slices.Sorted(slices.Values(t.Channels)))

	r.Text.say("Each event is sent to your URL as a `POST` with %s. %s", code("Content-Type: "+r.ContentType), t.body())
	r.Text.say("The request has `Accept: */*`, unless the webhook's own headers set another. Their names are sent in the letter case in which they were given.")
	r.Text.say("The URL's path and query are sent as given, except that what RFC 3986 does not allow there is percent-encoded.")
	if t.OAuth2 {
		r.Headers = append(r.Headers, Header{"authorization", false, "`Bearer` and an access token from your token endpoint."})
		r.Text.say("The access token comes from your token endpoint, by OAuth2's client credentials grant. It is used until shortly before it expires, or until you answer 401. That answer is an outcome like any other, and the next attempt has a new token.")
	}
	r.describeCertificate(t)
	r.describeEvents()
	return r
}

// body says what is sent of an event.
func (t Terms) body() string {
	if t.Transformed {
		return "The body is the JSON that the webhook's transformation makes of the event. It is made once, so a later change of the transformation leaves it as it is. If the transformation fails, nothing is sent, and the delivery ends as `failed`."
	}
	return "The body is the event's payload, byte for byte."
}

func (r *Request) describeCertificate(t Terms) {
	if t.ClientCertificate {
		r.Text.say("If your server asks for a client certificate, it is shown the webhook's own. No other webhook uses that connection or its TLS session.")
	}
}

// describeEvents says which events are sent.
func (r *Request) describeEvents() {
	described := make([]string, len(r.EventTypes))
	for i, name := range r.EventTypes {
		described[i] = describeType(name)
	}
	r.Text.say("You receive %s.", english.OxfordWordSeries(described, "and"))
	if len(r.Channels) > 0 {
		r.Text.say("Of those, you receive only the ones that were published in %s.", describeChannels(r.Channels))
	}
}

func describeChannels(channels []string) string {
	names := make([]string, len(channels))
	for i, channel := range channels {
		names[i] = code(channel)
	}
	return "the channel " + english.OxfordWordSeries(names, "or")
}

func describeType(name string) string {
	if name == "*" {
		return "events of every type outside `hookline.*`"
	}
	if strings.Contains(name, "*.") {
		return describePattern(name)
	}
	if parent, ok := strings.CutSuffix(name, ".*"); ok {
		return "events of every type below " + code(parent) + " (" + code(name) + ")"
	}
	return code(name) + " events"
}

// describePattern takes one with a * before its end.
func describePattern(name string) string {
	text := "events whose type matches " + code(name)
	if strings.HasPrefix(name, "*") {
		text += " outside `hookline.*`"
	}
	if strings.HasSuffix(name, "*") {
		return text + " (the last `*` is one or more parts, and any other is one)"
	}
	return text + " (a `*` is one part)"
}

// Duplicates says what may repeat, and in which order events come.
type Duplicates struct {
	AtLeastOnce    bool   `json:"atLeastOnce"`
	IdempotencyKey string `json:"idempotencyKey"`
	Ordered        bool   `json:"ordered"`
	Text           Text   `json:"text"`
}

const unordered = "Order is not guaranteed: requests can overlap, and a retry can arrive after newer events."

func newDuplicates(t Terms) Duplicates {
	d := Duplicates{AtLeastOnce: true, IdempotencyKey: "webhook-id", Ordered: t.Ordered}
	d.Text.say("Delivery is at least once, so expect duplicates. If the sender crashes before it has recorded an attempt, it repeats that attempt, even one that you acknowledged; the unrecorded one does not count towards the attempt limit.")
	d.Text.say("Use `webhook-id` to recognise a duplicate, and acknowledge it without processing it again.")
	d.Text.say("The body, `webhook-id`, `hookline-event-id` and `hookline-event-type` stay the same across retries and manual redelivery. Each attempt has its own `hookline-attempt-id` and is signed anew with the current time.")
	if t.Ordered {
		d.Text.say("Events are sent one at a time, in the order in which they were accepted. One that waits for a retry holds back those after it until its delivery ends. Manual redelivery is outside this order.")
	} else {
		d.Text.say(unordered)
	}
	d.Text.say("A retry uses the webhook's current URL, headers and secret, but the policy under which its delivery began.")
	return d
}

// Signature says how to verify a request.
type Signature struct {
	Method signature.Method `json:"method"`
	// Version is the prefix in webhook-signature: v1, or v1a for Ed25519.
	Version   string `json:"version"`
	PublicKey string `json:"publicKey,omitempty"`
	// Extra is the header that is sent beside the standard signature.
	Extra *signature.HMAC `json:"extra,omitempty"`
	Text  Text            `json:"text"`
}

// newSignature calls what is signed a request or a message, as noun says.
func newSignature(t Terms, noun string) Signature {
	plural := strings.ToUpper(noun[:1]) + noun[1:] + "s"
	s := Signature{Method: t.Signature, Version: "v1"}
	s.Text.say("%s are signed as Standard Webhooks specifies. The signed content is `webhook-id`, a dot, `webhook-timestamp`, a dot, and the raw body.", plural)
	if t.Signature == signature.Ed25519 {
		s.Version, s.PublicKey = "v1a", t.PublicKey
		s.Text.say("Each entry in `webhook-signature` is `v1a,` and the base64 of an Ed25519 signature of that content. Verify it with the webhook's public key: the base64-decoded text after `whpk_`. Not every Standard Webhooks library verifies `v1a`.")
		if s.PublicKey != "" {
			s.Text.say("The public key is %s.", code(s.PublicKey))
		}
	} else {
		s.Text.say("Each entry in `webhook-signature` is `v1,` and the base64 of that content's HMAC-SHA256. For a secret made of `whsec_` and base64, the key is the decoded base64; for any other, it is the secret's text. Compare in constant time.")
		s.Text.say("A secret that is base64 but lacks `whsec_` or its padding has a further entry, keyed with the decoded base64.")
	}
	s.Text.say("While a rotated secret is in its grace period, the header has an entry for each secret. Accept the %s if any one matches.", noun)
	if t.Destination == HTTP {
		s.Text.say("Refuse a request if no entry matches, or if its timestamp is more than 5 minutes from your clock.")
	} else {
		s.Text.say("Refuse a message if no entry matches. Do not hold its timestamp to your clock, as most libraries do: a message can wait for long before you read it.")
	}
	if t.Signature == signature.Svix {
		s.Text.say("Requests also carry `svix-id`, `svix-timestamp` and `svix-signature`, for Svix's libraries. They are made in the same way, except that `svix-id` is the event's id, which is the same for every webhook that gets the event, and is percent-encoded unless it is all ASCII.")
	}
	if extra, ok := t.Signature.HMAC(); ok {
		s.Extra = &extra
		rotation := "It is signed with the newest secret alone, even during a grace period."
		if extra.SignsWithEverySecret() {
			rotation = "During a grace period it has a `v1` entry for each secret."
		}
		s.Text.say("%s also carry %s, of the form %s. Its signature is the HMAC-%s of %s, keyed with the secret's whole text and written in %s. %s",
			plural, code(extra.Header), code(extra.Format), strings.ToUpper(extra.Algorithm), code(extra.Content), extra.Encoding, rotation)
	}
	return s
}

// History says where attempts can be read, and for how long.
type History struct {
	Path string `json:"path"`
	// Retention is absent where the contract was written without a server.
	Retention Millis `json:"retentionMs,omitempty"`
	Text      Text   `json:"text"`
}

// newHistory takes what is kept of an attempt.
func newHistory(t Terms, kept string) History {
	retention := policy.Duration(t.Retention)
	h := History{Path: "/api/WebhookLog", Retention: millis(retention)}
	h.Text.say("`GET /api/WebhookLog` lists the deliveries, and `GET /api/WebhookLog/{id}` shows one by its `webhook-id`. Each attempt is there with its %s.", kept)
	period := spoken(retention)
	if retention == 0 {
		period = "as long as the sender's `WebhookLogRetention` setting says"
	}
	h.Text.say("History is kept for %s. Once a delivery has been removed, it can be neither read nor sent again.", period)
	return h
}
