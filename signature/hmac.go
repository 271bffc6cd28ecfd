package signature

import (
	"cmp"
	"crypto/sha1" //nolint:gosec // HMAC-SHA1 is sound, and older receivers expect it.
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// HMAC describes a signature header that is keyed with the secret's text.
type HMAC struct {
	Header string `json:"header"`
	// Algorithm is sha256 (the default), sha1, sha384 or sha512.
	Algorithm string `json:"algorithm"`
	// Encoding is hex (the default), base64, or base64url without padding.
	Encoding string `json:"encoding"`
	// Content is what is signed: text with {body} and, if wanted, {id} and
	// {timestamp}. The default is {body}.
	Content string `json:"content"`
	// Format is the header's value: text with {signature} and, if wanted, {id}
	// and {timestamp}. The default is {signature}.
	Format string `json:"format"`
}

const (
	slotID        = "{id}"
	slotTimestamp = "{timestamp}"
	slotBody      = "{body}"
	slotSignature = "{signature}"

	maxFieldLength = 256
)

var (
	algorithms = map[string]func() hash.Hash{
		"sha1": sha1.New, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
	}
	encodings = map[string]func([]byte, []byte) []byte{
		"hex":       hex.AppendEncode,
		"base64":    base64.StdEncoding.AppendEncode,
		"base64url": base64.RawURLEncoding.AppendEncode,
	}

	slot        = regexp.MustCompile(`\{+\s*\w+\s*\}+`)
	bareContent = regexp.MustCompile(`^((id|timestamp)\.)*body$`)
	headerToken = regexp.MustCompile("^[0-9A-Za-z!#$%&'*+.^_`|~-]+$")
	headerValue = regexp.MustCompile(`^[ -~]*$`)
)

// SignsWithEverySecret reports whether the header has room for the secrets that
// are in their rotation grace. Any other is signed with the newest alone.
func (h HMAC) SignsWithEverySecret() bool { return h.Format == stripeFormat }

func (h HMAC) withDefaults() HMAC {
	word := func(text string) string {
		return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text)), "-", "")
	}
	h.Header = strings.Trim(h.Header, " ")
	h.Algorithm = cmp.Or(strings.TrimPrefix(word(h.Algorithm), "hmac"), "sha256")
	h.Encoding = cmp.Or(word(h.Encoding), "hex")
	h.Content = cmp.Or(h.Content, slotBody)
	if bareContent.MatchString(h.Content) {
		h.Content = "{" + strings.ReplaceAll(h.Content, ".", "}.{") + "}"
	}
	h.Format = cmp.Or(strings.Trim(h.Format, " "), slotSignature)
	return h
}

func (h HMAC) validate() error {
	switch {
	case h.Header == "":
		return errors.New("signature.header: is required")
	case len(h.Header) > maxFieldLength || !headerToken.MatchString(h.Header):
		return fmt.Errorf("signature.header: %.40q is not a header name", h.Header)
	case ReservedHeader(h.Header):
		return fmt.Errorf("signature.header: %q is set by Hookline or by HTTP itself", h.Header)
	case !headerValue.MatchString(h.Format):
		return fmt.Errorf("signature.format: %.40q holds a line break or another character that is not printable ASCII", h.Format)
	}
	return cmp.Or(
		known("algorithm", h.Algorithm, algorithms),
		known("encoding", h.Encoding, encodings),
		validateTemplate("content", h.Content, slotBody),
		validateTemplate("format", h.Format, slotSignature),
	)
}

func known[T any](field, name string, table map[string]T) error {
	if _, ok := table[name]; ok {
		return nil
	}
	return fmt.Errorf("signature.%s: %.40q is not one of %s", field, name, strings.Join(slices.Sorted(maps.Keys(table)), ", "))
}

func validateTemplate(field, text, required string) error {
	if len(text) > maxFieldLength {
		return fmt.Errorf("signature.%s: %d bytes are too many; the most is %d", field, len(text), maxFieldLength)
	}
	for _, name := range slot.FindAllString(text, -1) {
		if name != required && name != slotID && name != slotTimestamp {
			return fmt.Errorf("signature.%s: %s is not one of %s, %s, %s", field, name, required, slotID, slotTimestamp)
		}
	}
	if strings.Count(text, required) != 1 {
		return fmt.Errorf("signature.%s: %.40q must hold %s exactly once", field, text, required)
	}
	return nil
}

// ReservedHeader reports whether Hookline or HTTP itself sets the named header,
// in any letter case. A signature may use none of them, and a webhook's own headers only Content-Type.
func ReservedHeader(name string) bool {
	name = strings.ToLower(strings.TrimSpace(name))
	switch name {
	case "host", "content-length", "content-type", "content-encoding", "transfer-encoding", "connection",
		"keep-alive", "proxy-connection", "proxy-authorization", "te", "trailer", "upgrade", "http2-settings", "expect":
		return true
	}
	return strings.HasPrefix(name, "webhook-") || strings.HasPrefix(name, "hookline-")
}
