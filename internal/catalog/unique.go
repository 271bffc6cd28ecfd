package catalog

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// uniqueItems stands in for the library's own, whose hash ignores signs and nesting. Thousands
// of items such as [1,-1,1] collide there, and are then compared in pairs, out of the meter's reach.
type uniqueItems struct{ meter *meter }

func (u uniqueItems) Validate(ctx *jsonschema.ValidatorContext, value any) {
	items, _ := value.([]any)
	seen := make(map[string]int, len(items))
	for i, item := range items {
		key := string(u.appendKey(nil, item))
		if earlier, ok := seen[key]; ok {
			ctx.AddError(&kind.UniqueItems{Duplicates: [2]int{earlier, i}})
			return
		}
		seen[key] = i
	}
}

// appendKey writes the same text for two values just if JSON Schema calls them equal.
func (u uniqueItems) appendKey(key []byte, value any) []byte {
	u.meter.charge(1)
	switch value := value.(type) {
	case string:
		key = strconv.AppendQuote(key, value)
	case json.Number:
		exact, _ := new(big.Rat).SetString(string(value)) // decode has bounded it.
		key = append(key, exact.RatString()...)
	case []any:
		key = append(key, '[')
		for _, item := range value {
			key = u.appendKey(key, item)
		}
		key = append(key, ']')
	case map[string]any:
		key = append(key, '{')
		for _, name := range slices.Sorted(maps.Keys(value)) {
			key = u.appendKey(strconv.AppendQuote(key, name), value[name])
		}
		key = append(key, '}')
	default:
		key = fmt.Append(key, value)
	}
	return append(key, ',')
}
