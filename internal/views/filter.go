package views

import (
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/hookline/hookline/internal/sieve"
)

var orderOperators = map[sieve.Op]string{
	sieve.Equal: " = ", sieve.NotEqual: " <> ", sieve.Greater: " > ", sieve.Less: " < ", sieve.GreaterOrEqual: " >= ", sieve.LessOrEqual: " <= ",
}

// MaxFoldedLength bounds, in characters, a value that is matched in any case.
// PostgreSQL refuses the regular expression of one that is several times longer.
const MaxFoldedLength = 1000

func checkFolded(text string) error {
	if length := utf8.RuneCountInString(text); length > MaxFoldedLength {
		return &sieve.Error{Message: fmt.Sprintf("%.40q... has %d characters; the limit for a value that ignores case is %d", text, length, MaxFoldedLength)}
	}
	return nil
}

func parseFilter(text string, fields []sieve.Field) (sieve.Filter, error) {
	filter, err := sieve.ParseFilter(text, fields)
	for _, c := range slices.Concat(filter...) {
		if err == nil && c.IgnoreCase {
			err = checkFolded(c.Value.Text)
		}
	}
	return filter, err
}

// where is [sieve.Filter.Match] in SQL. expr spells each field.
func where(d dialect, filter sieve.Filter, expr func(*column) string) fragment {
	terms := make([]fragment, len(filter))
	for i, term := range filter {
		tests := make([]fragment, len(term))
		for j, c := range term {
			tests[j] = comparison(d, expr(columnOf(c.Field)), c)
		}
		terms[i] = anyOf(tests)
	}
	return allOf(terms)
}

func comparison(d dialect, expr string, c sieve.Comparison) fragment {
	operator, ordered := orderOperators[c.Op]
	switch {
	case c.Value.Null && c.Op == sieve.Equal:
		return frag(expr + " IS NULL")
	case c.Value.Null:
		return frag(expr + " IS NOT NULL")
	case c.Op == sieve.OnDay:
		if operator = " BETWEEN "; c.Negate {
			operator = " NOT BETWEEN "
		}
		return frag("("+expr+operator+"? AND ?)", c.Value.Time.UnixMicro(), sieve.EndOfDay(c.Value.Time).UnixMicro())
	case ordered && !c.IgnoreCase:
		return compose(expr+operator+"{}", parameter(d, c.Field.Kind, c.Value))
	}
	test := matchText(d, expr, c)
	if c.Negate || c.Op == sieve.NotEqual {
		test = compose("NOT ({})", test)
	}
	if c.Field.Nullable {
		test = compose("("+expr+" IS NOT NULL AND {})", test)
	}
	return test
}

// matchText leaves negation, and a null field, to its caller.
func matchText(d dialect, expr string, c sieve.Comparison) fragment {
	text := c.Value.Text
	if c.Op == sieve.Mentions {
		return d.mentions(expr, sieve.NewPhrase(text))
	}
	if c.IgnoreCase {
		return d.matchFolded(expr, text, c.Op != sieve.Contains && c.Op != sieve.EndsWith, c.Op != sieve.Contains && c.Op != sieve.StartsWith)
	}
	if text == "" {
		return frag("TRUE")
	}
	if c.Op == sieve.Contains {
		return d.contains(expr, text)
	}
	length, from := strconv.Itoa(len(text)), "1"
	if c.Op == sieve.EndsWith {
		from = "length(" + expr + ") + 1 - " + length
	}
	// The first test keeps substr from an empty blob, of which SQLite makes NULL.
	return frag("(length("+expr+") >= "+length+" AND substr("+expr+", "+from+", "+length+") = "+d.blob()+")", []byte(text))
}

func parameter(d dialect, kind sieve.Kind, v sieve.Value) fragment {
	switch kind {
	case sieve.Number:
		return frag("CAST(? AS double precision)", v.Number)
	case sieve.Bool:
		return frag("?", bit(v.Bool))
	case sieve.Time:
		return frag("?", v.Time.UnixMicro())
	case sieve.UUID:
		return frag(d.blob(), v.UUID[:])
	default:
		return frag(d.blob(), []byte(v.Text))
	}
}
