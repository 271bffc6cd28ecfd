package views

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// Local reports whether the views are on the data dir's disk.
func (s *Store) Local() bool { return s.cfg.URL == "" }

// WALBytes returns the size of SQLite's write-ahead log, or 0 if there is none.
func (s *Store) WALBytes() int64 {
	wal, err := os.Stat(filepath.Join(s.cfg.Dir, FileName+"-wal"))
	if err != nil || !s.Local() {
		return 0
	}
	return wal.Size()
}

// Shrink gives SQLite's free pages and its WAL back to the file system. Slow queries start again for it.
// Another program's query that outlasts the busy timeout keeps the WAL until the next call.
func (s *Store) Shrink(ctx context.Context) error {
	if !s.Local() {
		return nil
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	s.switching.RLock()
	defer s.switching.RUnlock()
	s.urgent.Lock()
	defer s.urgent.Unlock()
	// Pages are moved through the WAL, so only a few at a time. A database that was made without auto_vacuum moves none.
	const step = "PRAGMA incremental_vacuum(128); PRAGMA wal_checkpoint(TRUNCATE)"
	db := s.engine.pool(writing)
	for last := -1; ; {
		var free int
		_, err := db.ExecContext(ctx, step)
		if err == nil {
			err = db.QueryRowContext(ctx, "PRAGMA freelist_count").Scan(&free)
		}
		if err != nil {
			return fmt.Errorf("shrink the views: %w", s.engine.explain(err))
		}
		if free == 0 || free == last {
			return nil
		}
		last = free
	}
}
