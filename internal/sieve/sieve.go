// Package sieve reads filters and sorts in the syntax of the .NET library
// Sieve, and evaluates them. docs/queries.md describes the syntax.
package sieve

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Limits on a query. MaxLength holds for a filter and for a list of sorts.
const (
	// MaxLength is in bytes, and has room for 200 UUIDs.
	MaxLength = 8192
	MaxTerms  = 64
	// MaxComparisons bounds the sum, over all terms, of names times values.
	MaxComparisons = 256
)

// Kind is the type of a field.
type Kind int

// The kinds.
const (
	Text Kind = iota
	Number
	Bool
	Time
	UUID
)

// Field is something that a query may name, in any letter case.
type Field struct {
	Name     string
	Kind     Kind
	Nullable bool
}

// Error is every error of this package. Its message is meant for the author of the query.
type Error struct {
	Message string
}

func (e *Error) Error() string { return e.Message }

func errorf(format string, args ...any) error {
	return &Error{Message: fmt.Sprintf(format, args...)}
}

// checkText refuses what is too long, and what PostgreSQL cannot take as text.
func checkText(text string) error {
	switch {
	case len(text) > MaxLength:
		return errorf("%.40q... has %d bytes; the limit is %d", text, len(text), MaxLength)
	case !utf8.ValidString(text):
		return errorf("%.80q is not UTF-8", text)
	case strings.ContainsRune(text, 0):
		return errorf("%.80q holds a NUL character", text)
	}
	return nil
}

func findField(name string, fields []Field) (Field, error) {
	name = strings.TrimSpace(name)
	for _, field := range fields {
		if strings.EqualFold(field.Name, name) {
			return field, nil
		}
	}
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return Field{}, errorf("%.80q is not a field; the fields are %s", name, strings.Join(names, ", "))
}
