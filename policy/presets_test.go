package policy_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/policy"
)

func TestPresetsKeepTheirPublishedFigures(t *testing.T) {
	for name, want := range map[string]struct {
		attempts                   int
		timeout, shortest, longest string
		on302, on404, on410, on429 policy.Action
	}{
		"loyale":   {12, "30s", "4h18m13s", "4h44m48s", "retry", "retry", "retry", "retry"},
		"standard": {10, "15s", "3d3h35m5s", "3d11h8m35.5s", "retry", "retry", "disable", "retry"},
		"sns":      {4, "15s", "1m", "1m", "fail", "fail", "fail", "retry"},
		"shopify":  {9, "5s", "4h", "4h", "retry", "retry", "retry", "retry"},
		"svix":     {8, "15s", "27h35m5s", "27h35m5s", "retry", "retry", "retry", "retry"},
		"github":   {1, "10s", "0s", "0s", "retry", "retry", "retry", "retry"},
	} {
		t.Run(name, func(t *testing.T) {
			p, err := policy.Preset(name)
			require.NoError(t, err)
			require.NoError(t, p.Validate())
			var shortest, longest policy.Duration
			for i, wait := range p.Schedule {
				shortest += wait
				longest += wait + p.MaxJitter(i)
			}
			assert.Equal(t, want.attempts, p.MaxAttempts())
			assert.Equal(t, []string{want.timeout, want.shortest, want.longest}, []string{p.Timeout.String(), shortest.String(), longest.String()})
			for code, action := range map[int]policy.Action{299: "acknowledge", 302: want.on302, 404: want.on404, 410: want.on410, 429: want.on429, 500: "retry"} {
				assert.Equal(t, action, p.ActionFor(policy.Outcome{StatusCode: code}), code)
			}
		})
	}
}

func TestChangingAPresetLeavesTheNextCopyAlone(t *testing.T) {
	p := policy.Default()
	p.Schedule[0], p.Outcomes["2xx"] = 1, policy.Fail
	assert.Equal(t, 10*time.Second, policy.Default().Schedule[0].Std())
	assert.Equal(t, policy.Acknowledge, policy.Default().Outcomes["2xx"])
}
