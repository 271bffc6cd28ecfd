package filter

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/go-json-experiment/json/jsontext"
)

var (
	errTooLarge = errors.New("the result is too large")
	errNotJSON  = errors.New("JSON cannot hold")
)

// appendJSON writes no spaces, and an object's members in the order of their
// names, so that one value always has the same bytes. It stops once it is past limit.
func appendJSON(b []byte, value ref.Val, limit int) (_ []byte, err error) {
	switch value := value.(type) {
	case types.Null:
		b = append(b, "null"...)
	case types.Bool:
		b = strconv.AppendBool(b, bool(value))
	case types.Int:
		b = strconv.AppendInt(b, int64(value), 10)
	case types.Uint:
		b = strconv.AppendUint(b, uint64(value), 10)
	case longWhole:
		b = append(b, value.digits...)
	case types.Double:
		if math.IsInf(float64(value), 0) || math.IsNaN(float64(value)) {
			return nil, fmt.Errorf("%w a number that is infinite or undefined", errNotJSON)
		}
		b = jsontext.AppendFloat(b, float64(value), 64)
	case types.String:
		b, _ = jsontext.AppendQuote(b, string(value)) // It replaces what is not UTF-8.
	case types.Bytes:
		b = append(base64.StdEncoding.AppendEncode(append(b, '"'), value), '"')
	case types.Timestamp, types.Duration:
		return appendJSON(b, value.ConvertToType(types.StringType), limit)
	case *types.Optional:
		if !value.HasValue() {
			return appendJSON(b, types.NullValue, limit)
		}
		return appendJSON(b, value.GetValue(), limit)
	case traits.Mapper:
		b, err = appendObject(b, value, limit)
	case traits.Lister:
		b, err = appendArray(b, value, limit)
	default:
		return nil, fmt.Errorf("%w a %s", errNotJSON, value.Type().TypeName())
	}
	if err == nil && len(b) > limit {
		err = errTooLarge
	}
	return b, err
}

func appendArray(b []byte, list traits.Lister, limit int) (_ []byte, err error) {
	b = append(b, '[')
	for first, items := true, list.Iterator(); items.HasNext() == types.True; first = false {
		if !first {
			b = append(b, ',')
		}
		if b, err = appendJSON(b, items.Next(), limit); err != nil {
			return nil, err
		}
	}
	return append(b, ']'), nil
}

func appendObject(b []byte, object traits.Mapper, limit int) (_ []byte, err error) {
	var names []types.String
	for keys := object.Iterator(); keys.HasNext() == types.True; {
		name, ok := keys.Next().(types.String)
		if !ok {
			return nil, fmt.Errorf("%w a map with a key that is no string", errNotJSON)
		}
		names = append(names, name)
	}
	slices.SortFunc(names, cmp.Compare)
	b = append(b, '{')
	for i, name := range names {
		if i > 0 {
			b = append(b, ',')
		}
		b, _ = jsontext.AppendQuote(b, string(name))
		if b, err = appendJSON(append(b, ':'), object.Get(name), limit); err != nil {
			return nil, err
		}
	}
	return append(b, '}'), nil
}
