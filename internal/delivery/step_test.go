package delivery_test

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/delivery"
	"github.com/hookline/hookline/policy"
)

var start = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// waits is a policy that fails on a 404, and retries any other failure after exactly these waits.
func waits(schedule ...time.Duration) policy.Policy {
	rules := policy.Default()
	rules.Schedule, rules.Jitter, rules.Window, rules.Outcomes["404"] = nil, policy.Jitter{}, 0, policy.Fail
	for _, wait := range schedule {
		rules.Schedule = append(rules.Schedule, policy.Duration(wait))
	}
	return rules
}

// answer is an attempt that began at a time. The code 0 stands for a timeout.
func answer(s delivery.State, d *delivery.Delivery, began time.Time, code int) *delivery.Result {
	result := &delivery.Result{
		Attempt: events.Attempt{ID: events.NewID(), Number: s.Attempts + 1, Trigger: events.Automatic, CreatedDate: began, StatusCode: &code},
		Outcome: policy.Outcome{StatusCode: code},
	}
	if code == 0 {
		result.Attempt.StatusCode, result.Outcome.Failure = nil, policy.FailureTimeout
	}
	if d.Manual != nil {
		result.Attempt.Trigger = events.Manual
	}
	return result
}

func newDelivery(t *testing.T) *delivery.Delivery {
	d, err := delivery.Of(events.NewLog("acme", events.Request{}))
	require.NoError(t, err)
	return d
}

// story names each command, and each ending by its status.
func story(commands []delivery.Command) (words []string) {
	for _, command := range commands {
		word := [...]string{"", "letter", "send", "queue", "sleep", "finish"}[command.Action]
		if word != "" {
			words = append(words, word)
		}
		for _, fact := range command.Facts {
			switch data := fact.Data.(type) {
			case *events.DeliveryAttempted:
				words = append(words, "attempted")
			case *events.DeliveryFinished:
				words = append(words, string(data.Status))
			}
		}
	}
	return words
}

func TestWhatAStepSays(t *testing.T) {
	rules := waits(time.Minute)
	rules.Window, rules.OnExhausted = policy.Duration(time.Hour), policy.DeadLetter
	failed := delivery.State{Attempts: 1, Automatic: 1, First: start, Due: start.Add(time.Minute)}
	for name, c := range map[string]struct {
		state   delivery.State
		webhook delivery.Standing
		noSlot  bool
		after   time.Duration
		code    int
		want    []string
	}{
		"a new log":                 {want: []string{"send"}},
		"without a slot":            {noSlot: true, want: []string{"queue"}},
		"paused":                    {webhook: delivery.Paused, want: []string{"queue"}},
		"a success":                 {code: 200, want: []string{"attempted", "delivered", "finish"}},
		"a failure":                 {code: 500, want: []string{"attempted", "sleep"}},
		"a failure for good":        {code: 404, want: []string{"attempted", "letter", "failed", "finish"}},
		"a microsecond early":       {state: failed, after: time.Minute - time.Microsecond, want: []string{"sleep"}},
		"on time":                   {state: failed, after: time.Minute, want: []string{"send"}},
		"the last failure":          {state: failed, after: time.Minute, code: 500, want: []string{"attempted", "letter", "exhausted", "finish"}},
		"as the window closes":      {state: failed, after: time.Hour, want: []string{"send"}},
		"once it has closed":        {state: failed, after: time.Hour + time.Microsecond, want: []string{"letter", "exhausted", "finish"}},
		"disabled while it sleeps":  {state: failed, webhook: delivery.Disabled, want: []string{"skipped", "finish"}},
		"deleted while it sleeps":   {state: failed, webhook: delivery.Deleted, want: []string{"cancelled", "finish"}},
		"its scheme deleted":        {webhook: delivery.SchemeDeleted, code: 200, want: []string{"finish"}},
		"ended by hand":             {state: delivery.State{Ended: true}, webhook: delivery.Deleted, want: []string{"finish"}},
		"a success without its end": {state: delivery.State{Last: delivery.Last{Action: policy.Acknowledge}}, webhook: delivery.Deleted, want: []string{"delivered", "finish"}},
	} {
		t.Run(name, func(t *testing.T) {
			in := delivery.Input{Delivery: newDelivery(t), Policy: &rules, Webhook: c.webhook, Slot: !c.noSlot}
			if c.code != 0 {
				in.Result = answer(c.state, in.Delivery, start.Add(c.after), c.code)
			}
			_, commands := delivery.Step(c.state, in, start.Add(c.after))
			require.Equal(t, c.want, story(commands))
		})
	}
}

func TestAWaitRunsFromTheEndOfTheAttemptAndAManualOneLeavesItAlone(t *testing.T) {
	rules, d := waits(time.Minute), newDelivery(t)
	state, _ := delivery.Step(delivery.State{}, delivery.Input{Delivery: d, Policy: &rules, Result: answer(delivery.State{}, d, start, 500)}, start.Add(time.Second))
	require.Equal(t, delivery.State{Attempts: 1, Automatic: 1, First: start, Due: start.Add(61 * time.Second)}, state)

	manual := *d
	manual.ID, manual.Manual = events.NewID(), &events.DeliveryRetryRequested{Attempts: 1, Status: events.Retrying}
	after, commands := delivery.Step(state, delivery.Input{Delivery: &manual, Policy: &rules, Result: answer(state, &manual, start, 500)}, start.Add(time.Hour))
	require.Equal(t, []string{"attempted", "finish"}, story(commands))
	state.Attempts, state.Answered = 2, []uuid.UUID{manual.ID}
	require.Equal(t, state, after)
}

func TestSnapshotsMergeInEitherOrder(t *testing.T) {
	older := delivery.State{Attempts: 3, Automatic: 1, First: start, Due: start.Add(time.Hour)}
	newer := delivery.State{Attempts: 2, Automatic: 2, Due: start.Add(time.Minute), Clamped: true}
	want := delivery.State{Attempts: 3, Automatic: 2, First: start, Due: start.Add(time.Minute), Clamped: true}
	require.Equal(t, want, older.Merge(newer))
	require.Equal(t, want, newer.Merge(older))
}
