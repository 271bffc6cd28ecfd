package views

import (
	"encoding/binary"
	"errors"

	"github.com/hookline/hookline/events"
)

var errDetails = errors.New("an event's stored details are damaged; run hookline rebuild")

// details is the column of that name in logs and events, encoded as logs.history is.
type details struct {
	// sequence is the position of the event's first fact. A log has it only if a replay made it; the others have their keys.
	sequence uint64
	events.Matching
}

// encodeDetails returns the column's value, which is NULL if there are none.
func encodeDetails(sequence uint64, m *events.Matching) any {
	if m == nil && sequence == 0 {
		return nil
	} else if m == nil {
		m = &events.Matching{}
	}
	b := binary.AppendUvarint(binary.AppendUvarint(nil, sequence), uint64(len(m.Channels)))
	for _, channel := range m.Channels {
		b = appendText(b, channel)
	}
	b = binary.AppendUvarint(b, uint64(len(m.NotMatched)))
	for _, n := range m.NotMatched {
		b = appendText(append(b, n.WebhookID[:]...), n.Reason)
	}
	return b
}

// Scan implements sql.Scanner.
func (into *details) Scan(column any) error {
	encoded, ok := column.([]byte)
	if *into = (details{}); !ok {
		return nil
	}
	d := decoder{rest: encoded}
	into.sequence = d.uint()
	for n := d.uint(); n > 0 && !d.short; n-- {
		into.Channels = append(into.Channels, d.text())
	}
	for n := d.uint(); n > 0 && !d.short; n-- {
		var entry events.NotMatched
		copy(entry.WebhookID[:], d.bytes(uint64(len(entry.WebhookID))))
		entry.Reason = d.text()
		into.NotMatched = append(into.NotMatched, entry)
	}
	if d.short {
		return errDetails
	}
	return nil
}
