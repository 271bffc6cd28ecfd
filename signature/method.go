// Package signature signs deliveries. Every request carries a Standard Webhooks
// signature; a [Method] picks its kind, or adds a second header in another
// provider's format so that existing receivers keep working.
package signature

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// Method is how a webhook's requests are signed. The zero value is Standard.
// Methods compare with ==. In JSON one is a name or an [HMAC] object.
type Method struct {
	name string
	hmac HMAC
}

const (
	nameStandard = "standard"
	nameCustom   = "custom"
	stripeFormat = "t={timestamp},v1={signature}"
)

// The named methods.
var (
	Standard = Method{}
	Ed25519  = Method{name: "ed25519"}
	GitHub   = Method{"github", HMAC{"X-Hub-Signature-256", "sha256", "hex", "{body}", "sha256={signature}"}}
	Shopify  = Method{"shopify", HMAC{"X-Shopify-Hmac-Sha256", "sha256", "base64", "{body}", "{signature}"}}
	Stripe   = Method{"stripe", HMAC{"Stripe-Signature", "sha256", "hex", "{timestamp}.{body}", stripeFormat}}
	// Svix repeats the standard signature under Svix's header names, over the event's id.
	Svix = Method{name: "svix"}
)

// Parse reads a method's name in any letter case, or a JSON object as Custom
// takes. The empty string is Standard.
func Parse(text string) (Method, error) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "{") {
		var h HMAC
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&h); err != nil {
			return Method{}, fmt.Errorf("signature: %s; the fields are the strings header, algorithm, encoding, content and format",
				strings.TrimPrefix(err.Error(), "json: "))
		}
		return Custom(h)
	}
	for _, m := range []Method{Standard, Ed25519, GitHub, Shopify, Stripe, Svix} {
		if text == "" || strings.EqualFold(text, m.String()) {
			return m, nil
		}
	}
	return Method{}, fmt.Errorf("signature: %.40q is not standard, ed25519, github, shopify, stripe, svix or an object that describes an HMAC", text)
}

// Custom returns the method that sends h beside the standard signature. It
// fills in h's defaults; an error names the field at fault.
func Custom(h HMAC) (Method, error) {
	h = h.withDefaults()
	if err := h.validate(); err != nil {
		return Method{}, err
	}
	return Method{nameCustom, h}, nil
}

// String is the method's name, or "custom".
func (m Method) String() string {
	if m.name == "" {
		return nameStandard
	}
	return m.name
}

// Header is the name of the extra header that [Method.HMAC] describes, or "" if the method has none.
func (m Method) Header() string { return m.hmac.Header }

// HeaderWithoutGrace is the name of the extra header if the newest secret alone signs it, even in a rotation's grace, and else "".
func (m Method) HeaderWithoutGrace() string {
	if m.hmac.SignsWithEverySecret() {
		return ""
	}
	return m.hmac.Header
}

// Headers names all that the method sends beside the standard ones, in the letter case that receivers expect.
func (m Method) Headers() []string {
	switch {
	case m == Svix:
		return []string{"svix-id", "svix-timestamp", "svix-signature"}
	case m.hmac.Header != "":
		return []string{m.hmac.Header}
	}
	return nil
}

// HMAC describes the extra header, if the method has one.
func (m Method) HMAC() (HMAC, bool) { return m.hmac, m.hmac.Header != "" }

// MarshalJSON writes the name, or a custom HMAC with every field.
func (m Method) MarshalJSON() ([]byte, error) {
	if m.name == nameCustom {
		return json.Marshal(m.hmac)
	}
	return json.Marshal(m.String())
}

// UnmarshalJSON reads and validates a name or an object. Null is Standard.
func (m *Method) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		text = string(bytes.TrimSpace(data))
	}
	parsed, err := Parse(text)
	if err != nil {
		return err
	}
	*m = parsed
	return nil
}
