package views

import (
	"database/sql"
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/google/uuid"
)

// The logs of one event share a row of the table payloads. Their ids begin
// alike, so logs_by_id finds them, and sharing needs no index or count of its own.

// payloadOfLog is the first_log of the payload of the log l.
const payloadOfLog = "coalesce(l.payload, l.key)"

// moment is the first half of a log's id, where [events.DeriveID] puts the time of its event.
type moment uint64

func momentOf(id uuid.UUID) moment { return moment(binary.BigEndian.Uint64(id[:])) }

// ids returns the lowest and the highest id of m.
func (m moment) ids() (low, high []byte) {
	withRest := func(rest uint64) []byte {
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 0, 16), uint64(m)), rest)
	}
	return withRest(0), withRest(math.MaxUint64)
}

// eventName is the same for all logs that share a payload.
type eventName struct {
	scheme int64
	moment moment
	id     string
}

type sharedPayload struct {
	firstLog int64
	data     string
}

// placePayloads gives each of the logs the payload of another log of its event, or else stores its own.
func (b *batch) placePayloads(logs []*draft) error {
	if len(b.memory.latest) >= maxKeys {
		clear(b.memory.latest)
	}
	rows := make([]any, 0, 2*len(logs))
	placed, stored := make(map[eventName]sharedPayload, len(logs)), storedPayloads{}
	for _, d := range logs {
		event := eventName{d.scheme, momentOf(d.ID), d.Request.EventID}
		p, found := placed[event]
		if !found || p.data != d.published {
			p = sharedPayload{d.key, d.published}
			latest, err := b.latestEvent(d.scheme)
			if err == nil && d.CreatedDate.UnixMicro() <= latest {
				err = stored.find(b.tx, event, &p)
			}
			if err != nil {
				return err
			}
			placed[event] = p
		}
		if d.payload = p.firstLog; d.payload == d.key {
			rows = append(rows, d.key, blobOf(p.data))
		}
	}
	// Only now, or each event that has the microsecond of the one before it would be looked for.
	for _, d := range logs {
		b.memory.latest[d.scheme] = max(b.memory.latest[d.scheme], d.CreatedDate.UnixMicro())
	}
	return b.tx.insertRows("payloads", 2, rows)
}

// latestEvent returns a time past which a scheme has no stored event. Nearly every event is later, and so needs no read.
func (b *batch) latestEvent(scheme int64) (latest int64, err error) {
	latest, known := b.memory.latest[scheme]
	if !known {
		err = b.tx.row("SELECT coalesce(max((SELECT max(created) FROM "+b.tx.logsBy("logs_by_state")+
			" WHERE l.scheme = ? AND l.state = t.key)), 0) FROM states t", []any{scheme}, &latest)
		b.memory.latest[scheme] = latest
	}
	return latest, err
}

// storedPayloads holds what the stored logs of some moments have as their payloads. It reads
// a moment once, since a cluster gives the thousand events of an atomic batch the same one.
type storedPayloads map[moment]map[eventName]int64

// find sets p.firstLog if a stored log of the event has p.data. A publisher may give all its events one id.
func (s storedPayloads) find(tx *transaction, event eventName, p *sharedPayload) error {
	if s[event.moment] == nil {
		s[event.moment] = map[eventName]int64{}
		if err := tx.eachPayloadAt(event.moment, func(of eventName, firstLog int64) { s[event.moment][of] = firstLog }); err != nil {
			return err
		}
	}
	firstLog, found := s[event.moment][event]
	if !found {
		return nil
	}
	err := tx.row("SELECT first_log FROM payloads WHERE first_log = ? AND data = ?", []any{firstLog, blobOf(p.data)}, &p.firstLog)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

func (tx *transaction) eachPayloadAt(m moment, use func(of eventName, firstLog int64)) error {
	low, high := m.ids()
	query := frag("SELECT DISTINCT l.scheme, l.event_id, "+payloadOfLog+" FROM "+tx.logsBy("logs_by_id")+" WHERE l.id BETWEEN ? AND ?", low, high)
	return tx.each(query, func(rows *sql.Rows) error {
		var scheme, firstLog int64
		var id sql.NullString
		err := rows.Scan(&scheme, &id, &firstLog)
		use(eventName{scheme, m, id.String}, firstLog)
		return err
	})
}

// deleteLogs also deletes the payloads that no other log has. It counts the logs, without stubs.
func (tx *transaction) deleteLogs(keys fragment) (deleted int64, err error) {
	if _, err := tx.deleteRows(compose("manual_retries WHERE (scheme, log_id) IN (SELECT scheme, id FROM logs WHERE key IN {})", keys)); err != nil {
		return 0, err
	}
	had := map[moment]map[int64]bool{}
	err = tx.each(compose("DELETE FROM logs WHERE key IN {} RETURNING id, coalesce(payload, key), state", keys), func(rows *sql.Rows) error {
		var id uuid.UUID
		var firstLog, state int64
		err := rows.Scan(&id, &firstLog, &state)
		if state < stateStub {
			if had[momentOf(id)] == nil {
				had[momentOf(id)] = map[int64]bool{}
			}
			had[momentOf(id)][firstLog] = true
			deleted++
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return deleted, tx.deleteUnused(had)
}

// deleteUnused deletes those of some payloads, given by their moments, that no log has.
func (tx *transaction) deleteUnused(payloads map[moment]map[int64]bool) error {
	var alone, unused [][]any
	for _, m := range slices.Sorted(maps.Keys(payloads)) {
		if len(payloads[m]) == 1 { // As nearly always, which is worth saving a query for.
			low, high := m.ids()
			for firstLog := range payloads[m] {
				alone = append(alone, []any{firstLog, low, high, firstLog})
			}
			continue
		}
		if err := tx.eachPayloadAt(m, func(_ eventName, firstLog int64) { delete(payloads[m], firstLog) }); err != nil {
			return err
		}
		for firstLog := range payloads[m] {
			unused = append(unused, []any{firstLog})
		}
	}
	if err := tx.execRows("DELETE FROM payloads WHERE first_log = ?", unused); err != nil {
		return err
	}
	return tx.execRows("DELETE FROM payloads WHERE first_log = ? AND NOT EXISTS (SELECT 1 FROM "+tx.logsBy("logs_by_id")+
		" WHERE l.id BETWEEN ? AND ? AND "+payloadOfLog+" = ?)", alone)
}
