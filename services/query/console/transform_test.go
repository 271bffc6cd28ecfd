package console

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/filter"
)

func TestEachStarterWorksOnAnyEvent(t *testing.T) {
	for _, s := range starters {
		compiled, err := filter.CompileTransform(s.Transform)
		require.NoError(t, err, s.Name)
		for _, payload := range []string{`{"n": 9007199254740993}`, `null`, `"` + strings.Repeat("a", 900_000) + `"`} {
			body, failure := compiled.Apply(&filter.Event{Type: "order.paid", ID: "e1", Payload: []byte(payload)}, 1<<20)
			require.Nil(t, failure, s.Name)
			require.Contains(t, string(body), "order.paid", s.Name)
			require.Equal(t, payload[0] == '{', strings.Contains(string(body), "9007199254740993"), s.Name)
			require.Equal(t, s.Name == "CloudEvents" && payload[0] == '"', len(body) > 2000, s.Name)
		}
	}
}

func TestAnExpiryIsNearForThirtyDays(t *testing.T) {
	now := time.Now()
	for left, want := range map[time.Duration][2]bool{-time.Second: {true, true}, 29 * 24 * time.Hour: {false, true}, 31 * 24 * time.Hour: {false, false}} {
		all := expiriesOf(&events.TLS{CAExpiresDate: new(now.Add(left))}, now)
		require.Len(t, all, 1)
		require.Equal(t, want, [2]bool{all[0].Past, all[0].Near})
	}
}
