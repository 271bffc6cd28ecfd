package views

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/hookline/hookline/internal/payload"
)

// transaction is begun and ended by hand. database/sql rolls its own back as
// soon as their context ends, after which execEach would commit row by row.
type transaction struct {
	engine
	ctx  context.Context //nolint:containedctx // A transaction lives within one call.
	conn *sql.Conn
	// payloads is set for a read.
	payloads *payload.Store
}

func transact(ctx context.Context, e engine, mode access, do func(*transaction) error) error {
	conn, err := e.pool(mode).Conn(ctx)
	if err != nil {
		return e.explain(err)
	}
	tx := &transaction{engine: e, ctx: ctx, conn: conn}
	committed := false
	defer func() {
		if !committed {
			tx.rollBack()
		}
		_ = conn.Close() // It only returns to the pool.
	}()
	if err = tx.exec(e.begin(mode)); err == nil {
		err = do(tx)
	}
	if err == nil {
		err = tx.exec("COMMIT")
	}
	committed = err == nil
	return e.explain(err)
}

// rollBack closes the connection if it cannot be sure of its state.
func (tx *transaction) rollBack() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(tx.ctx), time.Second)
	defer cancel()
	if _, err := tx.conn.ExecContext(ctx, "ROLLBACK"); err != nil {
		_ = tx.conn.Raw(func(any) error { return driver.ErrBadConn })
	}
}

func (tx *transaction) exec(query string, args ...any) error {
	_, err := tx.conn.ExecContext(tx.ctx, tx.bind(query), args...)
	return err
}

func (tx *transaction) execRows(query string, rows [][]any) error {
	if len(rows) == 0 {
		return nil
	}
	return tx.execEach(tx.ctx, tx.conn, tx.bind(query), rows)
}

// insertRows adds many rows a statement, which keeps each index's place from one row to the next.
// values holds the rows one after another, each of width columns.
func (tx *transaction) insertRows(table string, width int, values []any) error {
	row := ",(?" + strings.Repeat(",?", width-1) + ")"
	for _, step := range [...]int{32, 1} {
		whole := len(values) - len(values)%(step*width)
		groups := slices.Collect(slices.Chunk(values[:whole], step*width))
		if err := tx.execRows(tx.insert()+" INTO "+table+" VALUES "+strings.Repeat(row, step)[1:], groups); err != nil {
			return err
		}
		values = values[whole:]
	}
	return nil
}

// row returns sql.ErrNoRows if there is none.
func (tx *transaction) row(query string, args []any, into ...any) error {
	return tx.conn.QueryRowContext(tx.ctx, tx.bind(query), args...).Scan(into...)
}

func (tx *transaction) each(query fragment, scan func(*sql.Rows) error) error {
	rows, err := tx.conn.QueryContext(tx.ctx, tx.bind(query.sql), query.args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// selectKeys runs a query that selects one number.
func (tx *transaction) selectKeys(query fragment) (keys []int64, err error) {
	err = tx.each(query, func(rows *sql.Rows) error {
		keys = append(keys, 0)
		return rows.Scan(&keys[len(keys)-1])
	})
	return keys, err
}

// keyList can follow IN.
func keyList[Key int64 | uint64](keys []Key) fragment {
	args := make([]any, len(keys))
	for i, key := range keys {
		args[i] = key
	}
	return frag("("+strings.Repeat(",?", len(keys))[1:]+")", args...)
}

func fromMicros(micros int64) time.Time { return time.UnixMicro(micros).UTC() }

func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// blobOf returns text as a parameter, without a copy. The drivers only read it.
func blobOf(text string) []byte {
	if text == "" {
		return []byte{} // nil would be NULL.
	}
	return unsafe.Slice(unsafe.StringData(text), len(text)) //nolint:gosec // See above.
}

func nullableText(text *string) any {
	if text == nil {
		return nil
	}
	return []byte(*text)
}
