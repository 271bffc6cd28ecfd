package payload

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/delivery"
)

const (
	// version begins each message, and is followed by the salt.
	version                       = 1
	saltSize, keySize, digestSize = 32, 32, 16
	// textPrefix is followed by an encrypted text, in base64.
	textPrefix = "sealed:"
)

// derive returns what one salt stands for: an AES-256-GCM key, and the bytes that follow it, if more are wanted.
func (s *Store) derive(salt []byte, more int) (aead cipher.AEAD, rest []byte) {
	// None of these fails with keys of these sizes.
	keys, _ := hkdf.Expand(sha256.New, s.key, string(salt), keySize+more)
	block, _ := aes.NewCipher(keys[:keySize])
	aead, _ = cipher.NewGCMWithRandomNonce(block)
	return aead, keys[keySize:]
}

func newSalt() []byte {
	salt := make([]byte, saltSize)
	_, _ = rand.Read(salt) // It never fails.
	return salt
}

// startOf returns the start of a message, with room for more bytes.
func startOf(salt []byte, more int) []byte {
	return append(append(make([]byte, 0, 1+saltSize+more), version), salt...)
}

func cutSalt(data []byte) (salt, rest []byte, ok bool) {
	if len(data) <= saltSize || data[0] != version {
		return nil, nil, false
	}
	return data[1 : 1+saltSize], data[1+saltSize:], true
}

func keyedHash(key []byte, parts ...[]byte) string {
	mac := hmac.New(sha256.New, key)
	for _, part := range parts {
		mac.Write(part)
	}
	return hex.EncodeToString(mac.Sum(nil)[:digestSize])
}

// Event is what an erasure selects by.
type Event struct {
	Scheme, ID, SubjectHash string
	Accepted                time.Time
}

// Label is what a stored payload says of itself in the clear.
type Label struct {
	Event
	// Published is its event's position in HOOKLINE_EVENTS, or 0 for a test.
	Published uint64
	digest    string
}

// Seal encrypts an event's payload under a new salt.
func (s *Store) Seal(label Label, payload string) *Draft {
	const overhead = 192
	salt := newSalt()
	data := startOf(salt, len(label.ID)+len(payload)+overhead)
	aead, digestKey := s.derive(salt, keySize)
	plain := []byte(payload)
	digest := keyedHash(digestKey, plain)
	data = binary.BigEndian.AppendUint64(data, label.Published)
	data = binary.BigEndian.AppendUint64(data, uint64(label.Accepted.UnixMicro()))
	data = appendTexts(data, label.ID, label.SubjectHash, digest)
	return &Draft{
		Content: &Content{Payload: payload, aead: aead}, Sealed: &events.Sealed{Bytes: len(payload), Digest: digest}, scheme: label.Scheme,
		msg: &nats.Msg{Subject: broker.PayloadPrefix + label.Scheme, Data: aead.Seal(data, nil, plain, []byte(label.Scheme+digest))},
	}
}

// LabelOf reads a message of HOOKLINE_PAYLOADS.
func LabelOf(m broker.Message) Label {
	label, _, _ := parse(m)
	return label
}

// parse returns no salt for a message that is no sealed payload.
func parse(m broker.Message) (label Label, salt, encrypted []byte) {
	label.Scheme = strings.TrimPrefix(m.Subject, broker.PayloadPrefix)
	salt, rest, ok := cutSalt(m.Data)
	if !ok || len(rest) < 16 {
		return label, nil, nil
	}
	label.Published, label.Accepted = binary.BigEndian.Uint64(rest), time.UnixMicro(int64(binary.BigEndian.Uint64(rest[8:]))).UTC() //nolint:gosec // As it was written.
	return label, salt, cutTexts(rest[16:], &label.ID, &label.SubjectHash, &label.digest)
}

// open returns nil if m is another payload, as it can be where a power cut has had a position used again.
func (s *Store) open(ref Ref, m broker.Message) *Content {
	_, salt, encrypted := parse(m)
	aead, _ := s.derive(salt, 0)
	plain, err := aead.Open(nil, nil, encrypted, []byte(ref.Scheme+ref.Digest))
	if err != nil {
		return nil
	}
	return &Content{Payload: string(plain), aead: aead}
}

func appendTexts(b []byte, texts ...string) []byte {
	for _, text := range texts {
		b = append(binary.AppendUvarint(b, uint64(len(text))), text...)
	}
	return b
}

// cutTexts leaves the texts alone from where b runs short.
func cutTexts(b []byte, texts ...*string) (rest []byte) {
	for _, text := range texts {
		length, n := binary.Uvarint(b)
		if n <= 0 || length > uint64(len(b[n:])) {
			return nil
		}
		*text, b = string(b[n:][:length]), b[n:][length:]
	}
	return b
}

// Content is a payload and its key. A nil one stands for a payload that is gone, and opens every text as empty.
type Content struct {
	Payload string
	aead    cipher.AEAD
}

// Text returns the payload, or nothing if it is gone.
func (c *Content) Text() string {
	if c == nil {
		return ""
	}
	return c.Payload
}

// Body returns what a sealed request sends, given its payload as it is stored: a transformation's result, or else the event's own.
func (c *Content) Body(stored string) string {
	if stored == "" {
		return c.Text()
	}
	return c.OpenText(stored)
}

// SealText leaves an empty text empty.
func (c *Content) SealText(text string) string {
	if text == "" {
		return ""
	}
	return textPrefix + base64.RawStdEncoding.EncodeToString(c.aead.Seal(nil, nil, []byte(text), nil))
}

// OpenText reverses [Content.SealText].
func (c *Content) OpenText(sealed string) string {
	encrypted, err := base64.RawStdEncoding.DecodeString(strings.TrimPrefix(sealed, textPrefix))
	if c == nil || err != nil {
		return ""
	}
	plain, _ := c.aead.Open(nil, nil, encrypted, nil) // Under another key there is nothing to show.
	return string(plain)
}

// SealAnswer moves all that a receiver wrote into the attempt's response, encrypted.
func (c *Content) SealAnswer(a *events.Attempt) {
	written := *a
	if BlankAnswer(a); *a != written {
		a.Response = c.SealText(string(appendTexts(nil, written.ReasonPhrase, written.Location, written.Response)))
	}
}

// OpenAnswer reverses [Content.SealAnswer].
func (c *Content) OpenAnswer(a *events.Attempt) {
	if sealed := a.Response; sealed != "" {
		a.Response = ""
		cutTexts([]byte(c.OpenText(sealed)), &a.ReasonPhrase, &a.Location, &a.Response)
	}
}

// BlankAnswer removes all that a receiver wrote, which leaves the standard phrase.
func BlankAnswer(a *events.Attempt) {
	a.ReasonPhrase, a.Location, a.Response = delivery.StandardPhrase(delivery.StatusCode(*a), a.ReasonPhrase), "", ""
}

// MapReasons returns a copy with other reasons. They are content, since the error of a filter can quote the payload.
func MapReasons(all []events.NotMatched, change func(string) string) (changed []events.NotMatched) {
	for _, entry := range all {
		changed = append(changed, events.NotMatched{WebhookID: entry.WebhookID, Reason: change(entry.Reason)})
	}
	return changed
}

// Blank is the change that an erasure makes to a text.
func Blank(string) string { return "" }
