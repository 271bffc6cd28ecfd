package filter_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/filter"
)

func FuzzCompileAndMatch(f *testing.F) {
	f.Add(`type == "a" && data.total > 100`, `{"total":9007199254740993}`)
	f.Add(`data.exists(type, type.matches("^a+$"))`, `["aa",1e400,null]`)
	f.Fuzz(func(t *testing.T, expression, payload string) {
		compiled, err := filter.Compile(expression)
		if err != nil {
			return
		}
		passes, err := compiled.Match(&filter.Event{Type: "a", Payload: []byte(payload)})
		require.False(t, passes && err != nil)
	})
}
