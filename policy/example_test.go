package policy_test

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/hookline/hookline/policy"
)

func ExamplePolicy_Decide() {
	p, _ := policy.Preset("standard")
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	history := policy.History{Attempts: 1, FirstAttempt: now, Draw: 0.5}

	for _, outcome := range []policy.Outcome{{StatusCode: 500}, {StatusCode: 429, RetryAfter: "120"}} {
		decision := p.Decide(history, outcome, now)
		fmt.Println(outcome.StatusCode, decision.Action, "after", decision.Next.Sub(now))
	}
	fmt.Println(410, p.Decide(history, policy.Outcome{StatusCode: 410}, now).Action)
	// Output:
	// 500 retry after 5.25s
	// 429 retry after 2m0s
	// 410 disable
}

func ExampleSpec_Resolve() {
	var spec policy.Spec
	if err := json.Unmarshal([]byte(`{"preset": "sns", "schedule": ["1s", "90s"]}`), &spec); err != nil {
		panic(err)
	}
	p, err := spec.Resolve(policy.Default())
	if err != nil {
		panic(err)
	}
	fmt.Println(p.MaxAttempts(), p.Schedule, p.Timeout, p.OnExhausted)
	// Output: 3 [1s 1m30s] 15s deadLetter
}
