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

type payload struct {
	firstLog int64
	data     string
}

// placePayloads gives each of the logs the payload of another log of its event, or else stores its own.
func (b *batch) placePayloads(logs []*draft) error {
	if len(b.memory.latest) >= maxKeys {
		clear(b.memory.latest)
	}
	rows := make([]any, 0, 2*len(logs))
	placed := make(map[eventName]payload, len(logs))
	for _, d := range logs {
		event := eventName{d.scheme, momentOf(d.ID), d.Request.EventID}
		p, found := placed[event]
		if !found || p.data != d.Request.Payload {
			p = payload{d.key, d.Request.Payload}
			latest, err := b.latestEvent(d.scheme)
			if err == nil && d.CreatedDate.UnixMicro() <= latest {
				err = b.tx.findPayload(event, &p)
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

// findPayload sets p.firstLog if a stored log of the event has p.data.
func (tx *transaction) findPayload(event eventName, p *payload) error {
	low, high := event.moment.ids()
	// IS TRUE keeps PostgreSQL from the other indexes. A publisher may give all its events one id.
	err := tx.row("SELECT first_log FROM payloads WHERE data = ? AND first_log = (SELECT "+payloadOfLog+" FROM "+tx.logsBy("logs_by_id")+
		" WHERE l.id BETWEEN ? AND ? AND (l.scheme = ? AND l.event_id = ?) IS TRUE LIMIT 1)",
		[]any{blobOf(p.data), low, high, event.scheme, []byte(event.id)}, &p.firstLog)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

// deleteLogs also deletes the payloads that no other log has. It counts the logs, without stubs.
func (tx *transaction) deleteLogs(keys fragment) (deleted int64, err error) {
	moments := map[int64]moment{}
	err = tx.each(compose("DELETE FROM logs WHERE key IN {} RETURNING id, coalesce(payload, key), state", keys), func(rows *sql.Rows) error {
		var id uuid.UUID
		var firstLog, state int64
		err := rows.Scan(&id, &firstLog, &state)
		if state < stateStub {
			moments[firstLog] = momentOf(id)
			deleted++
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	rows := make([][]any, 0, len(moments))
	for _, firstLog := range slices.Sorted(maps.Keys(moments)) {
		low, high := moments[firstLog].ids()
		rows = append(rows, []any{firstLog, low, high, firstLog})
	}
	return deleted, tx.execRows("DELETE FROM payloads WHERE first_log = ? AND NOT EXISTS (SELECT 1 FROM "+tx.logsBy("logs_by_id")+
		" WHERE l.id BETWEEN ? AND ? AND "+payloadOfLog+" = ?)", rows)
}
