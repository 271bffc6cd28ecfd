package contract

import (
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/hookline/hookline/policy"
)

// Exhaustion says what becomes of one event when its attempts are used up.
type Exhaustion struct {
	OnExhausted policy.OnExhausted `json:"onExhausted"`
	DeadLetter  bool               `json:"deadLetter"`
	// ManualRetry says whether an exhausted delivery can be sent again.
	ManualRetry bool `json:"manualRetry"`
	Text        Text `json:"text"`
}

func newExhaustion(p policy.Policy) Exhaustion {
	e := Exhaustion{
		OnExhausted: p.OnExhausted,
		DeadLetter:  p.OnExhausted == policy.DeadLetter,
		ManualRetry: p.OnExhausted != policy.Discard,
	}
	e.Text.say("When no attempt is left, the delivery ends as `exhausted`. That concerns this one event, and does not by itself change the subscription.")
	if e.DeadLetter {
		e.Text.say("A delivery that ends as `exhausted` or `failed` is also published as a dead letter, on the sender's NATS subject `hookline.dead.<scheme>.<webhook id>`.")
	}
	if e.ManualRetry {
		e.Text.say("An exhausted delivery is kept, and can be sent again for as long as it is in the history.")
	} else {
		e.Text.say("An exhausted delivery is discarded: it stays in the history, but a manual retry of it is refused. Other deliveries can be sent again.")
	}
	e.Text.say("To send deliveries again, post their ids to `/api/WebhookLog/RetryWebhook`, or a time range to `/api/Webhook/{id}/Recover`.")
	e.Text.say("A manual retry is one attempt, with the same `webhook-id`. If it succeeds, any waiting retry is dropped. If it fails, the schedule is left as it was.")
	return e
}

// Subscription says when a webhook is lost, and how to get it back.
type Subscription struct {
	// DisabledBy lists the outcomes that disable the webhook at once.
	DisabledBy []string `json:"disabledBy"`
	// Action is absent if sustained failure never costs the subscription.
	// Otherwise every condition that is present must hold.
	Action              policy.DisableAction `json:"action,omitempty"`
	ConsecutiveFailures int                  `json:"consecutiveFailures,omitempty"`
	FailingFor          Millis               `json:"failingForMs,omitempty"`
	Text                Text                 `json:"text"`
}

func newSubscription(p policy.Policy, outcomes Outcomes) Subscription {
	s := Subscription{DisabledBy: []string{}}
	var causes []string
	for _, row := range outcomes.Rows {
		if row.Action == policy.Disable {
			s.DisabledBy = append(s.DisabledBy, row.Outcome)
			causes = append(causes, label(row.Outcome))
		}
	}
	if len(causes) > 0 {
		s.Text.say("A single %s disables the webhook at once, as the table of outcomes shows.", anyOf(causes))
	}

	switch after := p.DisableAfter; {
	case after.Enabled():
		s.Action, s.ConsecutiveFailures, s.FailingFor = after.Action, after.ConsecutiveFailures, millis(after.FailingFor)
		s.Text.say("The webhook is %sd when %s. Failed attempts are counted across all its events, and any success starts the count again.", after.Action, conditions(after))
	case len(causes) > 0:
		s.Text.say("No other failure disables or deletes the webhook, however long it lasts.")
	default:
		s.Text.say("Failures never disable or delete the webhook, however long they last.")
	}

	s.Text.say("When a webhook is disabled, by a failure or by hand, its waiting deliveries end as `skipped`, and new events are logged as `skipped` and not sent. To resume, send `PATCH /api/Webhook/{id}` with `{\"status\": \"active\"}`, then `POST /api/Webhook/{id}/Recover` for the time that you missed.")
	s.Text.say("When a webhook is deleted, its waiting deliveries end as `cancelled`. To resume, create a webhook again; events published in between are not sent to it.")
	return s
}

func conditions(after policy.DisableAfter) string {
	var all []string
	if after.ConsecutiveFailures > 0 {
		all = append(all, "it has had "+english.Plural(after.ConsecutiveFailures, "failed attempt", "")+" in a row")
	}
	if after.FailingFor > 0 {
		all = append(all, "it has been failing for at least "+spoken(after.FailingFor))
	}
	return strings.Join(all, " and ")
}

func label(outcome string) string {
	switch reason := policy.FailureReason(outcome); reason {
	case policy.FailureConnection:
		return "connection failure"
	case policy.FailureToken:
		return "token failure"
	case policy.FailureDenied, policy.FailureUnrouted, policy.FailureRejected:
		return outcome + " message"
	default:
		return outcome
	}
}
