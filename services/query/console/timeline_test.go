package console

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/policy"
)

func resolve(t *testing.T, overrides string) policy.Policy {
	t.Helper()
	spec, err := parseOverrides(overrides)
	require.NoError(t, err)
	p, err := spec.Resolve(policy.Default())
	require.NoError(t, err)
	return p
}

func TestTheTimelineHasOnlyRetriesThatCanCome(t *testing.T) {
	for overrides, want := range map[string][]string{
		"{timeout: 1s, schedule: [5s, 5s, 10s], window: 20s}":                               {"5s, 5s to 6s", "5s, 10s to 12s"},
		"{timeout: 1s, schedule: [5s, 5s, 10s], window: 21s}":                               {"5s, 5s to 6s", "5s, 10s to 12s", "10s, 20s to 21s?"},
		"{timeout: 2s, schedule: [10s, 1m], jitter: 0.5}":                                   {"10s to 15s, 10s to 17s", "1m to 1m30s, 1m10s to 1m49s"},
		"{timeout: 1s, schedule: [5s, 5s], disableAfter: {consecutiveFailures: 2}}":         {"5s, 5s to 6s"},
		"{timeout: 1s, schedule: [5s, 5s, 5s], disableAfter: {failingFor: 6s}}":             {"5s, 5s to 6s", "5s, 10s to 12s?"},
		"{outcomes: {3xx: fail, 4xx: fail, 5xx: fail, timeout: fail, connection: disable}}": nil,
		"{preset: github}": nil,
	} {
		var got []string
		for _, r := range timeline(resolve(t, overrides)) {
			got = append(got, fmt.Sprintf("%s, %s%s", r.Wait, r.At, map[bool]string{true: "?"}[r.Perhaps]))
		}
		require.Equal(t, want, got, overrides)
	}
}

func TestAPolicysExceptionsAreNamed(t *testing.T) {
	require.Empty(t, exceptions(policy.Default()))
	require.Empty(t, loss(policy.Default().DisableAfter))
	require.Equal(t, []string{"Not retried: 3xx, 4xx (but for 429), 501, a timeout."}, exceptions(resolve(t, "{preset: sns, outcomes: {404: fail, 501: fail, timeout: fail}}")))
	require.Contains(t, exceptions(resolve(t, "preset: standard"))[0], "disabled at once: 410.")
	require.Contains(t, loss(resolve(t, "preset: shopify").DisableAfter), "deleted once it has had 9 failed attempts in a row and has been failing for 4h")
}

func TestAPolicyIsReadBackAsItWasWritten(t *testing.T) {
	for _, preset := range policy.Presets() {
		for _, overrides := range []string{
			"", "timeout: 700ms\n", "schedule: [1s, 7m]\nwindow: 2h\n", "jitter: 0.25\n", "outcomes:\n    \"418\": fail\n", "retryAfter:\n    on: [5xx]\n",
			"onExhausted: discard\ndisableAfter:\n    consecutiveFailures: 3\n",
		} {
			got, err := overridesOf(resolve(t, overrides+"preset: "+preset))
			require.NoError(t, err)
			require.Equal(t, overrides, got, preset)
		}
		for _, overrides := range []string{"{outcomes: {410: null}, retryAfter: null, disableAfter: null, jitter: 0, ", "{schedule: [], timeout: 1m, connectTimeout: 50s, "} {
			p := resolve(t, overrides+"preset: "+preset+"}")
			got, err := overridesOf(p)
			require.NoError(t, err)
			require.Equal(t, p.Revision(), resolve(t, got+"preset: "+preset).Revision(), got)
		}
	}
}
