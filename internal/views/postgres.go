package views

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

// The schemas of the views, and of those that a rebuild is filling.
const (
	liveSchema  = "hookline"
	freshSchema = "hookline_next"
)

// Keys of advisory locks, which end with the session that holds them.
const (
	migrationLock int64 = 0x686f6f6b6c696e00 + iota // "hooklin", and a number.
	rebuildLock
	liveWriteLock
	freshWriteLock
)

const postgresStartOver = "stop Hookline, run DROP SCHEMA " + liveSchema + " CASCADE and start it again: it rebuilds the views from the record"

type postgresEngine struct {
	postgresDialect
	config          *pgx.ConnConfig
	recordID        string
	writeLock       int64
	readers, writer *sql.DB
}

func openPostgres(ctx context.Context, cfg Config) (engine, error) {
	config, err := pgx.ParseConfig(cfg.URL)
	if err != nil || holdsCutPassword(config) {
		// The parser's message can quote a password that it failed to recognise as one.
		return nil, errors.New("the database URL cannot be read; write it like postgres://user:password@host:5432/database?sslmode=require, " +
			"percent-encode special characters in the password, and check that the files it names exist")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = queryTimeout
	}
	return openSchema(ctx, config, liveSchema, liveWriteLock, cfg.RecordID)
}

// holdsCutPassword reports that an @ or a / in the password has put the rest of it into the host or
// the database's name, which errors quote.
func holdsCutPassword(config *pgx.ConnConfig) bool {
	name := config.Database
	return (strings.Contains(config.Host, "@") && !strings.HasPrefix(config.Host, "/")) ||
		(strings.Contains(name, "@") && strings.Contains(config.ConnString(), "/"+name) && (config.Password == "" || strings.ContainsAny(name, ":/")))
}

func openSchema(ctx context.Context, config *pgx.ConnConfig, schema string, writeLock int64, recordID string) (engine, error) {
	config = config.Copy()
	// Not as a start-up parameter, which PgBouncer refuses.
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		return conn.Exec(ctx, "SET search_path = "+schema).Close()
	}
	e := &postgresEngine{config: config, recordID: recordID, writeLock: writeLock, readers: stdlib.OpenDB(*config), writer: stdlib.OpenDB(*config)}
	e.readers.SetMaxOpenConns(queryReaders + ownReaders)
	e.readers.SetMaxIdleConns(queryReaders + ownReaders)
	e.readers.SetConnMaxIdleTime(time.Minute)
	if err := e.migrate(ctx, schema); err != nil {
		return nil, errors.Join(e.explain(err), e.close())
	}
	return e, nil
}

func (e *postgresEngine) migrate(ctx context.Context, schema string) error {
	session, err := pgx.ConnectConfig(ctx, e.config)
	if err != nil {
		return err
	}
	defer session.Close(ctx)
	if _, err := session.Exec(ctx, "SELECT pg_advisory_lock($1)", migrationLock); err != nil {
		return err
	}
	if _, err := session.Exec(ctx, "CREATE SCHEMA IF NOT EXISTS "+schema); err != nil {
		return fmt.Errorf("create the schema %s, for which the user needs CREATE on the database: %w", schema, err)
	}
	return migration{
		db: e.writer, dialect: goose.DialectPostgres, dir: "migrations/postgres", startOver: postgresStartOver,
		hasTable: "SELECT count(*) FROM pg_tables WHERE schemaname = current_schema() AND tablename = $1",
	}.run(ctx, e.recordID)
}

func (*postgresEngine) explain(err error) error {
	const dataCorrupted, indexCorrupted, undefinedTable = "XX001", "XX002", "42P01"
	if cause, ok := errors.AsType[*pgconn.PgError](err); ok && (cause.Code == dataCorrupted || cause.Code == indexCorrupted || cause.Code == undefinedTable) {
		return fmt.Errorf("the database is corrupt (%w); nothing is lost: %s", err, postgresStartOver)
	}
	return err
}

