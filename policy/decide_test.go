package policy_test

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hookline/hookline/policy"
)

var start = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

func TestEveryOutcomeHasAnAction(t *testing.T) {
	p := resolve(t, `{"outcomes":{"timeout":"fail","connection":"disable"}}`)
	for outcome, want := range map[policy.Outcome]policy.Action{
		{StatusCode: 101}: policy.Retry, {StatusCode: 600}: policy.Retry, {StatusCode: 999}: policy.Retry,
		{Failure: policy.FailureTimeout}: policy.Fail, {Failure: policy.FailureConnection}: policy.Disable,
		{Failure: policy.FailureDNS}: policy.Disable, {Failure: policy.FailureTLS}: policy.Disable, {Failure: policy.FailureBlocked}: policy.Disable,
		{StatusCode: 200, Failure: policy.FailureTimeout}: policy.Acknowledge,
	} {
		assert.Equal(t, want, p.ActionFor(outcome), "%+v", outcome)
	}
}

func TestRetryAfter(t *testing.T) {
	const (
		plain   = `{"schedule":["1s","1s"],"retryAfter":{"on":[429]}}`
		long    = `{"schedule":["48h"],"retryAfter":{"on":[429]}}`
		clamped = `{"schedule":["1s","1s"],"retryAfter":{"on":["4xx"],"beyondWindow":"clamp"}}`
		window  = `{"schedule":["1s","1s"],"window":"1m","retryAfter":{"on":[429]}}`
		both    = `{"schedule":["1s","1s"],"window":"1m","retryAfter":{"on":[429],"beyondWindow":"clamp"}}`
	)
	now := start.Add(10 * time.Second)
	after := func(d time.Duration, last bool) policy.Decision {
		return policy.Decision{Action: policy.Retry, Next: now.Add(d), Last: last}
	}
	scheduled, exhausted := after(time.Second, false), policy.Decision{Action: policy.Retry, Exhausted: true}
	for _, c := range []struct {
		spec, header string
		want         policy.Decision
	}{
		{plain, "3", after(3*time.Second, false)},
		{plain, " 3 ", after(3*time.Second, false)},
		{plain, now.Add(3 * time.Second).Format(http.TimeFormat), after(3*time.Second, false)},
		{plain, now.Add(3 * time.Second).Format(time.ANSIC), after(3*time.Second, false)},
		{plain, start.Format(http.TimeFormat), scheduled},
		{plain, "2.0", after(2*time.Second, false)},
		{plain, "2.1", after(3*time.Second, false)},
		{plain, now.Add(3 * time.Second).Format(time.RFC1123), after(3*time.Second, false)},
		{plain, now.Add(3 * time.Second).In(time.FixedZone("", 7200)).Format(time.RFC1123Z), after(3*time.Second, false)},
		{plain, now.Add(3 * time.Second).Format(time.RFC3339), after(3*time.Second, false)},
		{plain, "1.2.3", scheduled},
		{plain, "NaN", scheduled},
		{plain, "0", scheduled},
		{plain, "-5", scheduled},
		{plain, "soon", scheduled},
		{plain, "99999999999 or so", scheduled},
		{plain, "86400", after(24*time.Hour, false)},
		{plain, "86401", exhausted},
		{plain, "9999999999", exhausted},
		{plain, "99999999999999999999999", exhausted},
		{plain, "Fri, 31 Dec 9999 23:59:59 GMT", exhausted},
		{long, "3", after(48*time.Hour, false)},
		{clamped, "9999999999", after(24*time.Hour, true)},
		{window, "50", after(50*time.Second, false)},
		{window, "51", exhausted},
		{both, "51", after(50*time.Second, true)},
		{`{"schedule":["1s"],"retryAfter":{"on":[503]}}`, "3", scheduled},
		{`{"schedule":["2m"],"window":"1m","retryAfter":{"on":[429],"beyondWindow":"clamp"}}`, "soon", exhausted},
		{`{"schedule":["1s"],"window":"5s","retryAfter":{"on":[429],"beyondWindow":"clamp"}}`, "3", exhausted},
	} {
		got := resolve(t, c.spec).Decide(policy.History{Attempts: 1, FirstAttempt: start}, policy.Outcome{StatusCode: 429, RetryAfter: c.header}, now)
		assert.Equal(t, c.want, got, "%s with %q", c.spec, c.header)
	}
}

func TestWindowClosesAtItsEnd(t *testing.T) {
	p, end := resolve(t, `{"window":"1m"}`), start.Add(time.Minute)
	begun := policy.History{Attempts: 1, FirstAttempt: start}
	assert.False(t, p.WindowClosed(policy.History{}, end.Add(time.Hour)))
	assert.False(t, policy.Default().WindowClosed(begun, end.Add(time.Hour)))
	assert.False(t, p.WindowClosed(begun, end))
	assert.True(t, p.WindowClosed(begun, end.Add(1)))
	begun.Last = true
	assert.False(t, p.WindowClosed(begun, end.Add(policy.LastAttemptGrace)))
	assert.True(t, p.WindowClosed(begun, end.Add(policy.LastAttemptGrace+1)))
}

func TestDecidingASuccessDoesNotAllocate(t *testing.T) {
	p := policy.Default()
	assert.Zero(t, testing.AllocsPerRun(100, func() { p.Decide(policy.History{Attempts: 1}, policy.Outcome{StatusCode: 204}, start) }))
}

func TestAnyRunOfFailuresKeepsToThePolicy(t *testing.T) {
	check(t, func(t *rapid.T) {
		p := drawPolicy(t)
		h, now := policy.History{FirstAttempt: start}, start
		for {
			h.Attempts++
			require.LessOrEqual(t, h.Attempts, p.MaxAttempts())
			h.Draw = rapid.Float64Range(0, 0.999).Draw(t, "draw")
			now = now.Add(time.Duration(rapid.Int64Range(0, int64(p.Timeout)).Draw(t, "took")))
			seconds := rapid.SampledFrom([]int{0, 0, 3, 4000, 90_000, 9_000_000}).Draw(t, "header")
			o := policy.Outcome{StatusCode: rapid.SampledFrom([]int{500, 503, 429, 0, 404}).Draw(t, "code"), RetryAfter: strconv.Itoa(seconds)}
			var asked time.Duration
			if p.RetryAfter.Covers(o.StatusCode) {
				asked = time.Duration(seconds) * time.Second
			}

			d := p.Decide(h, o, now)
			require.Equal(t, p.ActionFor(o), d.Action)
			require.Equal(t, d.Action == policy.Retry && d.Next.IsZero(), d.Exhausted)
			if d.Exhausted && p.Window == 0 && !h.Last && asked <= policy.RetryAfterHorizon {
				require.Equal(t, p.MaxAttempts(), h.Attempts, "gave up early")
			}
			if d.Next.IsZero() {
				return
			}
			require.Equal(t, policy.Retry, d.Action)
			require.False(t, h.Last, "an attempt follows the last")
			require.False(t, p.WindowClosed(h, d.Next))
			wait, step := d.Next.Sub(now), h.Attempts-1
			if d.Last {
				require.Equal(t, policy.Clamp, p.RetryAfter.BeyondWindow)
				require.Positive(t, asked)
				require.Positive(t, wait)
			} else {
				require.GreaterOrEqual(t, wait, max(p.Schedule[step].Std(), asked))
				require.LessOrEqual(t, wait, max((p.Schedule[step]+p.MaxJitter(step)).Std(), asked))
			}
			h.Last, now = d.Last, d.Next
		}
	})
}
