package views

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
)

// LogKey names a log or a stub.
type LogKey struct {
	Scheme string
	ID     uuid.UUID
}

// Standing is what the retention job needs to know of a log.
type Standing struct {
	// Expired is set for an ended log, or any stub, whose last change is before the cutoff.
	Expired bool
	// Sequences are as [Store.Sequences] returns them, and never empty.
	Sequences []uint64

	key int64
}

// Standings leaves out the logs that the views do not hold.
func (s *Store) Standings(ctx context.Context, logs []LogKey, cutoff time.Time) (map[LogKey]Standing, error) {
	found := make(map[LogKey]Standing, len(logs))
	for some := range slices.Chunk(logs, maxListLength) {
		if err := s.read(ctx, func(tx *transaction) error { return tx.standings(withIDs(tx, some), cutoff, found) }); err != nil {
			return nil, fmt.Errorf("look up logs: %w", err)
		}
	}
	return found, nil
}

// StandingsAfter returns up to 500 logs whose first fact lies after one
// position and no later than another, and the position to go on from.
func (s *Store) StandingsAfter(ctx context.Context, after, through uint64, cutoff time.Time) (map[LogKey]Standing, uint64, error) {
	found := map[LogKey]Standing{}
	page := frag("logs l JOIN schemes s ON s.key = l.scheme WHERE l.key > ? AND l.key <= ? ORDER BY l.key LIMIT ?", after, through, maxListLength)
	if err := s.read(ctx, func(tx *transaction) error { return tx.standings(page, cutoff, found) }); err != nil {
		return nil, 0, fmt.Errorf("look up old logs: %w", err)
	}
	if len(found) < maxListLength {
		return found, through, nil
	}
	for _, standing := range found {
		after = max(after, uint64(standing.key)) //nolint:gosec // Keys are sequences.
	}
	return found, after, nil
}

// withIDs also selects another scheme's log of the same id.
func withIDs(tx *transaction, logs []LogKey) fragment {
	ids := make([][]byte, len(logs))
	for i := range logs {
		ids[i] = logs[i].ID[:]
	}
	return compose(tx.logsBy("logs_by_id")+" JOIN schemes s ON s.key = l.scheme WHERE l.id {}", tx.oneOf(ids))
}

func (tx *transaction) standings(from fragment, cutoff time.Time, into map[LogKey]Standing) error {
	return tx.each(compose("SELECT "+logColumns+", s.id FROM {}", from), func(rows *sql.Rows) error {
		var scheme string
		row, err := scanLog(rows, &scheme)
		if err != nil {
			return err
		}
		over := row.Ending != "" || !row.complete
		into[LogKey{scheme, row.ID}] = Standing{Expired: over && row.UpdatedDate.Before(cutoff), Sequences: row.sequences, key: row.key}
		return nil
	})
}

// ExpireLogs deletes those of the logs that are still expired, 500 to a
// transaction. It counts them, without stubs, and returns those that are not.
func (s *Store) ExpireLogs(ctx context.Context, logs []LogKey, cutoff time.Time) (removed int64, kept []LogKey, err error) {
	for some := range slices.Chunk(logs, maxListLength) {
		var deleted int64
		err := s.write(ctx, func(tx *transaction) error {
			found := make(map[LogKey]Standing, len(some))
			if err := tx.standings(withIDs(tx, some), cutoff, found); err != nil {
				return err
			}
			var keys []fragment
			for _, log := range some {
				if standing, held := found[log]; standing.Expired {
					keys = append(keys, frag("?", standing.key))
				} else if held {
					kept = append(kept, log)
				}
			}
			if len(keys) == 0 {
				return nil
			}
			deleted, err = tx.deleteLogs(join(", ", keys))
			return err
		})
		if err != nil {
			return removed, nil, fmt.Errorf("remove expired logs: %w", err)
		}
		removed += deleted
	}
	return removed, kept, nil
}

// DiscardLog deletes a log even if it is in progress. Only the process that
// runs the projector may call it, because no other can drop its memory.
func (s *Store) DiscardLog(ctx context.Context, log LogKey) error {
	return s.write(ctx, func(tx *transaction) error {
		s.memory = nil
		_, err := tx.deleteLogs(compose("(SELECT key FROM logs WHERE {} AND {})", frag("id = ?", log.ID[:]), inScheme(log.Scheme)))
		return err
	})
}

// ExpireEvents deletes the rejected and unmatched events from before a time.
func (s *Store) ExpireEvents(ctx context.Context, before time.Time) error {
	return s.deleteInSteps(ctx, "events", "scheme, id", frag("created < ?", before.UnixMicro()))
}

// ExpireActivity deletes the roll-ups whose minute or hour ended by cutoff.
func (s *Store) ExpireActivity(ctx context.Context, cutoff time.Time) error {
	// Naming the schemes lets the primary key find the rows.
	const old = "scheme IN (SELECT key FROM schemes) AND start <= ?"
	if err := s.deleteInSteps(ctx, "activity", "scheme, start", frag(old, cutoff.Add(-time.Minute).UnixMicro())); err != nil {
		return err
	}
	return s.deleteInSteps(ctx, "webhook_activity", "scheme, start, webhook_id", frag(old, cutoff.Add(-time.Hour).UnixMicro()))
}

func (s *Store) deleteInSteps(ctx context.Context, table, key string, condition fragment) error {
	step := compose(table+" WHERE ("+key+") IN (SELECT "+key+" FROM "+table+" WHERE {} LIMIT {})", condition, frag("?", maxListLength))
	for deleted := int64(maxListLength); deleted == maxListLength; {
		err := s.write(ctx, func(tx *transaction) (err error) {
			deleted, err = tx.deleteRows(step)
			return err
		})
		if err != nil {
			return fmt.Errorf("remove old %s: %w", table, err)
		}
	}
	return nil
}

func (tx *transaction) deleteRows(from fragment) (int64, error) {
	result, err := tx.conn.ExecContext(tx.ctx, tx.bind("DELETE FROM "+from.sql), from.args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}
