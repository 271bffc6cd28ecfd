package views

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/sieve"
)

// A cursor holds the sort values of a page's last log, and a digest of those
// and the query. It is no secret: a forged one shows only what the query may.
// Text over maxCursorText bytes is left out, and read from that log again.
const (
	maxCursorText = 128
	digestLength  = 8
)

// What follows in a cursor, for each sort.
const (
	cursorNull = iota
	cursorValue
	cursorLongText
)

func digest(parts ...[]byte) []byte {
	sum := sha256.Sum256(slices.Concat(parts...))
	return sum[:digestLength]
}

// identity is alike for two spellings of one query.
func (s search) identity() []byte { return fmt.Appendf(nil, "%v %v", s.filter, s.sorts) }

func (s search) cursorAfter(log *events.Log) string {
	var b []byte
	for i, value := range s.placeOf(log) {
		switch kind := s.sorts[i].Field.Kind; {
		case value.Null:
			b = append(b, cursorNull)
		case len(value.Text) > maxCursorText:
			b = append(append(b, cursorLongText), digest([]byte(value.Text))...)
		default:
			b = appendValue(append(b, cursorValue), kind, value)
		}
	}
	return sealCursor(s.identity(), b)
}

func sealCursor(identity, content []byte) string {
	return base64.RawURLEncoding.EncodeToString(append(digest(identity, content), content...))
}

// openCursor returns what [sealCursor] was given for the same identity.
func openCursor(identity []byte, cursor string) (decoder, error) {
	raw, err := base64.RawURLEncoding.Strict().DecodeString(cursor)
	if err != nil || len(raw) < digestLength || !bytes.Equal(raw[:digestLength], digest(identity, raw[digestLength:])) {
		return decoder{}, errForeignCursor
	}
	return decoder{rest: raw[digestLength:]}, nil
}

func appendValue(b []byte, kind sieve.Kind, v sieve.Value) []byte {
	switch kind {
	case sieve.Number:
		return binary.AppendVarint(b, int64(v.Number))
	case sieve.Bool:
		return binary.AppendVarint(b, bit(v.Bool))
	case sieve.Time:
		return binary.AppendVarint(b, v.Time.UnixMicro())
	case sieve.UUID:
		return append(b, v.UUID[:]...)
	default:
		return appendText(b, v.Text)
	}
}

func (d *decoder) value(kind sieve.Kind) (v sieve.Value) {
	switch kind {
	case sieve.Number:
		v.Number = float64(d.int())
	case sieve.Bool:
		v.Bool = d.int() != 0
	case sieve.Time:
		v.Time = fromMicros(d.int())
	case sieve.UUID:
		copy(v.UUID[:], d.bytes(uint64(len(v.UUID))))
	default:
		v.Text = d.text()
	}
	return v
}

var errForeignCursor = fmt.Errorf("%w: it is damaged, or belongs to another scheme, other filters or other sorts; start again without it", ErrCursor)

// placeAt returns the after that a cursor of s stands for.
func (tx *transaction) placeAt(s search, scheme, cursor string) ([]sieve.Value, error) {
	d, err := openCursor(s.identity(), cursor)
	if err != nil {
		return nil, err
	}
	place, leftOut := make([]sieve.Value, len(s.sorts)), map[int][]byte{}
	for i, sort := range s.sorts {
		switch d.uint() {
		case cursorNull:
			place[i].Null = true
		case cursorLongText:
			leftOut[i] = d.bytes(digestLength)
		default:
			place[i] = d.value(sort.Field.Kind)
		}
	}
	if d.short {
		return nil, errForeignCursor
	}
	if len(leftOut) == 0 {
		return place, nil
	}
	logs, err := tx.logsByID(scheme, []uuid.UUID{place[len(place)-1].UUID})
	if err != nil {
		return nil, err
	}
	for i, sum := range leftOut {
		if len(logs) > 0 {
			place[i] = columnOf(s.sorts[i].Field).get(&logs[0])
		}
		if !bytes.Equal(sum, digest([]byte(place[i].Text))) {
			return nil, fmt.Errorf("%w: the log that it follows is gone, or its %s has changed; start again without it", ErrCursor, s.sorts[i].Field.Name)
		}
	}
	return place, nil
}