func (e *postgresEngine) pool(mode access) *sql.DB {
	if mode == writing {
		return e.writer
	}
	return e.readers
}

// begin locks the table progress before any snapshot is taken, so that a
// transaction sees the views from before a switch or after it, never both.
func (e *postgresEngine) begin(mode access) string {
	if mode == writing {
		// The advisory lock admits one writer, and a frozen one loses it after a minute.
		// Plans are cached, so one made while a table was small must not scan it.
		return `BEGIN ISOLATION LEVEL READ COMMITTED;
			SET LOCAL enable_seqscan = off; SET LOCAL jit = off; SET LOCAL idle_in_transaction_session_timeout = '1min';
			SELECT pg_advisory_xact_lock(` + strconv.FormatInt(e.writeLock, 10) + `);
			LOCK progress IN ACCESS SHARE MODE`
	}
	// Statistics lag behind a burst. The planner would then sort a whole range that it takes for a few rows.
	return `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
		SET LOCAL enable_sort = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_seqscan = off;
		SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off; SET LOCAL statement_timeout = '11s';
		LOCK progress IN ACCESS SHARE MODE`
}

func (*postgresEngine) makeRoom(context.Context, sync.Locker) error { return nil }

func (*postgresEngine) execEach(ctx context.Context, conn *sql.Conn, query string, rows [][]any) error {
	var batch pgx.Batch
	for _, row := range rows {
		batch.Queue(query, row...)
	}
	return conn.Raw(func(raw any) error { return raw.(*stdlib.Conn).Conn().SendBatch(ctx, &batch).Close() })
}

func (e *postgresEngine) close() error { return errors.Join(e.readers.Close(), e.writer.Close()) }

func (e *postgresEngine) reserve(ctx context.Context) (func(), error) {
	session, err := pgx.ConnectConfig(ctx, e.config)
	if err != nil {
		return nil, err
	}
	release := func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		// Closing frees the lock too, but only a moment after it returns.
		_, _ = session.Exec(ctx, "SELECT pg_advisory_unlock_all()")
		_ = session.Close(ctx)
	}
	var locked bool
	if err = session.QueryRow(ctx, "SELECT pg_try_advisory_lock($1)", rebuildLock).Scan(&locked); err == nil && !locked {
		err = ErrRebuilding
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func (e *postgresEngine) reserved(ctx context.Context) (held bool, err error) {
	// pg_locks shows a key's halves in classid and objid.
	err = e.writer.QueryRowContext(ctx, `SELECT EXISTS (SELECT FROM pg_locks l JOIN pg_database d ON d.oid = l.database
		WHERE d.datname = current_database() AND locktype = 'advisory' AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = $1)`,
		rebuildLock).Scan(&held)
	return held, err
}

func (e *postgresEngine) openFresh(ctx context.Context) (engine, error) {
	if err := e.dropFresh(ctx); err != nil {
		return nil, err
	}
	return openSchema(ctx, e.config, freshSchema, freshWriteLock, e.recordID)
}

func (e *postgresEngine) dropFresh(ctx context.Context) error {
	_, err := e.writer.ExecContext(ctx, "DROP SCHEMA IF EXISTS "+freshSchema+" CASCADE")
	return err
}

func (e *postgresEngine) promote(ctx context.Context, s *Store, fresh engine, finish func() error) error {
	defer fresh.close()
	if _, err := fresh.pool(writing).ExecContext(ctx, "ANALYZE schemes, targets, states, logs, events"); err != nil {
		return err
	}
	return s.write(ctx, func(tx *transaction) error {
		if err := finish(); err != nil {
			return err
		}
		s.memory = nil
		s.urgent.Lock()
		defer s.urgent.Unlock()
		return tx.exec("LOCK progress IN ACCESS EXCLUSIVE MODE; DROP SCHEMA " + liveSchema + " CASCADE; ALTER SCHEMA " + freshSchema + " RENAME TO " + liveSchema)
	})
}
