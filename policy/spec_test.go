package policy_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/policy"
)

func TestImpossiblePoliciesAreRefusedByField(t *testing.T) {
	for text, want := range map[string]string{
		`"nonesuch"`:                             `policy.preset: "nonesuch" is not a preset; choose one of loyale, standard, sns, shopify, github, svix`,
		`7`:                                      `policy: 7 is not an object`,
		`{"retries":3}`:                          `policy: unknown field "retries"`,
		`{"timeout":"1s","Timeout":"2s"}`:        `policy: "timeout" is given twice`,
		`{"schedule":["1s","2s","5 mins"]}`:      `policy.schedule[2]: "5 mins" is not a duration; write it like 5m`,
		`{"schedule":[5]}`:                       `policy.schedule[0]: "5" is not a duration`,
		`{"schedule":[null]}`:                    `policy.schedule[0]: "null" is not a duration`,
		`{"schedule":"5s"}`:                      `policy.schedule: "5s" is not a list`,
		`{"schedule":["99ms"]}`:                  `policy.schedule[0]: 99ms is too short; the least is 100ms`,
		`{"schedule":["31d"]}`:                   `policy.schedule[0]: 31d is too long; the most is 30d`,
		`{"timeout":"0s"}`:                       `policy.timeout: 0s is too short`,
		`{"timeout":"11m"}`:                      `policy.timeout: 11m is too long`,
		`{"timeout":"1s","connectTimeout":"2s"}`: `policy.connectTimeout: 2s is longer than the timeout of 1s`,
		`{"jitter":10}`:                          `policy.jitter: 10 is not a share from 0 to 1`,
		`{"jitter":-0.1}`:                        `policy.jitter: -0.1 is not a share`,
		`{"jitter":"10%"}`:                       `policy.jitter: "10%" is neither a share`,
		`{"jitter":["1s"]}`:                      `policy.jitter: the list has length 1 and the schedule 11`,
		`{"window":"-1h"}`:                       `policy.window: "-1h" is negative`,
		`{"window":"366d"}`:                      `policy.window: 366d is too long`,
		`{"outcomes":{"4xx":"drop"}}`:            `policy.outcomes.4xx: "drop" is not one of`,
		`{"outcomes":{"dns":"fail"}}`:            `policy.outcomes: "dns" is not an outcome`,
		`{"outcomes":{"":null}}`:                 `policy.outcomes: "" is not an outcome`,
		`{"outcomes":{"timeout":"acknowledge"}}`: `policy.outcomes.timeout: cannot be acknowledge`,
		`{"outcomes":{"2xx":"retry"}}`:           `policy.outcomes: no code is acknowledged`,
		`{"retryAfter":{"on":["soon"]}}`:         `policy.retryAfter.on: "soon" is not a code`,
		`{"retryAfter":{"max":"1h"}}`:            `policy.retryAfter: unknown field "max"`,
		`{"retryAfter":{"beyondWindow":"wait"}}`: `policy.retryAfter.beyondWindow: "wait" is not one of exhaust, clamp`,
		`{"onExhausted":"drop"}`:                 `policy.onExhausted: "drop" is not one of`,
		`{"disableAfter":{"action":"pause"}}`:    `policy.disableAfter.action: "pause" is not one of`,
		`{"acknowledgment":true}`:                `policy.acknowledgment: true is not a string`,

		`{"disableAfter":{"consecutiveFailures":-1}}`:          `policy.disableAfter.consecutiveFailures: -1 is negative`,
		`{"disableAfter":{"consecutiveFailures":1.5}}`:         `policy.disableAfter.consecutiveFailures: 1.5 is not a whole number`,
		`{"schedule":[` + strings.Repeat(`"1s",`, 100) + `1]}`: `policy.schedule: 101 waits are too many; the most is 100`,
	} {
		_, err := tryResolve(text)
		var fault *policy.FieldError
		require.ErrorAs(t, err, &fault, text)
		assert.ErrorContains(t, err, want)
	}
}

func TestOverridesMeetTheirPreset(t *testing.T) {
	const second = policy.Duration(time.Second)
	on := func(p policy.Policy, code int) policy.Action { return p.ActionFor(policy.Outcome{StatusCode: code}) }

	assert.Equal(t, second, resolve(t, `{"timeout":"1s"}`).ConnectTimeout, "a short timeout lowers the connect limit")
	assert.Zero(t, resolve(t, `{"schedule":["1s"]}`).Jitter, "a schedule drops the preset's list")
	assert.InDelta(t, 0.1, resolve(t, `{"preset":"standard","schedule":["1s"]}`).Jitter.Share, 0, "but keeps its share")
	assert.Equal(t, 1, resolve(t, `{"schedule":[]}`).MaxAttempts())

	merged := resolve(t, `{"preset":"standard","outcomes":{"4xx":"fail"}}`)
	assert.Equal(t, []policy.Action{"fail", "disable", "retry"}, []policy.Action{on(merged, 404), on(merged, 410), on(merged, 429)})
	assert.Equal(t, policy.Fail, on(resolve(t, `{"preset":"standard","outcomes":{"410":null,"4xx":"fail"}}`), 410))

	assert.Equal(t, policy.DisableAfter{ConsecutiveFailures: 3, Action: "disable"},
		resolve(t, `{"preset":"standard","disableAfter":{"consecutiveFailures":3.0}}`).DisableAfter)
	assert.Equal(t, policy.DisableAfter{ConsecutiveFailures: 9, FailingFor: 4 * 3600 * second, Action: "disable"},
		resolve(t, `{"preset":"shopify","disableAfter":{"action":"disable"}}`).DisableAfter)
	assert.Equal(t, policy.RetryAfter{On: []string{"429", "503"}, BeyondWindow: "clamp"},
		resolve(t, `{"preset":"standard","retryAfter":{"beyondWindow":"clamp"}}`).RetryAfter)
}

func TestNullClearsWhatIsOptionalAndLeavesTheBaseAlone(t *testing.T) {
	const baseText = `{"preset":"standard","window":"1h"}`
	base := resolve(t, baseText)
	var spec policy.Spec
	same, err := spec.Resolve(base)
	require.NoError(t, err)
	assert.Equal(t, base, same)

	require.NoError(t, json.Unmarshal([]byte(`{"window":null,"jitter":null,"retryAfter":null,"disableAfter":null,"timeout":null,"outcomes":{"5xx":"fail"}}`), &spec))
	p, err := spec.Resolve(base)
	require.NoError(t, err)
	assert.Zero(t, p.Window)
	assert.Zero(t, p.Jitter)
	assert.Empty(t, p.RetryAfter.On)
	assert.False(t, p.DisableAfter.Enabled())
	assert.Equal(t, base.Timeout, p.Timeout)
	assert.Equal(t, resolve(t, baseText), base)
}

func TestCaseAndSpacesMakeNoDifference(t *testing.T) {
	assert.Equal(t,
		resolve(t, `{"preset":"sns","onExhausted":"deadLetter","outcomes":{"4xx":"retry"},"retryAfter":{"on":["429","5xx"]}}`),
		resolve(t, `{"Preset":" SNS","onexhausted":"DeadLetter","outcomes":{"4XX":"Retry "},"retryAfter":{"on":["5XX",429,"429"]}}`))
}
