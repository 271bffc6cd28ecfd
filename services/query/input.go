package query

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/hookline/hookline/internal/sieve"
)

// maxBatch bounds the events of a batch and the logs of a manual retry.
const maxBatch = 1000

var errGivenTwice = errors.New("is given twice")

// field tells a member that was left out from one that is null, which gives T's zero value.
type field[T any] struct {
	given bool
	value T
}

func (f *field[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if f.given { // The decoder does not check this in a body that holds a payload.
		if err := dec.SkipValue(); err != nil {
			return err
		}
		return errGivenTwice
	}
	f.given = true
	return json.UnmarshalDecode(dec, &f.value)
}

func (field[T]) Schema(r huma.Registry) *huma.Schema {
	return r.Schema(reflect.TypeFor[T](), true, "")
}

// ifGiven returns nil for a member that was left out.
func (f field[T]) ifGiven() *T {
	if !f.given {
		return nil
	}
	return &f.value
}

// ignored is a read-only member, accepted so that an answer can be sent back whole.
type ignored struct{}

func (*ignored) UnmarshalJSONFrom(dec *jsontext.Decoder) error { return dec.SkipValue() }

func (ignored) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Description: "Ignored, so that an answer can be sent back whole."}
}

// batch is an array that stops at maxBatch entries: 16 MiB of {} would otherwise become 400 MB of structs.
type batch[T any] []T

func (b *batch[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	start, err := dec.ReadToken()
	if err != nil {
		return err
	}
	if start.Kind() != '[' {
		return fmt.Errorf("must be an array, not %s", found(start.Kind()))
	}
	for dec.PeekKind() != ']' {
		var entry T
		if err := json.UnmarshalDecode(dec, &entry); err != nil {
			return err
		}
		if *b = append(*b, entry); len(*b) > maxBatch {
			return fmt.Errorf("the array has more than %d entries, which is the limit", maxBatch)
		}
	}
	_, err = dec.ReadToken()
	return err
}

func (batch[T]) Schema(r huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeArray, Items: r.Schema(reflect.TypeFor[T](), true, ""), MinItems: new(1), MaxItems: new(maxBatch)}
}

// label is text that may be written as a number, as ids and Loyale's topics are.
type label string

func (l *label) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	value, err := dec.ReadValue()
	if err != nil {
		return err
	}
	switch value.Kind() {
	case 'n':
	case '0':
		*l = label(value)
	case '"':
		text, err := jsontext.AppendUnquote(nil, value)
		if err != nil {
			return errors.New("is not UTF-8")
		}
		*l = label(text)
	default:
		return fmt.Errorf("must be a string, not %s", found(value.Kind()))
	}
	return nil
}

func (label) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{AnyOf: []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeNumber}}}
}

// count is a whole number. It may be written as 8.0, as some languages write every number.
type count int

func (n *count) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	value, err := dec.ReadValue()
	if err != nil || value.Kind() == 'n' {
		return err
	}
	if value.Kind() != '0' {
		return fmt.Errorf("must be a whole number, not %s", found(value.Kind()))
	}
	number, err := strconv.ParseFloat(string(value), 64)
	if err != nil || number != math.Trunc(number) || math.Abs(number) > math.MaxInt32 {
		return fmt.Errorf("%.40s is not a whole number in the allowed range", value)
	}
	*n = count(number)
	return nil
}

// instant is a time in any spelling that a filter takes.
type instant struct{ sieve.Moment }

func (i *instant) UnmarshalText(text []byte) (err error) {
	i.Moment, err = sieve.ParseMoment(string(text))
	return err
}

// moment returns nil for a time that was left out.
func (i *instant) moment() *sieve.Moment {
	if i == nil {
		return nil
	}
	return &i.Moment
}

// identifier is a UUID whose error quotes what was written.
type identifier uuid.UUID

func (i *identifier) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	var text label
	if err := text.UnmarshalJSONFrom(dec); err != nil {
		return err
	}
	id, err := parseUUID(string(text))
	*i = identifier(id)
	return err
}

func (identifier) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeString, Format: "uuid"}
}
