package sieve

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Match reports whether the row whose fields get returns passes f.
func (f Filter) Match(get func(Field) Value) bool {
	for _, term := range f {
		if !slices.ContainsFunc(term, func(c Comparison) bool { return c.holds(get(c.Field)) }) {
			return false
		}
	}
	return true
}

func (c Comparison) holds(got Value) bool {
	want := c.Value
	switch {
	case want.Null:
		return got.Null == (c.Op == Equal)
	case got.Null:
		return false
	case c.Op == Mentions:
		return NewPhrase(want.Text).In(got.Text)
	case c.IgnoreCase:
		got.Text, want.Text = Fold(got.Text), Fold(want.Text)
	}
	switch order := Compare(c.Field.Kind, got, want); c.Op {
	case Equal:
		return order == 0
	case NotEqual:
		return order != 0
	case Greater:
		return order > 0
	case Less:
		return order < 0
	case GreaterOrEqual:
		return order >= 0
	case LessOrEqual:
		return order <= 0
	case Contains:
		return strings.Contains(got.Text, want.Text) != c.Negate
	case StartsWith:
		return strings.HasPrefix(got.Text, want.Text) != c.Negate
	case EndsWith:
		return strings.HasSuffix(got.Text, want.Text) != c.Negate
	case OnDay:
		return (order >= 0 && !got.Time.After(EndOfDay(want.Time))) != c.Negate
	}
	return false
}

// Fold removes letter case, a character at a time, in every script. Going
// through upper case joins letters with two small forms, such as σ and ς.
func Fold(s string) string {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return strings.ToLower(strings.ToUpper(s))
		}
	}
	return strings.ToLower(s) // The same, and for most text without a copy.
}
