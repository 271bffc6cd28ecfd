package client

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookline/hookline/signature"
)

const (
	// Tolerance is how far a request's timestamp may lie from the receiver's clock.
	Tolerance = 5 * time.Minute
	// MaxPayload is the most that any server sends, whatever its --max-payload.
	MaxPayload = 3 << 20
	// maxSignatures bounds what a forged request can cost, since Ed25519 hashes the body anew for each.
	maxSignatures = 16
)

// The reasons for which [Verifier.Verify] refuses a request.
var (
	ErrUnsigned     = errors.New("the request lacks webhook-id, webhook-timestamp or webhook-signature")
	ErrStale        = errors.New("webhook-timestamp is not within 5 minutes of this machine's clock")
	ErrBadSignature = errors.New("no signature matches the secret")
)

// Verifier checks Standard Webhooks signatures in a receiver. It is safe for concurrent use.
type Verifier struct {
	secrets    [][]byte
	publicKeys []ed25519.PublicKey
}

// NewVerifier accepts requests that match any of the secrets. Each is a
// webhook's secret, or for an ed25519 webhook its public key, whpk_....
func NewVerifier(secrets ...string) (v *Verifier, err error) {
	if len(secrets) == 0 || slices.Contains(secrets, "") {
		return nil, errors.New("the secret is empty")
	}
	v = new(Verifier)
	for _, secret := range secrets {
		if strings.HasPrefix(secret, "whsk_") {
			if secret, err = signature.PublicKey(signature.Ed25519, secret); err != nil {
				return nil, err
			}
		}
		encoded, public := strings.CutPrefix(secret, "whpk_")
		if !public {
			v.secrets = append(v.secrets, signature.StandardKeys(secret)...)
			continue
		}
		key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(encoded), "="))
		if err != nil || len(key) != ed25519.PublicKeySize {
			return nil, errors.New("whpk_ must be followed by the base64 of a 32-byte Ed25519 public key")
		}
		v.publicKeys = append(v.publicKeys, key)
	}
	return v, nil
}

// Verify takes the body's raw bytes. It returns nil, [ErrUnsigned], [ErrStale] or [ErrBadSignature].
func (v *Verifier) Verify(header http.Header, body []byte) error {
	id, timestamp, entries := header.Get("Webhook-Id"), header.Get("Webhook-Timestamp"), strings.Fields(header.Get("Webhook-Signature"))
	if id == "" || timestamp == "" || len(entries) == 0 {
		return ErrUnsigned
	}
	if seconds, err := strconv.ParseInt(timestamp, 10, 64); err != nil || time.Since(time.Unix(seconds, 0)).Abs() > Tolerance {
		return ErrStale
	}
	content := slices.Concat([]byte(id+"."+timestamp+"."), body)
	sums := make([][]byte, len(v.secrets))
	for i, secret := range v.secrets {
		mac := hmac.New(sha256.New, secret)
		mac.Write(content)
		sums[i] = mac.Sum(nil)
	}
	for _, entry := range entries[:min(len(entries), maxSignatures)] {
		version, encoded, _ := strings.Cut(entry, ",")
		given, err := base64.StdEncoding.DecodeString(encoded)
		switch {
		case err != nil:
		case version == "v1" && slices.ContainsFunc(sums, func(sum []byte) bool { return hmac.Equal(sum, given) }),
			version == "v1a" && slices.ContainsFunc(v.publicKeys, func(key ed25519.PublicKey) bool { return ed25519.Verify(key, content, given) }):
			return nil
		}
	}
	return ErrBadSignature
}

// Wrap passes only verified requests to next, which can read the body as usual.
// It answers the others with 401, or with 413 beyond [MaxPayload]. Deliveries
// can repeat, so next should skip a webhook-id that it has handled.
func (v *Verifier) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxPayload))
		if errors.As(err, new(*http.MaxBytesError)) {
			http.Error(w, "the body is larger than any delivery", http.StatusRequestEntityTooLarge)
			return
		} else if err != nil {
			http.Error(w, "the body broke off", http.StatusBadRequest)
			return
		}
		if err := v.Verify(r.Header, body); err != nil {
			http.Error(w, err.Error(), http.StatusUnauthorized)
			return
		}
		verified := *r
		verified.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, &verified)
	})
}
