package views

import (
	"context"
	"database/sql"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/payload"
)

// The views hold no sealed payload, and no key to one. A row has its reference, and
// the texts that are encrypted with it. A query reads the payload from its stream.

const (
	privacyColumns = "sealed, seal, subject, erased"
	privacyOfLog   = "l.sealed, l.seal, l.subject, l.erased"
	privacyOfRow   = "e.sealed, e.seal, e.subject, e.erased"
)

// privacy is what privacyColumns hold.
type privacy struct {
	position, erased sql.NullInt64
	seal, subject    sql.NullString
}

func (p *privacy) targets() []any { return []any{&p.position, &p.seal, &p.subject, &p.erased} }

func (p *privacy) decode() (decoded events.Privacy) {
	if decoded.SubjectHash = p.subject.String; p.seal.Valid {
		decoded.Sealed = decodeSeal(p.position.Int64, p.seal.String)
	}
	if p.erased.Valid {
		decoded.ErasedDate = new(fromMicros(p.erased.Int64))
	}
	return decoded
}

func encodeSeal(s *events.Sealed) []byte {
	return append(binary.AppendVarint(nil, int64(s.Bytes)), s.Digest...)
}

func decodeSeal(position int64, seal string) *events.Sealed {
	d := decoder{rest: []byte(seal)}
	bytes := d.int()
	return &events.Sealed{Position: uint64(position), Bytes: int(bytes), Digest: string(d.rest)} //nolint:gosec // It was one.
}

func positionOf(s *events.Sealed) int64 { return int64(s.Position) } //nolint:gosec // No stream reaches 2^63 messages.

// appendPrivacy appends the values of privacyColumns.
func appendPrivacy(values []any, p events.Privacy) []any {
	var position, seal, subject, erased any
	if p.Sealed != nil {
		position, seal = positionOf(p.Sealed), encodeSeal(p.Sealed)
	}
	if p.SubjectHash != "" {
		subject = []byte(p.SubjectHash)
	}
	if p.ErasedDate != nil {
		position, erased = nil, p.ErasedDate.UnixMicro()
	}
	return append(values, position, seal, subject, erased)
}

// refTo returns false unless there is a payload to open.
func refTo(scheme string, sealed *events.Sealed) (payload.Ref, bool) {
	if sealed == nil || sealed.Position == 0 {
		return payload.Ref{}, false
	}
	return payload.Ref{Scheme: scheme, Sealed: *sealed}, true
}

func sealedBytes(sealed *events.Sealed) int {
	if sealed == nil || sealed.Position == 0 {
		return 0
	}
	return sealed.Bytes
}

// open reads the payloads of those among n things that have one, and hands each to fill. One that is gone is nil.
func (tx *transaction) open(n int, refOf func(i int) (payload.Ref, bool), fill func(i int, content *payload.Content)) error {
	var refs []payload.Ref
	for i := range n {
		if ref, ok := refOf(i); ok {
			refs = append(refs, ref)
		}
	}
	if refs == nil {
		return nil
	}
	contents, err := tx.payloads.ReadAll(tx.ctx, refs)
	for i := range n {
		if ref, ok := refOf(i); ok {
			fill(i, contents[ref])
		}
	}
	return err
}

func (tx *transaction) openLogs(logs []events.Log) error {
	return tx.open(len(logs), func(i int) (payload.Ref, bool) { return refTo(logs[i].SchemeID, logs[i].Sealed) }, func(i int, content *payload.Content) {
		if log := &logs[i]; log.TransformError == "" {
			log.SealedData, log.Data = log.Data, content.Body(log.Data)
		}
		for j := range logs[i].WebhookAttempts {
			content.OpenAnswer(&logs[i].WebhookAttempts[j])
		}
	})
}

func (tx *transaction) openEvents(all []*Kept) error {
	return tx.open(len(all), func(i int) (payload.Ref, bool) { return refTo(all[i].SchemeID, all[i].Sealed) }, func(i int, content *payload.Content) {
		k := all[i]
		k.Content, k.Data = content, content.Text()
		k.Reason, k.NotMatched = content.OpenText(k.Reason), payload.MapReasons(k.NotMatched, content.OpenText)
	})
}

// holdsSealed reports whether a scheme, or any, has a payload that SQL cannot see.
func (tx *transaction) holdsSealed(scheme string) (holds bool, err error) {
	test := frag("sealed IS NOT NULL")
	if scheme != events.AllSchemes {
		test = compose("{} AND {}", inScheme(scheme), test)
	}
	query := compose("SELECT EXISTS (SELECT 1 FROM "+tx.logsBy("logs_by_sealed")+" WHERE {}) OR EXISTS (SELECT 1 FROM events"+tx.indexedBy("events_by_sealed")+" WHERE {})", test, test)
	err = tx.row(query.sql, query.args, &holds)
	return holds, err
}

// Needed returns those of a scheme's positions in HOOKLINE_PAYLOADS that a log or an event has, or that wait to be overwritten.
func (s *Store) Needed(ctx context.Context, scheme string, positions []uint64) (map[uint64]bool, error) {
	needed := map[uint64]bool{}
	for some := range slices.Chunk(positions, maxListLength) {
		among := compose("sealed IS NOT NULL AND sealed IN {}", keyList(some))
		err := s.read(ctx, func(tx *transaction) error {
			query := compose("SELECT sealed FROM "+tx.logsBy("logs_by_sealed")+" WHERE {} AND {} UNION SELECT sealed FROM events"+tx.indexedBy("events_by_sealed")+
				" WHERE {} AND {} UNION SELECT sealed FROM shreds WHERE {}", inScheme(scheme), among, inScheme(scheme), among, among)
			return tx.each(query, func(rows *sql.Rows) error {
				var position uint64
				err := rows.Scan(&position)
				needed[position] = true
				return err
			})
		})
		if err != nil {
			return nil, fmt.Errorf("look up sealed payloads: %w", err)
		}
	}
	return needed, nil
}
