package console

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/sieve"
)

func TestASearchStaysOneValue(t *testing.T) {
	for _, operator := range []string{"==", "@=*"} {
		for _, text := range []string{"a,data==b", "a|b", `a\`, `\,`, "*a", "=a", "null", "NULL", `\null`, `a\==b`, "(a)"} {
			filter, err := sieve.ParseFilter(term("data"+operator, text)+term("data==", "next"), []sieve.Field{{Name: "data"}})
			require.NoError(t, err, text)
			require.Len(t, filter, 2, text)
			require.Len(t, filter[0], 1, text)
			require.Equal(t, sieve.Value{Text: text}, filter[0][0].Value)
		}
	}
}

func TestRoundingHidesNoFailure(t *testing.T) {
	require.Equal(t, []string{"0%", "0.1%", "99.9%", "100%"}, []string{percent(0, 0), percent(1, 1e6), percent(1e6-1, 1e6), percent(7, 7)})
}
