package registry

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"mime"
	"net/mail"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/filter"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/signature"
)

// Limits on a webhook. Lengths are in bytes.
const (
	MaxWebhooksPerScheme  = 50_000
	MaxURLLength          = 4096
	MaxEventTypes         = 1000
	MaxEmailLength        = 254
	MaxDescriptionLength  = 4096
	MaxHeaders            = 50
	MaxHeaderBytes        = 16 << 10
	MaxSecretLength       = 1024
	DefaultMaxConcurrency = 64
	MaxMaxConcurrency     = 1024
	// MinRateLimit is about one request in three hours.
	MinRateLimit = 0.0001
)

// Draft is what a user decides of a webhook, secrets included. Zero values
// mean the defaults, except that URL and Policy are required.
type Draft struct {
	URL         string
	UID         string
	ImportedID  string
	EventTypes  []string
	Channels    []string
	Email       string
	Description string
	Metadata    events.Metadata
	Headers     map[string]string
	// OAuth2 and TLS are none if they are nil or empty. The registry never changes what they point at.
	OAuth2 *events.OAuth2
	TLS    *events.TLS
	// Secret is generated if it is empty.
	Secret         string
	Signature      signature.Method
	Policy         policy.Policy
	Filter         string
	Transform      string
	RateLimit      float64
	MaxConcurrency int
	Ordered        bool
	Status         events.WebhookStatus
}

// clean trims what people type, fills in defaults, and returns an *InvalidError for what is left.
func (d *Draft) clean(storedURL string) error {
	d.Email, d.Filter, d.Transform = strings.TrimSpace(d.Email), strings.TrimSpace(d.Filter), strings.TrimSpace(d.Transform)
	d.MaxConcurrency = cmp.Or(d.MaxConcurrency, DefaultMaxConcurrency)
	d.Status = cmp.Or(events.WebhookStatus(strings.ToLower(strings.TrimSpace(string(d.Status)))), events.Active)
	// A pasted key with a space would silently become another key. Any other text is its own key, spaces included.
	if trimmed := strings.TrimSpace(d.Secret); signature.IsEncodedKey(trimmed) {
		d.Secret = trimmed
	}
	if d.Secret == "" {
		d.Secret = signature.NewSecret(d.Signature)
	}
	if err := cmp.Or(d.cleanURL(storedURL), d.cleanEventTypes(), d.cleanChannels(), d.cleanEmail(), d.cleanHeaders(),
		d.cleanOAuth2(), d.cleanTLS(), d.suitKind(), cleanOwned(&d.UID, &d.ImportedID, d.Metadata),
		checkText("description", d.Description, MaxDescriptionLength), checkText("secret", d.Secret, MaxSecretLength)); err != nil {
		return err
	}
	if _, err := signature.NewSigner(d.Signature, d.Secret); err != nil {
		return invalid("%v", err)
	}
	if d.Filter != "" {
		if _, err := filter.Compile(d.Filter); err != nil {
			return invalid("filter: %v", err)
		}
	}
	if d.Transform != "" {
		if _, err := filter.CompileTransform(d.Transform); err != nil {
			return invalid("transform: %v", err)
		}
	}
	switch {
	case d.Policy.Timeout == 0:
		return invalid("policy: is required")
	case d.RateLimit != 0 && (!(d.RateLimit >= MinRateLimit) || math.IsInf(d.RateLimit, 0)):
		return invalid("rateLimit: %v is not a rate; give at least %v requests a second, or 0 for no limit", d.RateLimit, MinRateLimit)
	case d.MaxConcurrency < 1 || d.MaxConcurrency > MaxMaxConcurrency:
		return invalid("maxConcurrency: %d is not between 1 and %d", d.MaxConcurrency, MaxMaxConcurrency)
	case d.Status != events.Active && d.Status != events.Paused && d.Status != events.Disabled:
		return invalid("status: %.40q is not a status; use active, paused or disabled", d.Status)
	}
	return nil
}

func (d *Draft) cleanEventTypes() error {
	if len(d.EventTypes) > MaxEventTypes {
		return invalid("eventTypes: has %d entries; the limit is %d", len(d.EventTypes), MaxEventTypes)
	}
	patterns := []string{}
	for i, pattern := range d.EventTypes {
		pattern = strings.TrimSpace(pattern)
		if err := events.CheckEventTypePattern(pattern); err != nil {
			return invalid("eventTypes[%d]: %v", i, err)
		}
		if !slices.Contains(patterns, pattern) {
			patterns = append(patterns, pattern)
		}
	}
	d.EventTypes = patterns
	return nil
}

func (d *Draft) cleanChannels() (err error) {
	if d.Channels, err = events.CleanChannels(d.Channels); err != nil {
		return invalid("channels: %v", err)
	}
	return nil
}

func (d *Draft) cleanEmail() error {
	if d.Email == "" {
		return nil
	}
	address, err := mail.ParseAddress(d.Email)
	if err != nil || len(d.Email) > MaxEmailLength {
		return invalid("email: %.80q is not one e-mail address of at most %d characters", d.Email, MaxEmailLength)
	}
	if address.Name != "" {
		d.Email = strings.Trim((&mail.Address{Address: address.Address}).String(), "<>")
	}
	return nil
}

