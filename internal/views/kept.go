package views

import (
	"bytes"
	"cmp"
	"database/sql"
	"slices"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/payload"
)

// No table has a row for every event. One that webhooks got is put together from
// its logs, which share its id and its time. Only the others have a row, in events.

// Kept is a published event.
type Kept struct {
	Event
	// Sequence is the position of its first fact, or 0 for an unmatched event that an earlier version stored.
	Sequence uint64
	// Webhooks are those that have a log of it, other than FailedTransforms.
	Webhooks         []uuid.UUID
	FailedTransforms []FailedTransform
	// SubjectHash and Sealed are those of its facts. Content comes with a sealed payload, unless that is gone.
	SubjectHash string
	Sealed      *events.Sealed
	Content     *payload.Content

	source
}

// FailedTransform is a log whose webhook's transformation gave nothing to send.
type FailedTransform struct{ Log, Webhook uuid.UUID }

// source says where an event's payload is.
type source struct {
	scheme int64
	// firstLog is its key in payloads, unless row is its id in events.
	firstLog int64
	row      []byte
}

// compareKept is the order in which events were accepted. A cluster gives all those of one atomic batch the same time.
func compareKept(a, b *Kept) int {
	return cmp.Or(a.CreatedDate.Compare(b.CreatedDate), cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.ID, b.ID), cmp.Compare(a.SchemeID, b.SchemeID))
}

// part is one log of an event, or its row in events.
type part struct {
	source
	details
	privacy                 privacy
	created                 int64
	schemeID, id, eventType string
	// log, webhook and transformFailed are a log's, and reason a row's.
	log, webhook    uuid.UUID
	transformFailed bool
	reason          string
}

const (
	partOfLog = "l.scheme, (SELECT o.id FROM schemes o WHERE o.key = l.scheme), l.created, l.event_id, l.event_type, l.details, " +
		"l.key, l.id, (SELECT o.webhook_id FROM targets o WHERE o.key = l.target), l.transform_error IS NOT NULL, " + payloadOfLog + ", " + privacyOfLog
	schemeOfRow = "(SELECT o.id FROM schemes o WHERE o.key = e.scheme)"
	partOfRow   = "e.scheme, " + schemeOfRow + ", e.created, " + eventIDOfRow + ", e.type, e.details, e.id, e.reason, " + privacyOfRow
)

// logParts runs a query that selects partOfLog.
func (tx *transaction) logParts(query fragment) (parts []part, err error) {
	err = tx.each(query, func(rows *sql.Rows) error {
		var p part
		var key uint64
		err := rows.Scan(append([]any{
			&p.scheme, &p.schemeID, &p.created, &p.id, &p.eventType, &p.details, &key, &p.log, &p.webhook, &p.transformFailed, &p.firstLog,
		}, p.privacy.targets()...)...)
		p.sequence = cmp.Or(p.sequence, key)
		parts = append(parts, p)
		return err
	})
	return parts, err
}

// rowParts runs a query that selects partOfRow.
func (tx *transaction) rowParts(query fragment) (parts []part, err error) {
	err = tx.each(query, func(rows *sql.Rows) error {
		var p part
		err := rows.Scan(append([]any{&p.scheme, &p.schemeID, &p.created, &p.id, &p.eventType, &p.details, &p.row, &p.reason}, p.privacy.targets()...)...)
		parts = append(parts, p)
		return err
	})
	return parts, err
}

// gather returns the events of some parts, without payloads. Logs must come before rows, which they outrank.
func gather(parts []part) (all []*Kept) {
	type name struct {
		scheme, created int64
		id              string
	}
	byName := map[name]*Kept{}
	for i := range parts {
		p := &parts[i]
		k := byName[name{p.scheme, p.created, p.id}]
		if k == nil {
			k = &Kept{Sequence: p.sequence, source: p.source, Event: Event{
				ID: p.id, SchemeID: p.schemeID, Type: p.eventType, Status: EventUnmatched, Reason: p.reason,
				LogIDs: []uuid.UUID{}, Channels: p.Channels, CreatedDate: fromMicros(p.created),
			}}
			k.setPrivacy(&p.privacy)
			byName[name{p.scheme, p.created, p.id}], all = k, append(all, k)
		}
		if p.row == nil {
			k.Status, k.Sequence = EventMatched, min(k.Sequence, p.sequence)
			if k.LogIDs = append(k.LogIDs, p.log); p.transformFailed {
				k.FailedTransforms = append(k.FailedTransforms, FailedTransform{p.log, p.webhook})
			} else {
				k.Webhooks = append(k.Webhooks, p.webhook)
			}
		}
		if k.NotMatched == nil && p.NotMatched != nil {
			k.NotMatched = p.NotMatched
			k.setPrivacy(&p.privacy) // A crash can leave an event with two sealed payloads, and the reasons open with this one.
		}
	}
	for _, k := range all {
		slices.SortFunc(k.LogIDs, func(a, b uuid.UUID) int { return bytes.Compare(a[:], b[:]) })
	}
	return all
}

func (k *Kept) setPrivacy(stored *privacy) {
	p := stored.decode()
	k.SubjectHash, k.Sealed, k.ErasedDate = p.SubjectHash, p.Sealed, p.ErasedDate
}

// bytesPerLog is about what each log of an event takes while a page is read.
const bytesPerLog = 400

func (k *Kept) size() int { return max(len(k.Data), sealedBytes(k.Sealed)) + bytesPerLog*len(k.LogIDs) }

// loadPayloads returns the events up to the one that takes them past budget bytes.
func (tx *transaction) loadPayloads(all []*Kept, budget int) ([]*Kept, error) {
	loaded := 0
	// The step bounds what is read in vain: 25 MiB of the largest payloads.
	for some := range slices.Chunk(all, 25) {
		if err := tx.setPayloads(some); err != nil {
			return nil, err
		}
		for _, k := range some {
			if loaded, budget = loaded+1, budget-k.size(); budget < 0 {
				return all[:loaded], tx.openEvents(all[:loaded])
			}
		}
	}
	return all, tx.openEvents(all)
}

func (tx *transaction) setPayloads(some []*Kept) error {
	var firstLogs []fragment
	rowsByScheme := map[int64][][]byte{}
	for _, k := range some {
		if k.row == nil {
			firstLogs = append(firstLogs, frag("?", k.firstLog))
		} else {
			rowsByScheme[k.scheme] = append(rowsByScheme[k.scheme], k.row)
		}
	}
	var queries []fragment
	if firstLogs != nil {
		queries = append(queries, compose("SELECT 0, first_log, NULL, data FROM payloads WHERE first_log IN {}", join(", ", firstLogs)))
	}
	for scheme, ids := range rowsByScheme {
		queries = append(queries, compose("SELECT scheme, 0, id, data FROM events WHERE {} AND id {}", frag("scheme = ?", scheme), tx.oneOf(ids)))
	}
	for _, query := range queries {
		err := tx.each(query, func(rows *sql.Rows) error {
			var at source
			var data string
			err := rows.Scan(&at.scheme, &at.firstLog, &at.row, &data)
			for _, k := range some {
				if k.firstLog == at.firstLog && (k.row == nil || k.scheme == at.scheme && bytes.Equal(k.row, at.row)) {
					k.Data = data
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
