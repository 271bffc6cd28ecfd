package views

import (
	"database/sql/driver"
	"strconv"
	"strings"

	"modernc.org/sqlite"

	"github.com/hookline/hookline/internal/sieve"
)

type sqliteDialect struct{}

//nolint:gochecknoinits // The driver takes functions only before its first connection.
func init() {
	sqlite.MustRegisterDeterministicScalarFunction("match_folded", 4, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		raw, _ := args[0].([]byte)
		text, _ := args[1].(string)
		switch folded, atStart, atEnd := sieve.Fold(string(raw)), args[2] == int64(1), args[3] == int64(1); {
		case atStart && atEnd:
			return folded == text, nil
		case atStart:
			return strings.HasPrefix(folded, text), nil
		case atEnd:
			return strings.HasSuffix(folded, text), nil
		default:
			return strings.Contains(folded, text), nil
		}
	})
	sqlite.MustRegisterDeterministicScalarFunction("mentions", 2, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		raw, _ := args[0].([]byte)
		phrase, _ := args[1].([]byte)
		return sieve.Phrase(phrase).In(string(raw)), nil
	})
}

func (sqliteDialect) bind(query string) string { return query }

// insert spares SQLite a journal from which to undo half a statement.
func (sqliteDialect) insert() string { return "INSERT OR FAIL" }

func (sqliteDialect) blob() string { return "?" }

func (sqliteDialect) oneOf(values [][]byte) fragment {
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = value
	}
	return frag("IN ("+strings.TrimPrefix(strings.Repeat(",?", len(values)), ",")+")", args...)
}

func (sqliteDialect) contains(expr, text string) fragment {
	return interruptible(frag("instr("+expr+", ?) > 0", []byte(text)))
}

func (sqliteDialect) matchFolded(expr, text string, atStart, atEnd bool) fragment {
	return interruptible(frag("match_folded("+expr+", ?, ?, ?)", sieve.Fold(text), bit(atStart), bit(atEnd)))
}

func (sqliteDialect) mentions(expr string, phrase sieve.Phrase) fragment {
	return interruptible(frag("mentions("+expr+", ?)", []byte(phrase)))
}

// interruptible lets a query stop after test, and not only after all the tests of a row, which on a
// large payload take seconds. SQLite looks for an interrupt at an unconditional jump, and each WHEN ends in one.
func interruptible(test fragment) fragment {
	return compose("CASE {} WHEN 0 THEN 0 WHEN 1 THEN 1 END", test)
}

func (sqliteDialect) logsBy(index string) string { return "logs l INDEXED BY " + index }

func (sqliteDialect) indexedBy(index string) string { return " INDEXED BY " + index }

func (sqliteDialect) joinEach(keys fragment) fragment {
	return compose("CROSS JOIN logs l NOT INDEXED ON l.key IN ({})", keys)
}

type postgresDialect struct{}

func (postgresDialect) bind(query string) string {
	var numbered strings.Builder
	for i, part := range strings.Split(query, "?") {
		if i > 0 {
			numbered.WriteString("$" + strconv.Itoa(i))
		}
		numbered.WriteString(part)
	}
	return numbered.String()
}

func (postgresDialect) insert() string { return "INSERT" }

func (postgresDialect) blob() string { return "CAST(? AS bytea)" }

func (postgresDialect) oneOf(values [][]byte) fragment { return frag("= ANY(?)", values) }

func (d postgresDialect) contains(expr, text string) fragment {
	return frag("position("+d.blob()+" IN "+expr+") > 0", []byte(text))
}

func (postgresDialect) logsBy(string) string { return "logs l" }

func (postgresDialect) indexedBy(string) string { return "" }

func (postgresDialect) joinEach(keys fragment) fragment {
	return compose("JOIN logs l ON l.key = ANY(ARRAY({}))", keys)
}
