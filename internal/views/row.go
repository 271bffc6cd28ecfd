package views

import (
	"database/sql"
	"slices"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
)

// statuses are indexed by the column logs.state, as the table states is.
var statuses = [...]events.Status{
	events.Pending, events.Retrying, events.Failed, events.Exhausted, events.Skipped, events.Cancelled, events.Delivered, events.Delivered,
}

const (
	// stateSucceeded is a delivered log whose last attempt was successful.
	stateSucceeded = 7
	// stateStub is added to the state of a log whose delivery.requested fact is missing.
	stateStub = 8
)

// logRow is a row of the table logs.
type logRow struct {
	events.History
	key       int64
	sequences []uint64
	// stored says that the table has the row, and complete that it is no stub there.
	stored, complete bool
	erased           bool
}

// storedRequest stands for a request that is in the database and need not be read.
var storedRequest = &events.Request{}

const logColumns = "l.key, l.id, l.created, l.updated, l.state, l.discarded, l.due, l.history, l.erased"

// scanLog reads logColumns, and then more. It leaves Scheme empty.
func scanLog(rows *sql.Rows, more ...any) (*logRow, error) {
	var (
		row                     = &logRow{stored: true}
		id, history             sql.RawBytes
		created, updated, state int64
		due, erased             sql.NullInt64
	)
	err := rows.Scan(append([]any{&row.key, &id, &created, &updated, &state, &row.Discarded, &due, &history, &erased}, more...)...)
	if err != nil {
		return nil, err
	}
	copy(row.ID[:], id)
	row.erased = erased.Valid
	row.CreatedDate, row.UpdatedDate = fromMicros(created), fromMicros(updated)
	if row.complete = state < stateStub; row.complete {
		row.Request = storedRequest
	}
	if status := statuses[state&(stateStub-1)]; !status.InProgress() {
		row.Ending = status
	}
	if due.Valid {
		row.Due = fromMicros(due.Int64)
	}
	row.sequences, row.Attempts, err = decodeHistory(history)
	return row, err
}

const changingColumns = "updated, state, discarded, due, attempt_count, last_code, history"

// appendChanging appends the values of changingColumns.
func (r *logRow) appendChanging(values []any) []any {
	status := r.Status()
	state := int64(slices.Index(statuses[:], status))
	var due, lastCode any
	if status == events.Retrying {
		due = r.Due.UnixMicro()
	}
	if len(r.Attempts) > 0 {
		last := &r.Attempts[len(r.Attempts)-1]
		if last.IsSuccessful {
			state = stateSucceeded
		}
		if last.StatusCode != nil {
			lastCode = int64(*last.StatusCode)
		}
	}
	if r.Request == nil {
		state += stateStub
	}
	history := appendHistory(make([]byte, 0, 160), r.sequences, r.Attempts)
	return append(values, r.UpdatedDate.UnixMicro(), state, bit(r.Discarded), due, int64(len(r.Attempts)), lastCode, history)
}

func idBytes(ids []uuid.UUID) [][]byte {
	all := make([][]byte, len(ids))
	for i := range ids {
		all[i] = ids[i][:]
	}
	return all
}
