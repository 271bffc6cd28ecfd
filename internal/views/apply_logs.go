package views

import (
	"database/sql"
	"slices"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
)

// logName includes the scheme, so that no tenant's fact can change another's log.
type logName struct {
	id     uuid.UUID
	scheme int64
}

type delivery struct {
	*Entry
	log *draft
	id  logName
}

// draft is a log as a batch changes it.
type draft struct {
	logRow
	scheme, target, payload int64
	// wasWaiting says that the log was in a backlog before the batch.
	wasWaiting bool
	// details and test are the columns of a log that gains its request.
	details, test any
	// published is then its event's payload.
	published string
}

func (b *batch) addDelivery(e *Entry) error {
	id, ok := e.Fact.LogID()
	if !ok {
		return nil
	}
	scheme, err := b.schemeKey(e)
	b.deliveries = append(b.deliveries, delivery{Entry: e, id: logName{id, scheme}})
	return err
}

func (b *batch) flushDeliveries() error {
	drafts, err := b.loadDrafts()
	if err != nil {
		return err
	}
	counts := newRollUp()
	var requested []*draft
	var requests []*Entry
	for _, d := range b.deliveries {
		attempts, hadRequest := len(d.log.Attempts), d.log.Request != nil
		d.log.Apply(d.Fact)
		d.log.sequences = append(d.log.sequences, d.Sequence)
		if attempted, ok := d.Fact.Data.(*events.DeliveryAttempted); ok && len(d.log.Attempts) > attempts {
			counts.add(d.id.scheme, attempted)
			b.meter.countAttempt(d.Entry, &attempted.Attempt)
		}
		if !hadRequest && d.log.Request != nil {
			requested, requests = append(requested, d.log), append(requests, d.Entry)
			b.noteEvent(d)
			if d.log.target, err = b.targetKey(d.Entry, d.id.scheme, d.log.Request); err != nil {
				return err
			}
		}
	}
	if err := b.writeManualRetries(); err != nil {
		return err
	}
	b.deliveries = b.deliveries[:0]
	if err := b.placePayloads(requested); err != nil {
		return err
	}
	for i, log := range requested {
		b.meter.countRequest(requests[i], log.payload == log.key)
	}
	if err := b.writeDrafts(drafts, len(requested)); err != nil {
		return err
	}
	if err := backlogChangesOf(drafts).write(b.tx); err != nil {
		return err
	}
	return counts.write(b.tx)
}

// loadDrafts gives each delivery its log as it stands, and returns the logs in order of first mention.
func (b *batch) loadDrafts() ([]*draft, error) {
	var drafts []*draft
	var unknown [][]byte
	byName := make(map[logName]*draft, len(b.deliveries))
	for i := range b.deliveries {
		d := &b.deliveries[i]
		if d.log = byName[d.id]; d.log != nil {
			continue
		}
		d.log = &draft{scheme: d.id.scheme}
		d.log.ID, d.log.key = d.id.id, d.key()
		byName[d.id], drafts = d.log, append(drafts, d.log)
		if !b.memory.isNew(d.id.id) && !b.memory.recall(d.log) {
			unknown = append(unknown, d.id.id[:])
		}
	}
	for ids := range slices.Chunk(unknown, maxListLength) {
		var scheme, target int64
		err := b.tx.each(compose("SELECT "+logColumns+", l.scheme, coalesce(l.target, 0) FROM logs l WHERE l.id {}", b.tx.oneOf(ids)), func(rows *sql.Rows) error {
			row, err := scanLog(rows, &scheme, &target)
			if err != nil {
				return err
			}
			if log := byName[logName{row.ID, scheme}]; log != nil {
				log.logRow, log.target, log.wasWaiting = *row, target, row.isWaiting()
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return drafts, nil
}

func (b *batch) writeDrafts(drafts []*draft, requested int) error {
	const width = 17
	var stubs, updates [][]any
	// Most logs are spared the binding of six more columns.
	plain, wide := make([]any, 0, width*requested), []any(nil)
	for _, d := range drafts {
		if d.erased {
			d.erase()
		}
		gainsRequest := d.Request != nil && !d.complete
		if d.stored && !gainsRequest {
			updates = append(updates, append(d.appendChanging(make([]any, 0, 8)), d.key))
			continue
		}
		if d.stored {
			stubs = append(stubs, []any{d.key})
		}
		into := &plain
		if gainsRequest && (d.Request.Privacy != (events.Privacy{}) || d.Request.Transformed) {
			wide, into = appendTransformed(appendPrivacy(wide, d.Request.Privacy), d.Request), &wide
		}
		inserts := append(*into, d.key, d.ID[:], d.scheme)
		if gainsRequest {
			var shared any
			if d.payload != d.key {
				shared = d.payload
			}
			inserts = append(inserts, d.target, shared, blobOf(d.Request.EventID), blobOf(d.Request.EventType), d.details, d.test, d.CreatedDate.UnixMicro())
		} else {
			inserts = append(inserts, nil, nil, nil, nil, nil, nil, d.UpdatedDate.UnixMicro())
		}
		*into = d.appendChanging(inserts)
		b.memory.remember(d)
	}
	err := b.tx.execRows("DELETE FROM logs WHERE key = ?", stubs)
	if err == nil {
		err = b.tx.execRows("UPDATE logs SET ("+changingColumns+") = (?, ?, ?, ?, ?, ?, ?) WHERE key = ?", updates)
	}
	const columns = "key, id, scheme, target, payload, event_id, event_type, details, test, created, " + changingColumns
	if err == nil {
		err = b.tx.insertRows("logs ("+columns+")", width, plain)
	}
	if err == nil {
		err = b.tx.insertRows("logs ("+privacyColumns+", transform_error, body, "+columns+")", width+6, wide)
	}
	return err
}

// appendTransformed appends the values of transform_error and body.
func appendTransformed(values []any, r *events.Request) []any {
	var failure, body any
	if r.TransformError != "" {
		failure = blobOf(r.TransformError)
	}
	if r.Transformed {
		body = blobOf(r.Payload)
	}
	return append(values, failure, body)
}
