package sieve

import (
	"bytes"
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Value is null, or else the member that its field's [Kind] names.
type Value struct {
	Null   bool
	Text   string
	Number float64
	Bool   bool
	Time   time.Time
	UUID   uuid.UUID
}

// Compare returns -1, 0 or 1 in ascending order: null first, false before
// true, and text and UUIDs by their bytes.
func Compare(kind Kind, a, b Value) int {
	if a.Null || b.Null {
		return compareBools(!a.Null, !b.Null)
	}
	switch kind {
	case Text:
		return strings.Compare(a.Text, b.Text)
	case Number:
		return cmp.Compare(a.Number, b.Number)
	case Bool:
		return compareBools(a.Bool, b.Bool)
	case Time:
		return a.Time.Compare(b.Time)
	case UUID:
		return bytes.Compare(a.UUID[:], b.UUID[:])
	}
	return 0
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// parseValue reads a value that still has its escapes.
func parseValue(written string, field Field, op Op) (Value, error) {
	// Any text may be null in .NET, so Sieve's clients ask that of every text field.
	if strings.EqualFold(written, "null") && op.isEquality() && (field.Nullable || field.Kind == Text) {
		return Value{Null: true}, nil
	}
	text := unescape(written)
	switch field.Kind {
	case Text:
		if strings.EqualFold(written, `\null`) {
			text = written[1:]
		}
	case Number:
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return Value{}, errorf("%.80q is not a finite number", text)
		}
		return Value{Number: number}, nil
	case Bool:
		truth, err := strconv.ParseBool(strings.ToLower(text))
		if err != nil {
			return Value{}, errorf("%.80q is neither true nor false", text)
		}
		return Value{Bool: truth}, nil
	case Time:
		t, err := ParseTime(text)
		return Value{Time: t}, err
	case UUID:
		id, err := uuid.Parse(text)
		if err != nil {
			return Value{}, errorf("%.80q is not a UUID", text)
		}
		return Value{UUID: id}, nil
	}
	return Value{Text: text}, nil
}
