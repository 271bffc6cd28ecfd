package views

import (
	"context"
	"database/sql"
	"strings"
	"sync"

	"github.com/hookline/hookline/internal/sieve"
)

type access int

const (
	reading access = iota
	writing
)

// engine is what differs between SQLite and PostgreSQL.
type engine interface {
	dialect
	pool(access) *sql.DB
	// begin returns the statements that start a transaction.
	begin(access) string
	// makeRoom precedes each write. It holds urgent while it waits for readers.
	makeRoom(ctx context.Context, urgent sync.Locker) error
	// execEach runs one statement for each row of arguments, at the least cost a row.
	execEach(ctx context.Context, conn *sql.Conn, query string, rows [][]any) error
	// explain adds advice to an error that an operator must act on.
	explain(error) error
	close() error

	// reserve returns ErrRebuilding while any process holds a reservation.
	reserve(context.Context) (release func(), err error)
	// reserved reports whether any process holds a reservation, and takes none.
	reserved(context.Context) (bool, error)
	// openFresh returns empty views beside these, in place of any that a crash left.
	openFresh(context.Context) (engine, error)
	dropFresh(context.Context) error
	// promote holds back the writers of s, calls finish, and makes fresh the views of s. It closes fresh.
	promote(ctx context.Context, s *Store, fresh engine, finish func() error) error
}

// dialect spells what standard SQL leaves open. Statements use ? for parameters.
type dialect interface {
	bind(query string) string
	// insert is the verb that adds rows at the least cost, where any error ends the transaction.
	insert() string
	// blob is a parameter that holds bytes.
	blob() string
	// oneOf returns the test, to follow a column, for being among values.
	oneOf(values [][]byte) fragment
	// contains tests the bytes of an expression for text.
	contains(expr, text string) fragment
	// matchFolded tests an expression for text in any case, tied to its start, its end, both or neither.
	matchFolded(expr, text string, atStart, atEnd bool) fragment
	// mentions is [sieve.Phrase.In].
	mentions(expr string, phrase sieve.Phrase) fragment
	// logsBy names the table logs as l, to be read through index.
	logsBy(index string) string
	// indexedBy follows the name of a table that is to be read through index.
	indexedBy(index string) string
	// joinEach joins as l the logs whose keys a subquery on the rows to its left selects.
	joinEach(keys fragment) fragment
}

// fragment is SQL with its parameters. Users' values are only ever in args.
type fragment struct {
	sql  string
	args []any
}

func frag(text string, args ...any) fragment { return fragment{text, args} }

// compose puts parts in place of each {} in template.
func compose(template string, parts ...fragment) fragment {
	var all fragment
	for _, part := range parts {
		before, after, _ := strings.Cut(template, "{}")
		all.sql, all.args, template = all.sql+before+part.sql, append(all.args, part.args...), after
	}
	all.sql += template
	return all
}

func join(separator string, parts []fragment) fragment {
	return compose("("+strings.Repeat("{}"+separator, len(parts)-1)+"{})", parts...)
}

func allOf(parts []fragment) fragment {
	if len(parts) == 0 {
		return frag("TRUE")
	}
	return join(" AND ", parts)
}

func anyOf(parts []fragment) fragment {
	if len(parts) == 0 {
		return frag("FALSE")
	}
	return join(" OR ", parts)
}
