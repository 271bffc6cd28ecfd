package payload

import (
	"encoding/hex"
	"fmt"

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
		start, salt := newSalt(len(m.Data) + nonceAndTag)
		aead, _ := s.derive(salt, 0)
		m.Header.Set(sealedHeader, "1")
		m.Data = aead.Seal(start, nil, m.Data, []byte(m.Subject))
	}
}

// OpenPublished returns the payload of a message of HOOKLINE_EVENTS, and whether it was encrypted.
func (s *Store) OpenPublished(m *broker.Message) (payload []byte, sealed bool) {
	if salt, encrypted, ok := cutSalt(m.Data); ok && m.Header.Get(sealedHeader) != "" {
		aead, _ := s.derive(salt, 0)
		if plain, err := aead.Open(nil, nil, encrypted, []byte(m.Subject)); err == nil {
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
