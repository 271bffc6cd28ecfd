package policy

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func FuzzParseDuration(f *testing.F) {
	for _, seed := range []string{"0", "250ms", " 1H 30m ", "1.5d", "106751d23h", "6M", "1µs"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := ParseDuration(text)
		if err != nil {
			return
		}
		require.GreaterOrEqual(t, d, time.Duration(0))
		again, err := ParseDuration(Duration(d).String())
		require.NoError(t, err)
		require.Equal(t, d, again)
	})
}

// A policy that is accepted can be shown, and sent back to give the same one.
func FuzzPolicyFile(f *testing.F) {
	for _, seed := range []string{
		"sns", "preset: standard\noutcomes: {410: null, 4xx: fail}\njitter: 0.5",
		`{"schedule":["1s","2m"],"jitter":["0","1s"],"window":"1h","retryAfter":{"on":[429,"5xx"]},"disableAfter":{"consecutiveFailures":3}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		spec, err := decodeFile(strings.NewReader(text))
		if err != nil {
			return
		}
		p, err := spec.Resolve(Default())
		if err != nil {
			return
		}
		shown, err := json.Marshal(p)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(shown, &spec))
		again, err := spec.Resolve(Default())
		require.NoError(t, err)
		require.Equal(t, p.Revision(), again.Revision())
	})
}

// No header brings a retry forward, or puts it past the horizon.
func FuzzRetryAfter(f *testing.F) {
	for _, seed := range []string{"3", "2.5", "-5", "99999999999999999999", "Sun, 01 Mar 2026 00:01:00 GMT", "2026-03-01T02:01:00+02:00"} {
		f.Add(seed)
	}
	p, err := Preset("standard")
	require.NoError(f, err)
	p.Window, p.RetryAfter.BeyondWindow = 0, Clamp
	now := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, header string) {
		next := p.Decide(History{Attempts: 1}, Outcome{StatusCode: 429, RetryAfter: header}, now).Next
		require.WithinRange(t, next, now.Add(p.Schedule[0].Std()), now.Add(RetryAfterHorizon))
	})
}
