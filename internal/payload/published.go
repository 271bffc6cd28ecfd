package payload

import (
	"bytes"
	"crypto/cipher"
	"encoding/hex"
	"fmt"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

// The headers with which the API writes to HOOKLINE_EVENTS. A NATS publisher gains nothing by forging one.
const (
	sealedHeader      = "Hookline-Sealed"
	subjectHashHeader = "Hookline-Subject-Hash"
)

// SubjectHash differs from one scheme to the next.
func (s *Store) SubjectHash(scheme, subjectID string) string {
	return keyedHash(s.subjectKey, appendTexts(nil, scheme, subjectID))
}

// Protect readies an event of the API for HOOKLINE_EVENTS: with a hash in place
// of its subject's id, which may be empty, and encrypted if its scheme is sealed.
func (s *Store) Protect(m *nats.Msg, scheme, subjectID string) {
	if subjectID != "" {
		m.Header.Set(subjectHashHeader, s.SubjectHash(scheme, subjectID))
	}
	if s.Seals(scheme) {
		const nonceAndTag = 28
		key := s.keyToProtect()
		m.Header.Set(sealedHeader, "1")
		m.Data = key.aead.Seal(startOf(key.salt, len(m.Data)+nonceAndTag), nil, m.Data, []byte(m.Subject))
	}
}

// maxKeyUses is far below the 2^32 messages that one key may seal with random nonces.
const maxKeyUses = 1 << 16

// publishedKey is shared by many messages of HOOKLINE_EVENTS, since to derive a key costs more than to use it.
// None of them is shredded alone, so none needs a salt of its own.
type publishedKey struct {
	salt []byte
	aead cipher.AEAD
	uses atomic.Int64
}

func (s *Store) publishedKey(salt []byte) *publishedKey {
	aead, _ := s.derive(salt, 0)
	return &publishedKey{salt: salt, aead: aead}
}

func (s *Store) keyToProtect() *publishedKey {
	key := s.protecting.Load()
	if key == nil || key.uses.Add(1) >= maxKeyUses {
		key = s.publishedKey(newSalt())
		s.protecting.Store(key)
	}
	return key
}

func (s *Store) keyToOpen(salt []byte) *publishedKey {
	key := s.opening.Load()
	if key == nil || !bytes.Equal(key.salt, salt) {
		key = s.publishedKey(bytes.Clone(salt))
		s.opening.Store(key)
	}
	return key
}

// OpenPublished returns the payload of a message of HOOKLINE_EVENTS, and whether it was encrypted.
func (s *Store) OpenPublished(m *broker.Message) (payload []byte, sealed bool) {
	if salt, encrypted, ok := cutSalt(m.Data); ok && m.Header.Get(sealedHeader) != "" {
		if plain, err := s.keyToOpen(salt).aead.Open(nil, nil, encrypted, []byte(m.Subject)); err == nil {
			return plain, true
		}
	}
	return m.Data, false
}

// SubjectOf returns the hash of whom a message of HOOKLINE_EVENTS is about, if it says.
func (s *Store) SubjectOf(scheme string, m *broker.Message) (hash string, err error) {
	if id := m.HeaderInAnyCase(events.HeaderSubjectID); id != "" {
		if err := events.CheckSubjectID(id); err != nil {
			return "", fmt.Errorf("the header %s: %w", events.HeaderSubjectID, err)
		}
		return s.SubjectHash(scheme, id), nil
	}
	if hash = m.Header.Get(subjectHashHeader); len(hash) != hex.EncodedLen(digestSize) {
		return "", nil
	}
	return hash, nil
}
