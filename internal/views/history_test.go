package views

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

func TestAHistoryKeepsEveryFieldOfAnAttempt(t *testing.T) {
	attempt := events.Attempt{
		ID: events.NewID(), Number: 1, Trigger: events.Manual, URL: "https://h", StatusCode: new(503), ReasonPhrase: "\x00", Location: "/new",
		IsSuccessful: true, FailureReason: new(policy.FailureReason("status")), Response: "\x00\xff", DurationMs: 0.1, CreatedDate: events.Now(),
	}
	for field, value := range reflect.ValueOf(attempt).Fields() {
		require.False(t, value.IsZero(), "set %s here, and store it", field.Name)
	}
	encoded := appendHistory(nil, []uint64{1, 1 << 40}, []events.Attempt{attempt})
	sequences, attempts, err := decodeHistory(encoded)
	require.NoError(t, err)
	require.Equal(t, []uint64{1, 1 << 40}, sequences)
	require.Equal(t, []events.Attempt{attempt}, attempts)

	for length := range encoded {
		_, _, err := decodeHistory(encoded[:length])
		require.ErrorIs(t, err, errHistory)
	}
}
