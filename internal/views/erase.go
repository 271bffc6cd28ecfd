package views

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/payload"
)

// An erasure changes the rows that are there when its fact is applied. Facts
// of its events that come later must have their ErasedDate set by the projector.

// erase blanks a log's answers, and ends it if it is in progress. The dispatcher records that when it meets the log.
func (r *logRow) erase() {
	for i := range r.Attempts {
		payload.BlankAnswer(&r.Attempts[i])
	}
	if r.Ending == "" {
		r.Ending = events.Cancelled
	}
}

// shred notes a sealed payload to overwrite.
func (b *batch) shred(scheme string, sealed *events.Sealed) {
	if _, stored := refTo(scheme, sealed); stored {
		b.shreds = append(b.shreds, []any{positionOf(sealed), encodeSeal(sealed), []byte(scheme)})
	}
}

func (b *batch) flushShreds() error {
	shreds := b.shreds
	b.shreds = nil
	return b.tx.execRows("INSERT INTO shreds VALUES (?, ?, ?) ON CONFLICT DO NOTHING", shreds)
}

func blankReasons(m *events.Matching) *events.Matching {
	if m == nil {
		return nil
	}
	return events.NewMatching(m.Channels, payload.MapReasons(m.NotMatched, payload.Blank))
}

// erased returns the column's value without what could quote the payload.
func (d details) erased() any { return encodeDetails(d.sequence, blankReasons(&d.Matching)) }

// coveredBy returns what can follow FROM to select an erasure's logs, l, and its rows of events, e. Both go through an index.
func (tx *transaction) coveredBy(scheme string, e *events.PayloadErased) (logs, rows []fragment) {
	within := compose("+{} AND {}", inScheme(scheme), frag("+created <= ?", e.ErasedDate.UnixMicro()))
	if e.SubjectHash != "" {
		subject := frag("subject = ?", []byte(e.SubjectHash))
		logs = append(logs, compose(tx.logsBy("logs_by_subject")+" WHERE {} AND {}", subject, within))
		rows = append(rows, compose("events e"+tx.indexedBy("events_by_subject")+" WHERE {} AND {}", subject, within))
	}
	for some := range slices.Chunk(e.EventIDs, maxListLength) {
		ids := make([][]byte, len(some))
		for i, id := range some {
			ids[i] = []byte(id)
			rows = append(rows, compose("events e WHERE {} AND {} AND {}", inScheme(scheme), rowsWithID(id), within))
		}
		logs = append(logs, compose(tx.logsBy("logs_by_event")+" WHERE l.event_id {} AND {}", tx.oneOf(ids), within))
	}
	return logs, rows
}

