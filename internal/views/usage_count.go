package views

import (
	"database/sql"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/events"
)

// meter gathers what one batch adds to the table usage_counts. Its callers tell a fact's
// first appearance from a repeat by the rows of logs and events, in the same transaction.
type meter struct {
	// restored is the position through which the counts came from the ledger.
	restored uint64
	hours    map[usageHour]*Usage
	// unmatched wait for countUnmatched.
	unmatched map[unmatchedEvent]*Entry
}

func newMeter(restored uint64) *meter {
	return &meter{restored: restored, hours: map[usageHour]*Usage{}, unmatched: map[unmatchedEvent]*Entry{}}
}

// unmatchedEvent is what tells the rows of the table events apart.
type unmatchedEvent struct {
	scheme, id string
	accepted   int64
}

type usageHour struct {
	scheme string
	start  int64
}

// of returns the counts that e adds to, or nil if it was counted before these views saw it.
func (m *meter) of(e *Entry, at time.Time) *Usage {
	if e.Sequence <= m.restored || e.Carried || e.Fact.Scheme == events.ServerScope {
		return nil
	}
	start := at.Truncate(Hourly)
	hour := usageHour{e.Fact.Scheme, start.UnixMicro()}
	u := m.hours[hour]
	if u == nil {
		u = &Usage{SchemeID: e.Fact.Scheme, Start: start}
		m.hours[hour] = u
	}
	return u
}

func (u *Usage) addEvent(payload string, sealed *events.Sealed) {
	u.Events, u.Bytes = u.Events+1, u.Bytes+int64(len(payload)+sealedBytes(sealed))
}

// countRequest counts a new log, and with the first log of a published event, that event.
func (m *meter) countRequest(e *Entry, firstOfEvent bool) {
	request, ok := e.Fact.Data.(*events.DeliveryRequested)
	u := m.of(e, e.Fact.Time)
	if !ok || u == nil {
		return
	}
	u.Deliveries++
	if firstOfEvent && request.Replay == nil && !e.Fact.IsTest() && !events.IsOwnEventType(request.EventType) {
		u.addEvent(request.Published(), request.Sealed)
	}
}

func (m *meter) noteUnmatched(e *Entry) {
	event := unmatchedEvent{e.Fact.Scheme, e.Fact.Subject, e.Fact.Time.UnixMicro()}
	if m.unmatched[event] == nil {
		m.unmatched[event] = e
	}
}

// countUnmatched counts the noted events that have no row. It must precede the writing of theirs.
func (m *meter) countUnmatched(tx *transaction) error {
	for some := range slices.Chunk(slices.Collect(maps.Keys(m.unmatched)), maxListLength) {
		times := make([]any, len(some))
		for i, event := range some {
			times[i] = event.accepted
		}
		stored := frag("SELECT (SELECT id FROM schemes WHERE key = e.scheme), "+eventIDOfRow+", e.created FROM events e WHERE e.created IN (?"+
			strings.Repeat(",?", len(times)-1)+")", times...)
		err := tx.each(stored, func(rows *sql.Rows) error {
			var event unmatchedEvent
			err := rows.Scan(&event.scheme, &event.id, &event.accepted)
			delete(m.unmatched, event)
			return err
		})
		if err != nil {
			return err
		}
	}
	for _, e := range m.unmatched {
		if data, ok := e.Fact.Data.(*events.EventUnmatched); ok {
			if u := m.of(e, e.Fact.Time); u != nil {
				u.addEvent(data.Payload, data.Sealed)
			}
		}
	}
	clear(m.unmatched)
	return nil
}

func (m *meter) countAttempt(e *Entry, a *events.Attempt) {
	if u := m.of(e, a.CreatedDate); u != nil {
		u.Attempts, u.FailedAttempts = u.Attempts+1, u.FailedAttempts+bit(!a.IsSuccessful)
	}
}

func (m *meter) write(tx *transaction, position int64) error {
	rows := make([][]any, 0, 2*len(m.hours))
	for _, u := range m.hours {
		rows = append(rows, usageValues(Hourly, u, position), usageValues(Daily, u, position))
	}
	return tx.execRows(insertUsage+`(`+usageCounts+`, changed) = (kept.events + excluded.events, kept.deliveries + excluded.deliveries,
		kept.attempts + excluded.attempts, kept.failed + excluded.failed, kept.bytes + excluded.bytes, excluded.changed)`, rows)
}

// insertUsage takes usageValues, and is followed by what to set in a row that exists.
const insertUsage = "INSERT INTO usage_counts AS kept VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (step, start, scheme_id) DO UPDATE SET "

func usageValues(step time.Duration, u *Usage, changed int64) []any {
	return []any{
		step.Microseconds(), u.Start.Truncate(step).UnixMicro(), blobOf(u.SchemeID),
		u.Events, u.Deliveries, u.Attempts, u.FailedAttempts, u.Bytes, changed,
	}
}
