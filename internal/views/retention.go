package views

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"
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

// Among selects schemes by their ids. If it is nil, it selects all.
type Among func(scheme string) bool

// schemeLists returns the keys of some schemes, as lists that can follow IN.
func (s *Store) schemeLists(ctx context.Context, among Among) (lists []string, err error) {
	var keys []string
	err = s.read(ctx, func(tx *transaction) error {
		return tx.each(frag("SELECT key, id FROM schemes"), func(rows *sql.Rows) error {
			var key int64
			var id string
			err := rows.Scan(&key, &id)
			if among == nil || among(id) {
				keys = append(keys, strconv.FormatInt(key, 10))
			}
			return err
		})
	})
	for some := range slices.Chunk(keys, maxListLength) {
		lists = append(lists, "("+strings.Join(some, ",")+")")
	}
	return lists, err
}

// EachOld hands over, 500 at most at a time, the ended logs and the stubs of some schemes that were created
// before the cutoff, and whose first fact lies no later than a position. No transaction is open while handle runs.
func (s *Store) EachOld(ctx context.Context, among Among, through uint64, cutoff time.Time, handle func(map[LogKey]Standing) error) error {
	lists, err := s.schemeLists(ctx, among)
	if err != nil {
		return fmt.Errorf("look up old logs: %w", err)
	}
	for _, schemes := range lists {
		for after, more := (statePlace{}), true; more; {
			var found map[LogKey]Standing
			err := s.read(ctx, func(tx *transaction) (err error) {
				found, err = tx.oldLogs(schemes, through, cutoff, &after)
				return err
			})
			if err != nil {
				return fmt.Errorf("look up old logs: %w", err)
			}
			if err := handle(found); err != nil {
				return err
			}
			more = len(found) == maxListLength
		}
	}
	return nil
}

// statePlace is a log's place in logs_by_state.
type statePlace struct{ scheme, state, created, key int64 }

// oldLogs reads a page for [Store.EachOld], and moves after to its end.
func (tx *transaction) oldLogs(schemes string, through uint64, cutoff time.Time, after *statePlace) (map[LogKey]Standing, error) {
	const place, endedOrStub = "l.scheme, l.state, l.created, l.key", "(2,3,4,5,6,7,8,9,10,11,12,13,14,15)"
	query := frag("SELECT "+logColumns+", (SELECT id FROM schemes WHERE key = l.scheme), "+place+" FROM "+tx.logsBy("logs_by_state")+
		" WHERE l.scheme IN "+schemes+" AND l.state IN "+endedOrStub+" AND l.created < ? AND l.key + 0 <= ?"+
		" AND (l.scheme + 0, l.state, l.created, l.key) > (?, ?, ?, ?) ORDER BY "+place+" LIMIT ?",
		cutoff.UnixMicro(), through, after.scheme, after.state, after.created, after.key, maxListLength)
	found := map[LogKey]Standing{}
	return found, tx.each(query, func(rows *sql.Rows) error {
		var scheme string
		row, err := scanLog(rows, &scheme, &after.scheme, &after.state, &after.created, &after.key)
		if err == nil {
			found[LogKey{scheme, row.ID}] = row.standing(cutoff)
		}
		return err
	})
}

func (r *logRow) standing(cutoff time.Time) Standing {
	over := r.Ending != "" || !r.complete
	return Standing{Expired: over && r.UpdatedDate.Before(cutoff), Sequences: r.sequences, key: r.key}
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
		into[LogKey{scheme, row.ID}] = row.standing(cutoff)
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
		key := compose("(SELECT key FROM logs WHERE {} AND {})", frag("id = ?", log.ID[:]), inScheme(log.Scheme))
		if err := tx.leaveBacklog(key); err != nil {
			return err
		}
		_, err := tx.deleteLogs(key)
		return err
	})
}

// ExpireEvents deletes some schemes' rejected and unmatched events from before a time.
func (s *Store) ExpireEvents(ctx context.Context, among Among, before time.Time) error {
	return s.deleteAmong(ctx, among, "events", "scheme, id", frag("created < ?", before.UnixMicro()))
}

// ExpireActivity deletes some schemes' roll-ups whose minute or hour ended by cutoff.
func (s *Store) ExpireActivity(ctx context.Context, among Among, cutoff time.Time) error {
	if err := s.deleteAmong(ctx, among, "activity", "scheme, start", frag("start <= ?", cutoff.Add(-time.Minute).UnixMicro())); err != nil {
		return err
	}
	return s.deleteAmong(ctx, among, "webhook_activity", "scheme, start, webhook_id", frag("start <= ?", cutoff.Add(-time.Hour).UnixMicro()))
}

func (s *Store) deleteAmong(ctx context.Context, among Among, table, key string, condition fragment) error {
	lists, err := s.schemeLists(ctx, among)
	if err != nil {
		return fmt.Errorf("remove old %s: %w", table, err)
	}
	for _, schemes := range lists {
		if err := s.deleteInSteps(ctx, table, key, compose("scheme IN "+schemes+" AND {}", condition)); err != nil {
			return err
		}
	}
	return nil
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
