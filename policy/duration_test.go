package policy_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hookline/hookline/policy"
)

func TestDurationsReadAsTypedAndPrintCompactly(t *testing.T) {
	for typed, printed := range map[string]string{
		"0": "0s", "250ms": "250ms", "300s": "5m", "90m": "1h30m", "1.5s": "1.5s", "72h": "72h", "720h": "30d",
		" 30D ": "30d", "1.5d": "36h", "4d12h": "4d12h", "1h 30 m": "1h30m", "10S": "10s", "5μs": "5µs",
	} {
		d, err := policy.ParseDuration(typed)
		require.NoError(t, err, typed)
		assert.Equal(t, printed, policy.Duration(d).String(), typed)
	}
}

func TestBadDurationsNameTheCause(t *testing.T) {
	for typed, cause := range map[string]string{
		"": "not a duration", "5": "not a duration", "5 mins": "not a duration", "6M": "not a duration", "1 5m": "not a duration",
		"-5s": "negative", "999999d": "too long", "100000d100000d": "too long", "99999999999999999999s": "too long",
	} {
		_, err := policy.ParseDuration(typed)
		assert.ErrorContains(t, err, cause, typed)
	}
}

func TestEveryDurationSurvivesItsText(t *testing.T) {
	check(t, func(t *rapid.T) {
		want := time.Duration(rapid.Int64Range(0, math.MaxInt64).Draw(t, "nanoseconds"))
		got, err := policy.ParseDuration(policy.Duration(want).String())
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}
