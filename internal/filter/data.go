package filter

import (
	"bytes"
	"encoding/json"
)

// maxExact is the largest whole number up to which a double holds every one.
const maxExact = 1 << 53

// decode returns a payload as CEL sees it. Numbers are doubles, as CEL defines
// for JSON, except whole ones too large for that: neighbouring 64-bit ids would be equal.
func decode(payload []byte) (any, error) {
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	var data any
	err := decoder.Decode(&data)
	return withNumbers(data), err
}

func withNumbers(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			value[name] = withNumbers(member)
		}
	case []any:
		for i, item := range value {
			value[i] = withNumbers(item)
		}
	case json.Number:
		if whole, err := value.Int64(); err == nil && (whole >= maxExact || whole <= -maxExact) {
			return whole
		}
		double, _ := value.Float64() // Out of range it is infinite, and the other fields stay readable.
		return double
	}
	return value
}
