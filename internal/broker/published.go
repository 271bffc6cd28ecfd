package broker

import (
	"cmp"
	"strings"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
)

// EventID returns the id of a message of HOOKLINE_EVENTS. If it has none, or one
// that the error refuses, the id comes from its place in the stream.
func (m *Message) EventID() (string, error) {
	id := cmp.Or(m.HeaderInAnyCase(events.HeaderEventID), m.HeaderInAnyCase(jetstream.MsgIDHeader))
	err := events.CheckEventID(id)
	if id == "" || err != nil {
		id = events.DeriveID(m.Stored, m.Sequence, uuid.Nil).String()
	}
	return id, err
}

// HeaderInAnyCase reads a name as people expect from HTTP. NATS itself does not.
func (m *Message) HeaderInAnyCase(name string) string {
	if value := m.Header.Get(name); value != "" {
		return strings.TrimSpace(value)
	}
	for given := range m.Header {
		if strings.EqualFold(given, name) {
			return strings.TrimSpace(m.Header.Get(given))
		}
	}
	return ""
}