func (b *batch) erase(scheme string, e *events.PayloadErased) error {
	if err := b.flush(); err != nil {
		return err
	}
	logs, rows := b.tx.coveredBy(scheme, e)
	for _, from := range logs {
		keys, err := b.tx.selectKeys(compose("SELECT l.key FROM {} AND l.erased IS NULL", from))
		if err != nil {
			return err
		}
		for some := range slices.Chunk(keys, maxListLength) {
			if err := b.eraseLogs(scheme, some, e.ErasedDate); err != nil {
				return err
			}
		}
	}
	for _, from := range rows {
		if err := b.eraseRows(scheme, from, e.ErasedDate); err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) eraseLogs(scheme string, keys []int64, date time.Time) error {
	var drafts []*draft
	var updates, payloads, retries [][]any
	query := compose("SELECT "+logColumns+", l.scheme, l.target, "+payloadOfLog+", l.details, "+privacyOfLog+" FROM logs l WHERE l.key IN {}", keyList(keys))
	err := b.tx.each(query, func(rows *sql.Rows) error {
		var d draft
		var more details
		var stored privacy
		row, err := scanLog(rows, append([]any{&d.scheme, &d.target, &d.payload, &more}, stored.targets()...)...)
		if err != nil {
			return err
		}
		d.logRow, d.wasWaiting = *row, row.isWaiting()
		d.erase()
		b.shred(scheme, stored.decode().Sealed)
		delete(b.memory.untouched, d.ID)
		drafts, payloads = append(drafts, &d), append(payloads, []any{[]byte{}, d.payload})
		retries = append(retries, []any{d.scheme, d.ID[:]})
		updates = append(updates, append(d.appendChanging(nil), more.erased(), date.UnixMicro(), []byte{}, d.key))
		return nil
	})
	if err == nil {
		err = b.tx.execRows("UPDATE logs SET ("+changingColumns+", details, erased, sealed, body) = (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, "+
			"CASE WHEN body IS NOT NULL THEN "+b.tx.blob()+" END) WHERE key = ?", updates)
	}
	if err == nil {
		err = b.tx.execRows("UPDATE payloads SET data = ? WHERE first_log = ? AND length(data) > 0", payloads)
	}
	if err == nil {
		err = b.tx.execRows("DELETE FROM manual_retries WHERE scheme = ? AND log_id = ?", retries)
	}
	if err != nil {
		return err
	}
	return backlogChangesOf(drafts).write(b.tx)
}

func (b *batch) eraseRows(scheme string, from fragment, date time.Time) error {
	parts, err := b.tx.rowParts(compose("SELECT "+partOfRow+" FROM {} AND e.erased IS NULL", from))
	if err != nil {
		return err
	}
	updates := make([][]any, len(parts))
	for i := range parts {
		p := &parts[i]
		b.shred(scheme, p.privacy.decode().Sealed)
		updates[i] = []any{[]byte{}, []byte{}, p.erased(), date.UnixMicro(), p.scheme, p.row}
	}
	return b.tx.execRows("UPDATE events SET (data, reason, details, erased, sealed) = (?, ?, ?, ?, NULL) WHERE scheme = ? AND id = ?", updates)
}

// ErasedEvent tells one event of a scheme from the others.
type ErasedEvent struct {
	ID       string
	Accepted time.Time
}

// Erased is what an erasure covers.
type Erased struct {
	Events map[ErasedEvent]bool
	Logs   int
	// LastInline is the last change to one of those that was not sealed, or zero.
	LastInline time.Time
}

// Erased includes what an earlier erasure had covered too.
func (s *Store) Erased(ctx context.Context, scheme string, e *events.PayloadErased) (found Erased, err error) {
	err = s.query(ctx, scheme, func(tx *transaction) error {
		found = Erased{Events: map[ErasedEvent]bool{}}
		var queries []fragment
		logs, rows := tx.coveredBy(scheme, e)
		for _, from := range logs {
			queries = append(queries, compose("SELECT 1, l.event_id, l.created, l.updated, l.seal IS NULL FROM {}", from))
		}
		for _, from := range rows {
			queries = append(queries, compose("SELECT 0, "+eventIDOfRow+", e.created, e.created, e.seal IS NULL FROM {}", from))
		}
		for _, query := range queries {
			if err := tx.each(query, found.add); err != nil {
				return err
			}
		}
		return nil
	})
	return found, err
}

func (e *Erased) add(rows *sql.Rows) error {
	var id string
	var logs int
	var created, updated int64
	var inline bool
	err := rows.Scan(&logs, &id, &created, &updated, &inline)
	e.Events[ErasedEvent{id, fromMicros(created)}], e.Logs = true, e.Logs+logs
	if changed := fromMicros(updated); inline && changed.After(e.LastInline) {
		e.LastInline = changed
	}
	return err
}

// Shreds returns some of the sealed payloads that are erased and still to be overwritten, or none if there are none.
func (s *Store) Shreds(ctx context.Context) (refs []payload.Ref, err error) {
	err = s.read(ctx, func(tx *transaction) error {
		return tx.each(frag("SELECT sealed, seal, scheme_id FROM shreds ORDER BY sealed LIMIT ?", maxListLength), func(rows *sql.Rows) error {
			var position int64
			var seal, scheme string
			err := rows.Scan(&position, &seal, &scheme)
			refs = append(refs, payload.Ref{Scheme: scheme, Sealed: *decodeSeal(position, seal)})
			return err
		})
	})
	if err != nil {
		return nil, fmt.Errorf("look up erased payloads: %w", err)
	}
	return refs, nil
}

// Shredded takes payloads off the list of [Store.Shreds].
func (s *Store) Shredded(ctx context.Context, refs []payload.Ref) error {
	rows := make([][]any, len(refs))
	for i, ref := range refs {
		rows[i] = []any{positionOf(&ref.Sealed), encodeSeal(&ref.Sealed)}
	}
	return s.write(ctx, func(tx *transaction) error {
		return tx.execRows("DELETE FROM shreds WHERE sealed = ? AND seal = ?", rows)
	})
}
