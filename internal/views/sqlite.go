package views

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// FileName is the SQLite database's, in [Config.Dir].
const FileName = "views.db"

type sqliteEngine struct {
	sqliteDialect
	path, recordID  string
	journal         string
	readers, writer *sql.DB
}

func openSQLite(ctx context.Context, cfg Config) (engine, error) {
	if cfg.Dir == "" {
		return nil, errors.New("neither a directory nor a database URL is given")
	}
	path, err := filepath.Abs(filepath.Join(cfg.Dir, FileName))
	if err == nil {
		err = os.MkdirAll(cfg.Dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	e := &sqliteEngine{path: path, recordID: cfg.RecordID, journal: "WAL"}
	if err := e.open(ctx); err != nil {
		return nil, err
	}
	// What a crash left of a rebuild can be as large as the views themselves.
	if release, err := e.reserve(ctx); err == nil {
		_ = e.dropFresh(ctx) // The next rebuild tries again.
		release()
	}
	return e, nil
}

func (e *sqliteEngine) open(ctx context.Context) error {
	// SQLite would let everyone read the payloads. Its other files take this one's mode.
	file, err := os.OpenFile(e.path, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// A power cut can take the last commits, which the projector then applies again.
	if e.writer, err = e.connect(1, "page_size(8192)", "synchronous(NORMAL)", "cache_size(-8192)",
		"wal_autocheckpoint(4096)", "journal_size_limit(67108864)"); err != nil {
		return err
	}
	if e.readers, err = e.connect(queryReaders+ownReaders, "query_only(1)", "cache_size(-1024)"); err == nil {
		// The driver would run these before page_size, which would then come too late.
		_, err = e.writer.ExecContext(ctx, "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = "+e.journal)
	}
	if err == nil {
		// Large statements and sorts need files, and no other directory is sure to be writable. This holds for the whole process.
		_, err = e.writer.ExecContext(ctx, "PRAGMA temp_store_directory = '"+strings.ReplaceAll(filepath.Dir(e.path), "'", "''")+"'")
	}
	if err == nil {
		err = migration{
			db: e.writer, dialect: goose.DialectSQLite3, dir: "migrations/sqlite", startOver: e.startOver(),
			hasTable: "SELECT count(*) FROM sqlite_schema WHERE name = $1",
		}.run(ctx, e.recordID)
	}
	if err != nil {
		return errors.Join(e.explain(err), e.close())
	}
	return nil
}

func (e *sqliteEngine) connect(connections int, pragmas ...string) (*sql.DB, error) {
	options := url.Values{"_pragma": append(pragmas, "busy_timeout(10000)")}
	connector, err := sqlite.NewConnector((&url.URL{Scheme: "file", Path: e.path, RawQuery: options.Encode()}).String())
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	db.SetMaxOpenConns(connections)
	db.SetConnMaxIdleTime(time.Minute) // An idle server gives its page caches back.
	return db, nil
}

func (e *sqliteEngine) startOver() string {
	return fmt.Sprintf("stop Hookline, delete %s* and start it again: it rebuilds the views from the record", e.path)
}

func (e *sqliteEngine) explain(err error) error {
	if cause, ok := errors.AsType[*sqlite.Error](err); ok {
		if code := cause.Code() & 0xff; code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB {
			return fmt.Errorf("the database is corrupt (%w); nothing is lost: %s", err, e.startOver())
		}
	}
	return err
}

func (e *sqliteEngine) pool(mode access) *sql.DB {
	if mode == writing {
		return e.writer
	}
	return e.readers
}

func (*sqliteEngine) begin(mode access) string {
	if mode == writing {
		return "BEGIN IMMEDIATE"
	}
	return "BEGIN"
}

// makeRoom waits for the readers once the WAL passes maxWAL. SQLite itself
// reuses it only at a moment without any, which overlapping queries never leave.
func (e *sqliteEngine) makeRoom(ctx context.Context, urgent sync.Locker) (err error) {
	const maxWAL = 128 << 20
	if wal, missing := os.Stat(e.path + "-wal"); missing == nil && wal.Size() > maxWAL {
		urgent.Lock()
		defer urgent.Unlock()
		_, err = e.writer.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
	}
	return e.explain(err)
}

// execEach goes round database/sql, and gives the driver a context that cannot
// end: it would start a goroutine for each row to watch any other.
func (*sqliteEngine) execEach(ctx context.Context, conn *sql.Conn, query string, rows [][]any) error {
	ctx = context.WithoutCancel(ctx)
	return conn.Raw(func(raw any) error {
		statement, err := raw.(driver.Conn).Prepare(query)
		if err != nil {
			return err
		}
		defer statement.Close()
		args := make([]driver.NamedValue, len(rows[0]))
		for _, row := range rows {
			for i, value := range row {
				args[i] = driver.NamedValue{Ordinal: i + 1, Value: value}
			}
			if _, err := statement.(driver.StmtExecContext).ExecContext(ctx, args); err != nil {
				return err
			}
		}
		return nil
	})
}

func (e *sqliteEngine) close() error {
	var err error
	if e.readers != nil {
		err = e.readers.Close()
	}
	return errors.Join(err, e.writer.Close())
}

// reserve takes two locks. Only rebuilds try the first, so missing it is never
// the fault of reserved, which holds the second for an instant.
func (e *sqliteEngine) reserve(context.Context) (func(), error) {
	claim, sign := flock.New(e.path+".lock"), e.rebuildSign()
	release := func() { _, _ = sign.Close(), claim.Close() }
	claimed, err := claim.TryLock()
	if err == nil && !claimed {
		err = ErrRebuilding
	}
	if err == nil {
		err = sign.Lock()
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func (e *sqliteEngine) reserved(context.Context) (bool, error) {
	sign := e.rebuildSign()
	defer sign.Close()
	free, err := sign.TryRLock()
	return err == nil && !free, err
}

func (e *sqliteEngine) rebuildSign() *flock.Flock { return flock.New(e.path + ".busy") }

func (e *sqliteEngine) freshPath() string { return e.path + ".next" }

func (e *sqliteEngine) openFresh(ctx context.Context) (engine, error) {
	if err := e.dropFresh(ctx); err != nil {
		return nil, err
	}
	// Nobody reads these views yet and a crash discards them, so each page need be written only once.
	fresh := &sqliteEngine{path: e.freshPath(), recordID: e.recordID, journal: "MEMORY"}
	return fresh, fresh.open(ctx)
}

func (e *sqliteEngine) dropFresh(context.Context) error {
	return removeFiles(e.freshPath(), "-journal", "")
}

func (e *sqliteEngine) promote(ctx context.Context, s *Store, fresh engine, finish func() error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := finish(); err != nil {
		return err
	}
	if err := fresh.close(); err != nil {
		return err
	}
	s.urgent.Lock()
	defer s.urgent.Unlock()
	s.switching.Lock()
	defer s.switching.Unlock()
	// A WAL that another program kept open would be taken for the new file's.
	err := errors.Join(e.close(), removeFiles(e.path, "-wal", "-shm"))
	if err == nil {
		err = os.Rename(e.freshPath(), e.path)
	}
	s.memory = nil
	return errors.Join(err, e.open(context.WithoutCancel(ctx)))
}

func removeFiles(path string, suffixes ...string) error {
	for _, suffix := range suffixes {
		if err := os.Remove(path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
