package signature

import (
	"cmp"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"hash"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
)

// Signer signs one webhook's requests. It is safe for concurrent use, and worth
// keeping: it reuses its keyed hashes.
type Signer struct {
	method   Method
	private  []ed25519.PrivateKey
	standard []*keyed
	extra    []*keyed
}

// NewSigner takes a webhook's secrets, newest first. The older ones, in their
// rotation grace, add signatures wherever the format has room for several.
// After all those come the signatures by keys that were pasted in another form; see [StandardKeys].
// An error never quotes a secret.
func NewSigner(m Method, secrets ...string) (*Signer, error) {
	if len(secrets) == 0 || slices.Contains(secrets, "") {
		return nil, errEmptySecret
	}
	s, pasted := &Signer{method: m}, &Signer{}
	for i, secret := range secrets {
		if m == Ed25519 {
			key, err := privateKey(secret)
			if err != nil {
				return nil, err
			}
			s.private = append(s.private, key)
			if unmarked, err := privateKey(privateKeyPrefix + secret); err == nil {
				pasted.private = append(pasted.private, unmarked)
			}
			continue
		}
		keys := StandardKeys(secret)
		s.standard = append(s.standard, newKeyed(sha256.New, keys[0]))
		for _, key := range keys[1:] {
			pasted.standard = append(pasted.standard, newKeyed(sha256.New, key))
		}
		if h, ok := m.HMAC(); ok && (i == 0 || h.SignsWithEverySecret()) {
			s.extra = append(s.extra, newKeyed(algorithms[h.Algorithm], []byte(secret)))
		}
	}
	s.standard, s.private = append(s.standard, pasted.standard...), append(s.private, pasted.private...)
	return s, nil
}

// Sign sets webhook-id, webhook-timestamp, webhook-signature and the method's
// extra headers, replacing any earlier values. Only Ed25519 copies the body.
// [Svix] signs the hookline-event-id that h already has, or else id. One that is not
// ASCII is percent-encoded, since Node and Python read a header as Latin-1 and would sign other bytes.
func (s *Signer) Sign(h http.Header, id string, at time.Time, body []byte) {
	timestamp := strconv.FormatInt(at.Unix(), 10)
	h.Set("Webhook-Id", id)
	h.Set("Webhook-Timestamp", timestamp)
	h.Set("Webhook-Signature", s.standardValue(id, timestamp, body))
	if len(s.extra) > 0 {
		h.Set(s.method.Header(), s.extraValue(id, timestamp, body))
	}
	if s.method == Svix {
		eventID := cmp.Or(h.Get("Hookline-Event-Id"), id)
		if strings.ContainsFunc(eventID, func(r rune) bool { return r > unicode.MaxASCII }) {
			eventID = url.PathEscape(eventID)
		}
		h.Set("Svix-Id", eventID)
		h.Set("Svix-Timestamp", timestamp)
		h.Set("Svix-Signature", s.standardValue(eventID, timestamp, body))
	}
}

func (s *Signer) standardValue(id, timestamp string, body []byte) string {
	prefix := []byte(id + "." + timestamp + ".")
	value := make([]byte, 0, 128)
	for _, key := range s.standard {
		value = base64.StdEncoding.AppendEncode(append(value, " v1,"...), key.sum(prefix, body, nil))
	}
	if len(s.private) > 0 {
		message := slices.Concat(prefix, body)
		for _, key := range s.private {
			value = base64.StdEncoding.AppendEncode(append(value, " v1a,"...), ed25519.Sign(key, message))
		}
	}
	return string(value[1:])
}

func (s *Signer) extraValue(id, timestamp string, body []byte) string {
	around := func(template, slot string) (before, after []byte) {
		fill := func(text string) []byte {
			return []byte(strings.ReplaceAll(strings.ReplaceAll(text, slotTimestamp, timestamp), slotID, id))
		}
		head, tail, _ := strings.Cut(template, slot)
		return fill(head), fill(tail)
	}
	spec := s.method.hmac
	before, after := around(spec.Content, slotBody)
	value, tail := around(spec.Format, slotSignature)
	for i, key := range s.extra {
		if i > 0 {
			value = append(value, ",v1="...)
		}
		value = encodings[spec.Encoding](value, key.sum(before, body, after))
	}
	return string(append(value, tail...))
}

// keyed pools HMACs under one key: keying anew costs two blocks of hashing and
// five allocations a request.
type keyed struct{ pool sync.Pool }

func newKeyed(algorithm func() hash.Hash, key []byte) *keyed {
	return &keyed{sync.Pool{New: func() any { return hmac.New(algorithm, key) }}}
}

func (k *keyed) sum(before, body, after []byte) []byte {
	mac, _ := k.pool.Get().(hash.Hash)
	defer k.pool.Put(mac)
	mac.Reset()
	mac.Write(before)
	mac.Write(body)
	mac.Write(after)
	return mac.Sum(nil)
}
