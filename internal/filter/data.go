package filter

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"cel.dev/cel-go/common/types"
	"github.com/go-json-experiment/json/jsontext"
)

// maxExact is the largest whole number up to which a double holds every one.
const maxExact = 1 << 53

// decode returns JSON as CEL sees it.
func decode(payload []byte, number func(json.Number) any) (any, error) {
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	var data any
	err := decoder.Decode(&data)
	return withNumbers(data, number), err
}

func withNumbers(value any, number func(json.Number) any) any {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			value[name] = withNumbers(member, number)
		}
	case []any:
		for i, item := range value {
			value[i] = withNumbers(item, number)
		}
	case json.Number:
		return number(value)
	}
	return value
}

// comparableNumber is a double, as CEL defines for JSON, unless it is whole and
// too large for that: neighbouring 64-bit ids would be equal.
func comparableNumber(n json.Number) any {
	if whole, err := n.Int64(); err == nil && (whole >= maxExact || whole <= -maxExact) {
		return whole
	}
	double, _ := n.Float64() // Out of range it is infinite, and the other fields stay readable.
	return double
}

// longWhole is a whole number of more than 64 bits. It can be passed on and turned into text, but not computed with.
type longWhole struct {
	types.Double
	digits string
}

// exactNumber is [comparableNumber], but keeps every digit of every whole number.
func exactNumber(n json.Number) any {
	digits, fraction, _ := strings.Cut(string(n), ".")
	if strings.Trim(fraction, "0") != "" || strings.ContainsAny(digits, "eE") {
		return comparableNumber(n)
	}
	value := comparableNumber(json.Number(digits))
	if double, ok := value.(float64); ok && (double >= maxExact || double <= -maxExact) {
		return longWhole{types.Double(double), digits}
	}
	return value
}

// exactData is as much of a payload as transformations have asked for. Most name
// a few members, and to pass over the others costs a fraction of decoding them.
type exactData struct {
	// value is all of it if whole is set. Otherwise it is a map that has, of the members that the payload has, those in sought.
	value  any
	whole  bool
	sought map[string]bool
}

// read returns the payload with at least the members named, or all of it if names is nil.
func (d *exactData) read(payload []byte, names []string) (_ any, err error) {
	if d.whole || (names != nil && d.sought != nil && !slices.ContainsFunc(names, func(name string) bool { return !d.sought[name] })) {
		return d.value, nil
	}
	if names == nil || jsontext.Value(payload).Kind() != '{' {
		d.value, err = decode(payload, exactNumber)
		d.whole = err == nil
		return d.value, err
	}
	if d.sought == nil {
		d.sought = make(map[string]bool, len(names))
	}
	for _, name := range names {
		d.sought[name] = true
	}
	if d.value, err = d.readMembers(payload); err != nil {
		d.sought = nil
	}
	return d.value, err
}

func (d *exactData) readMembers(payload []byte) (map[string]any, error) {
	members := make(map[string]any, len(d.sought))
	decoder := jsontext.NewDecoder(bytes.NewBuffer(payload), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	_, err := decoder.ReadToken()
	for name := []byte(nil); err == nil && decoder.PeekKind() != '}'; {
		var text jsontext.Value
		if text, err = decoder.ReadValue(); err != nil {
			break
		}
		name, _ = jsontext.AppendUnquote(name[:0], text) // It replaces a lone surrogate, as encoding/json does.
		if text, err = decoder.ReadValue(); err == nil && d.sought[string(name)] {
			members[string(name)], err = decodeMember(text)
		}
	}
	return members, err
}

// decodeMember spares a text or a number, which most members are, the cost of a decoder.
func decodeMember(valid jsontext.Value) (any, error) {
	switch valid.Kind() {
	case '"':
		text, _ := jsontext.AppendUnquote(nil, valid) // It replaces what is not UTF-8, as decode does.
		return string(text), nil
	case '0':
		return exactNumber(json.Number(valid)), nil
	}
	return decode(valid, exactNumber)
}
