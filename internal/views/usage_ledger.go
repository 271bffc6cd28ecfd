package views

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// Usage outlives the facts that it counts, so the record alone cannot give it back.
// These methods copy it to the ledger that the projector keeps in NATS, and from there.

// UsageRow is a row of the table usage_counts.
type UsageRow struct {
	Step time.Duration
	Usage
}

// ChangedUsage hands over the rows that facts after a position have changed, and returns the checkpoint at which they stand.
func (s *Store) ChangedUsage(ctx context.Context, after uint64, handle func(UsageRow) error) (at Checkpoint, err error) {
	s.switching.RLock()
	defer s.switching.RUnlock()
	// Not through read, whose time limit the first save after a long outage could never meet.
	err = transact(ctx, s.engine, reading, func(tx *transaction) (err error) {
		if at, err = tx.checkpoint(); err != nil {
			return err
		}
		return tx.each(frag("SELECT scheme_id, start, "+usageCounts+", step FROM usage_counts WHERE changed > ? ORDER BY changed, step, start, scheme_id", after), func(rows *sql.Rows) error {
			var step int64
			u, err := scanUsage(rows, &step)
			if err != nil {
				return err
			}
			return handle(UsageRow{time.Duration(step) * time.Microsecond, u})
		})
	})
	if err != nil {
		return at, fmt.Errorf("read the usage: %w", err)
	}
	return at, nil
}

// UsageThrough returns the position through which usage holds every fact.
func (s *Store) UsageThrough(ctx context.Context) (through uint64, err error) {
	err = s.read(ctx, func(tx *transaction) error {
		var position uint64
		err := tx.row("SELECT sequence, restored FROM progress, usage_progress", nil, &position, &through)
		through = max(through, position)
		return err
	})
	return through, err
}

// RestoreUsage stores rows as they stood at a position, unless the views hold them from a later one.
// No fact may be applied before [Store.FinishUsageRestore].
func (s *Store) RestoreUsage(ctx context.Context, position uint64, rows []UsageRow) error {
	values := make([][]any, len(rows))
	for i := range rows {
		values[i] = usageValues(rows[i].Step, &rows[i].Usage, int64(position)) //nolint:gosec // No record reaches 2^63 facts.
	}
	return s.write(ctx, func(tx *transaction) error {
		return tx.execRows(insertUsage+`(`+usageCounts+`, changed) = (excluded.events, excluded.deliveries,
			excluded.attempts, excluded.failed, excluded.bytes, excluded.changed) WHERE excluded.changed > kept.changed`, values)
	})
}

// FinishUsageRestore keeps the facts through a position from being counted again.
func (s *Store) FinishUsageRestore(ctx context.Context, through uint64) error {
	return s.write(ctx, func(tx *transaction) error { return tx.exec("UPDATE usage_progress SET restored = ?", through) })
}
