package views

import (
	"encoding/binary"
	"time"

	"github.com/hookline/hookline/events"
)

// maxStoredEventID keeps a rejected message's id within what a PostgreSQL index can hold.
const maxStoredEventID = 2000

func storedEventID(id string) []byte { return []byte(id[:min(len(id), maxStoredEventID)]) }

// rowID is the column events.id: the event's id, a zero byte and its time.
func rowID(id string, accepted time.Time) []byte {
	return binary.AppendVarint(append(storedEventID(id), 0), accepted.UnixMicro())
}

func (b *batch) addEvent(e *Entry, rejected bool, eventType, reason, data string, matching *events.Matching, private events.Privacy) error {
	if private.ErasedDate != nil {
		reason, data, matching = "", "", blankReasons(matching)
		b.shred(e.Fact.Scheme, private.Sealed)
	}
	scheme, err := b.schemeKey(e)
	b.undelivered = append(b.undelivered, appendPrivacy([]any{
		scheme, rowID(e.Fact.Subject, e.Fact.Time), storedEventID(e.Fact.Subject), e.Fact.Time.UnixMicro(), bit(rejected),
		[]byte(eventType), []byte(reason), []byte(data), encodeDetails(e.Sequence, matching),
	}, private))
	return err
}

// noteEvent gives a log what its request says of the event. The log of a
// replay keeps an unmatched event from then on, so that the payload is stored once.
func (b *batch) noteEvent(d delivery) {
	request, ok := d.Fact.Data.(*events.DeliveryRequested)
	if !ok {
		return
	}
	var sequence uint64
	if replay := request.Replay; replay != nil {
		sequence = replay.EventSequence
		b.replayed = append(b.replayed, []any{d.id.scheme, rowID(request.EventID, replay.EventDate), storedEventID(request.EventID), replay.EventDate.UnixMicro()})
	}
	matching := request.Matching
	d.log.published = request.Published()
	if d.log.erased = request.ErasedDate != nil; d.log.erased {
		blank := request.Request
		blank.Payload, d.log.published, d.log.Request, matching = "", "", &blank, blankReasons(matching)
		b.shred(d.Fact.Scheme, request.Sealed)
	}
	if d.log.details = encodeDetails(sequence, matching); d.Fact.IsTest() {
		d.log.test = int64(1)
	}
}

func (b *batch) flushEvents() error {
	added, replayed := b.undelivered, b.replayed
	b.undelivered, b.replayed = nil, nil
	err := b.tx.execRows(`INSERT INTO events (scheme, id, event_id, created, rejected, type, reason, data, details, `+privacyColumns+`)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (scheme, id) DO NOTHING`, added)
	if err != nil {
		return err
	}
	return b.tx.execRows("DELETE FROM events WHERE scheme = ? AND id IN (?, ?) AND +created = ? AND rejected = 0", replayed)
}