func (d *Draft) cleanHeaders() error {
	if len(d.Headers) > MaxHeaders {
		return invalid("headers: has %d entries; the limit is %d", len(d.Headers), MaxHeaders)
	}
	headers, seen, size := map[string]string{}, map[string]bool{}, 0
	for _, given := range slices.Sorted(maps.Keys(d.Headers)) {
		name, value := strings.TrimSpace(given), d.Headers[given]
		switch field := fmt.Sprintf("headers[%.80q]", given); {
		case !httpguts.ValidHeaderFieldName(name):
			return invalid("%s: is not a header name; use letters, digits and -", field)
		case (signature.ReservedHeader(name) && !isContentType(name)) || d.signsWith(name):
			return invalid("%s: Hookline sets this header itself", field)
		case seen[strings.ToLower(name)]:
			return invalid("%s: is given twice, in different letter case", field)
		case !httpguts.ValidHeaderFieldValue(value):
			return invalid("%s: the value holds a line break or another control character", field)
		case !utf8.ValidString(value):
			return invalid("%s: the value is not UTF-8", field)
		case isMask(value):
			return invalid("%s: the value is the mask that answers show; give the real one", field)
		case isContentType(name) && !isMediaType(value):
			return invalid("%s: the value is not a media type; write it like application/cloudevents+json", field)
		}
		headers[name], seen[strings.ToLower(name)] = strings.TrimSpace(value), true
		size += len(name) + len(value)
	}
	if size > MaxHeaderBytes {
		return invalid("headers: have %d bytes in all; the limit is %d", size, MaxHeaderBytes)
	}
	d.Headers = headers
	return nil
}

func (d *Draft) signsWith(header string) bool {
	return slices.ContainsFunc(d.Signature.Headers(), func(name string) bool { return strings.EqualFold(name, header) })
}

func isContentType(name string) bool { return strings.EqualFold(name, "Content-Type") }

func isMediaType(value string) bool {
	media, _, err := mime.ParseMediaType(value)
	return err == nil && strings.Contains(media, "/")
}

// ContentType returns the media type that d's headers set, or "".
func (d *Draft) ContentType() string {
	for name, value := range d.Headers {
		if isContentType(strings.TrimSpace(name)) && isMediaType(value) {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func checkText(field, text string, limit int) error {
	switch {
	case len(text) > limit:
		return invalid("%s: has %d bytes; the limit is %d", field, len(text), limit)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return invalid("%s: holds a NUL character or is not UTF-8", field)
	}
	return nil
}

func isMask(value string) bool { return strings.TrimSpace(value) == events.Masked }

// unmask puts back the secrets that d holds masked, so that a webhook can be
// read, edited and sent back whole.
func (d *Draft) unmask(old *Draft) {
	if strings.TrimSpace(d.URL) == maskURL(old.URL) {
		d.URL = old.URL
	}
	if d.OAuth2 != nil && old.OAuth2 != nil && isMask(d.OAuth2.ClientSecret) {
		d.OAuth2 = withClientSecret(d.OAuth2, old.OAuth2.ClientSecret)
	}
	if d.TLS != nil && old.TLS != nil && old.TLS.Key != "" && isMask(d.TLS.Key) {
		d.TLS = withKey(d.TLS, old.TLS.Key)
	}
	for name, value := range d.Headers {
		for oldName, oldValue := range old.Headers {
			if isMask(value) && strings.EqualFold(strings.TrimSpace(name), oldName) {
				d.Headers[name] = oldValue
			}
		}
	}
}

// changedFrom names the fields in which d differs from old.
func (d *Draft) changedFrom(old *Draft) []string {
	var changed []string
	for name, same := range map[string]bool{
		"url": d.URL == old.URL, "eventTypes": slices.Equal(d.EventTypes, old.EventTypes), "email": d.Email == old.Email,
		"description": d.Description == old.Description, "headers": maps.Equal(d.Headers, old.Headers),
		"secret": d.Secret == old.Secret, "signature": d.Signature == old.Signature,
		"policy": d.Policy.Revision() == old.Policy.Revision(), "filter": d.Filter == old.Filter, "transform": d.Transform == old.Transform,
		"rateLimit": d.RateLimit == old.RateLimit, "maxConcurrency": d.MaxConcurrency == old.MaxConcurrency,
		"ordered": d.Ordered == old.Ordered, "status": d.Status == old.Status, "oauth2": sameOAuth2(d.OAuth2, old.OAuth2), "tls": sameTLS(d.TLS, old.TLS),
		"uid": d.UID == old.UID, "importedId": d.ImportedID == old.ImportedID, "channels": slices.Equal(d.Channels, old.Channels), "metadata": d.Metadata == old.Metadata,
	} {
		if !same {
			changed = append(changed, name)
		}
	}
	slices.Sort(changed)
	return changed
}
