package views

import (
	"bytes"
	"database/sql"
	"errors"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
)

// Bounds on memory: about 7 MiB of untouched logs, and as much of keys.
const (
	maxUntouched = 100_000
	maxKeys      = 30_000
)

// memory spares [Store.Apply] its reads. It is dropped after an error, and
// whenever the position is not the one that this process last wrote. It
// relies on the retention job deleting no scheme, target or log in progress.
type memory struct {
	sequence uint64
	// instance changes when a rebuild in another process replaces the views.
	instance int64
	schemes  map[string]int64
	targets  map[target]int64
	// newest is at or above every stored log's id, so a log with a higher one is new.
	newest uuid.UUID
	// latest is at or above the time of every stored event of a scheme, so a later one is new.
	latest map[int64]int64
	// untouched holds logs that have only their delivery.requested fact.
	untouched map[uuid.UUID]untouchedLog
}

type untouchedLog struct{ key, scheme, target, created int64 }

func loadMemory(tx *transaction, sequence uint64, instance int64) (*memory, error) {
	m := &memory{
		sequence: sequence, instance: instance,
		schemes: map[string]int64{}, targets: map[target]int64{}, latest: map[int64]int64{}, untouched: map[uuid.UUID]untouchedLog{},
	}
	err := tx.row("SELECT id FROM logs ORDER BY id DESC LIMIT 1", nil, &m.newest)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return m, err
}

func (m *memory) isNew(id uuid.UUID) bool { return bytes.Compare(id[:], m.newest[:]) > 0 }

func (m *memory) remember(row *draft) {
	if m.isNew(row.ID) {
		m.newest = row.ID
	}
	if row.Request == nil || row.erased || len(row.sequences) > 1 {
		return
	}
	// Starting afresh keeps logs that wait for days from crowding out those about to be sent.
	if len(m.untouched) >= maxUntouched {
		m.untouched = map[uuid.UUID]untouchedLog{}
	}
	m.untouched[row.ID] = untouchedLog{key: row.key, scheme: row.scheme, target: row.target, created: row.CreatedDate.UnixMicro()}
}

// recall fills row if its log is untouched, which it then no longer is.
func (m *memory) recall(row *draft) bool {
	known, found := m.untouched[row.ID]
	if !found || known.scheme != row.scheme {
		return false
	}
	delete(m.untouched, row.ID)
	created := fromMicros(known.created)
	row.History = events.History{ID: row.ID, Request: storedRequest, CreatedDate: created, UpdatedDate: created}
	row.key, row.stored, row.complete = known.key, true, true
	row.target, row.wasWaiting = known.target, true
	row.sequences = append(make([]uint64, 0, 3), uint64(known.key)) //nolint:gosec // Keys are sequences.
	return true
}
