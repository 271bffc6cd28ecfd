package catalog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	maxDepth = 128
	// maxNumber bounds a number's characters and its exponent, and so allows any float64.
	// The library computes exactly, and would write 1e999999 out in full.
	maxNumber = 400
)

// shape is what the limits need to know of a JSON value.
type shape struct {
	depth int
	// schemas counts its objects and booleans, since any of them may be one.
	schemas int
}

// decode reads JSON into the library's own form.
func decode(text []byte) (value any, s shape, err error) {
	if value, err = jsonschema.UnmarshalJSON(bytes.NewReader(text)); err != nil {
		return nil, s, fmt.Errorf("is not JSON: %w", err)
	}
	err = s.measure(value, 0)
	return value, s, err
}

// measure takes a value that lies inside depth arrays and objects.
func (s *shape) measure(value any, depth int) error {
	if s.depth = max(s.depth, depth); depth > maxDepth {
		return fmt.Errorf("nests arrays and objects more than %d deep, which is the limit", maxDepth)
	}
	switch value := value.(type) {
	case bool:
		s.schemas++
	case json.Number:
		return checkNumber(string(value))
	case []any:
		for _, item := range value {
			if err := s.measure(item, depth+1); err != nil {
				return err
			}
		}
	case map[string]any:
		s.schemas++
		for _, member := range value {
			if err := s.measure(member, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkNumber(number string) error {
	exponent := 0
	if at := strings.IndexAny(number, "eE"); at >= 0 {
		exponent, _ = strconv.Atoi(number[at+1:]) // One that is out of range comes back as the nearest int.
	}
	if len(number) > maxNumber || exponent > maxNumber || exponent < -maxNumber {
		return fmt.Errorf("has a number with over %d characters or an exponent beyond ±%[1]d, which is the limit", maxNumber)
	}
	return nil
}
