package policy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// object keeps values raw, so that an error can name the exact field and a
// null can be told from a field that was left out.
type object map[string]json.RawMessage

func isNull(raw []byte) bool { return string(bytes.TrimSpace(raw)) == "null" }

func given(raw []byte) bool { return raw != nil && !isNull(raw) }

func excerpt(raw []byte) string {
	return fmt.Sprintf("%.40s", bytes.Join(bytes.Fields(raw), []byte(" ")))
}

// readObject matches keys to known in any letter case, and refuses others.
// Without known it takes every key, in lower case.
func readObject(field string, raw []byte, known ...string) (object, error) {
	var written object
	if given(raw) && json.Unmarshal(raw, &written) != nil {
		return nil, invalid(field, "%s is not an object", excerpt(raw))
	}
	fields := make(object, len(written))
	for _, key := range slices.Sorted(maps.Keys(written)) {
		name := spell(key, known)
		if len(known) > 0 && !slices.Contains(known, name) {
			return nil, invalid(field, "unknown field %.40q; the fields are %s", key, strings.Join(known, ", "))
		}
		if fields[name] != nil {
			return nil, invalid(field, "%.40q is given twice", name)
		}
		fields[name] = written[key]
	}
	return fields, nil
}

// spell returns the known word that text stands for, else text in lower case.
func spell[T ~string](text string, known []T) T {
	text = strings.TrimSpace(text)
	for _, word := range known {
		if strings.EqualFold(text, string(word)) {
			return word
		}
	}
	return T(strings.ToLower(text))
}

func readWord[T ~string](field string, raw []byte, into *T, allowed ...T) error {
	if !given(raw) {
		return nil
	}
	var text string
	if json.Unmarshal(raw, &text) != nil {
		return invalid(field, "%s is not a string", excerpt(raw))
	}
	*into = spell(text, allowed)
	if len(allowed) == 0 {
		return nil
	}
	return oneOf(field, *into, allowed...)
}

// scalar gives a string's content, or any other value as it was written.
func scalar(raw []byte) string {
	var text string
	if isNull(raw) || json.Unmarshal(raw, &text) != nil {
		return excerpt(raw)
	}
	return text
}

func readDuration(field string, raw []byte, into *Duration) error {
	if !given(raw) {
		return nil
	}
	if err := into.UnmarshalText([]byte(scalar(raw))); err != nil {
		return invalid(field, "%v", err)
	}
	return nil
}

// readCount takes 3.0 too, which is how some languages write every number.
func readCount(field string, raw []byte, into *int) error {
	if !given(raw) {
		return nil
	}
	var count float64
	if json.Unmarshal([]byte(scalar(raw)), &count) != nil || count != math.Trunc(count) || math.Abs(count) > math.MaxInt32 {
		return invalid(field, "%s is not a whole number of at most %d", excerpt(raw), math.MaxInt32)
	}
	*into = int(count)
	return nil
}

func readList(field string, raw []byte, example string) ([]json.RawMessage, error) {
	var items []json.RawMessage
	if given(raw) && json.Unmarshal(raw, &items) != nil {
		return nil, invalid(field, "%s is not a list; write it like %s", excerpt(raw), example)
	}
	return items, nil
}

func readDurations(field string, raw []byte) ([]Duration, error) {
	items, err := readList(field, raw, `["5s", "5m"]`)
	if err != nil {
		return nil, err
	}
	if len(items) > MaxWaits {
		return nil, invalid(field, "%d waits are too many; the most is %d", len(items), MaxWaits)
	}
	list := make([]Duration, len(items))
	for i, item := range items {
		if err := list[i].UnmarshalText([]byte(scalar(item))); err != nil {
			return nil, invalid(indexed(field, i), "%v", err)
		}
	}
	return list, nil
}

// readCodes takes codes as strings or numbers, and returns them sorted.
func readCodes(field string, raw []byte) ([]string, error) {
	items, err := readList(field, raw, `["429", "503"]`)
	codes := make([]string, len(items))
	for i, item := range items {
		codes[i] = spell[string](scalar(item), nil)
	}
	slices.Sort(codes)
	return slices.Compact(codes), err
}
