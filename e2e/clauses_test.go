package e2e_test

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/policy/contract"
)

// rounding covers the record's whole microseconds, and a wall clock that is being slewed.
const rounding = time.Millisecond

// verdict is what became of a trial.
type verdict struct {
	t   *testing.T
	log events.Log
	// lostAt is when the webhook was disabled or deleted, as lostBy says.
	lostAt time.Time
	lostBy policy.DisableAction
}

// awaitEnd waits for the log to end, or for its next attempt to be hours away.
func (r *trial) awaitEnd() {
	harness.Until(r.t, "the end of the script "+r.script[0].String(), func() bool {
		logs := r.client.Logs("eventId==" + r.eventID)
		if len(logs) == 0 {
			return false
		}
		r.log = logs[0]
		// Each attempt without a handshake takes seconds, and the first shows all that there is to see.
		enough := r.script[0].outcome == noHandshake && len(r.log.WebhookAttempts) > 0
		return enough || !r.log.InProgress || (r.log.NextAttemptDate != nil && time.Until(*r.log.NextAttemptDate) > time.Hour)
	})
}

func covers(keys []string, outcome string) bool {
	return slices.Contains(keys, outcome) || slices.Contains(keys, outcome[:1]+"xx")
}

func (r *trial) judge(t *testing.T, terms contract.Contract, facts, letters []events.Fact) {
	require.Equal(t, terms.Revision, r.log.PolicyRevision)
	require.NotEmpty(t, r.log.WebhookAttempts)
	require.LessOrEqual(t, len(r.log.WebhookAttempts), terms.Retries.MaxAttempts, "the attempt limit")
	for i, attempt := range r.log.WebhookAttempts {
		judgeAttempt(t, terms, r.script.at(i+1), attempt)
	}
	if r.script[0].outcome == noHandshake {
		return
	}
	var attempts []events.Fact
	for _, fact := range facts {
		if _, ok := fact.Data.(*events.DeliveryAttempted); ok && fact.Subject == r.log.ID.String() {
			attempts = append(attempts, fact)
		}
	}
	require.Len(t, attempts, len(r.log.WebhookAttempts))
	if r.script[0].outcome != refuse {
		require.Len(t, r.receiver.Requests(), len(attempts), "one request an attempt, and no redirect followed")
	}
	r.judgeSubscription(t, terms, attempts, facts)
	r.judgeRetries(t, terms, attempts)

	dead := terms.Exhaustion.DeadLetter && (r.log.Status == events.Exhausted || r.log.Status == events.Failed)
	require.Equal(t, dead, slices.ContainsFunc(letters, func(f events.Fact) bool { return f.Subject == r.log.ID.String() }), "a dead letter")
}

func judgeAttempt(t *testing.T, terms contract.Contract, given reply, attempt events.Attempt) {
	switch given.outcome {
	case silence:
		requireNotEarly(t, attempt.CreatedDate.Add(terms.Deadline.Timeout.Std()-rounding), ended(attempt))
	case noHandshake:
		requireNotEarly(t, attempt.CreatedDate.Add(terms.Deadline.ConnectTimeout.Std()-rounding), ended(attempt))
	}
	code, err := strconv.Atoi(given.outcome)
	if err != nil {
		require.Nil(t, attempt.StatusCode)
		require.EqualValues(t, given.row(), *attempt.FailureReason, attempt.ReasonPhrase)
		return
	}
	require.Equal(t, &code, attempt.StatusCode, attempt.ReasonPhrase)
	accepted := covers(terms.Acknowledgment.Codes, given.outcome) && !slices.Contains(terms.Acknowledgment.Except, given.outcome)
	require.Equal(t, accepted, attempt.IsSuccessful, "the accepted codes are %v, except %v", terms.Acknowledgment.Codes, terms.Acknowledgment.Except)
	if code != http.StatusNoContent {
		require.Len(t, attempt.Response, min(longBody, terms.Deadline.ResponseBytes))
	}
}

func (r *trial) judgeSubscription(t *testing.T, terms contract.Contract, attempts, facts []events.Fact) {
	rule, first := terms.Subscription, r.log.WebhookAttempts[0].CreatedDate
	var must, may policy.DisableAction
	for i, fact := range attempts {
		require.Empty(t, must, "attempt %d came after the webhook should have been lost", i+1)
		switch action := terms.Outcomes.Action(r.script.at(i + 1).row()); {
		case action == policy.Disable:
			must = policy.DisableWebhook
		case action != policy.Acknowledge && i+1 >= rule.ConsecutiveFailures:
			if may = rule.Action; fact.Time.Sub(first) >= rule.FailingFor.Std()+rounding || rule.FailingFor == 0 {
				must = rule.Action
			}
		}
	}
	r.findLoss(facts)
	switch {
	case must != "" && r.lostBy == "":
		// A log's end is recorded a moment before its webhook's.
		harness.Until(t, "the webhook to be lost", func() bool {
			answer, err := r.client.Try("GET", r.hook.Path(), nil)
			require.NoError(t, err)
			if must == policy.DeleteWebhook {
				return answer.Status == http.StatusNotFound
			}
			return strings.Contains(string(answer.Body), `"status":"disabled"`)
		})
		r.lostBy = must
	case must != "":
		require.Equal(t, must, r.lostBy)
	case r.lostBy != "":
		require.Equal(t, may, r.lostBy, "the contract gives no ground to lose the webhook")
		require.GreaterOrEqual(t, r.lostAt.Sub(first), rule.FailingFor.Std()-rounding)
	}
}

func (r *trial) findLoss(facts []events.Fact) {
	losses := map[events.Type]policy.DisableAction{events.TypeWebhookDisabled: policy.DisableWebhook, events.TypeWebhookDeleted: policy.DeleteWebhook}
	for _, fact := range facts {
		if by, ok := losses[fact.Data.FactType()]; ok && fact.Subject == r.hook.ID.String() {
			r.lostBy, r.lostAt = by, fact.Time
		}
	}
}

// judgeRetries holds each attempt's sequel to the table of outcomes, the waits, the window and Retry-After.
func (r *trial) judgeRetries(t *testing.T, terms contract.Contract, attempts []events.Fact) {
	first, window, clamped := r.log.WebhookAttempts[0].CreatedDate, terms.Retries.Window.Std(), false
	for i, fact := range attempts {
		given, due := r.script.at(i+1), fact.Data.(*events.DeliveryAttempted).NextAttemptDate
		action := terms.Outcomes.Action(given.row())
		endsAs := func(status events.Status, why string) {
			require.Equal(t, status, r.log.Status, "the contract says %s on %s%s", action, given, why)
			require.Len(t, attempts, i+1, "the contract says %s on %s%s", action, given, why)
		}
		switch {
		case action == policy.Acknowledge:
			endsAs(events.Delivered, "")
			return
		case action != policy.Retry:
			endsAs(events.Failed, "")
			return
		case clamped || i+1 == terms.Retries.MaxAttempts:
			endsAs(events.Exhausted, ", with no attempt left")
			return
		}

		wait := terms.Retries.Waits[i]
		earliest, latest, limit := fact.Time.Add(wait.Min.Std()), fact.Time.Add(wait.Max.Std()), first.Add(window)
		if window == 0 {
			limit = fact.Time.Add(max(terms.RetryAfter.Horizon, wait.Max).Std())
		}
		honoured := given.retryAfter > 0 && covers(terms.RetryAfter.On, given.outcome)
		if asked := fact.Time.Add(time.Duration(given.retryAfter) * time.Second); honoured {
			earliest, latest = later(earliest, asked), later(latest, asked)
		}
		clamps := honoured && terms.RetryAfter.BeyondWindow == policy.Clamp && limit.After(fact.Time)
		if clamped = clamps && earliest.After(limit); clamped {
			earliest, latest = limit, limit
		}
		if earliest.After(limit) || (due.IsZero() && latest.After(limit)) {
			endsAs(events.Exhausted, ", with no room in the window")
			return
		}
		require.False(t, due.IsZero(), "the contract says retry on %s, but the log ended as %s", given, r.log.Status)
		require.WithinRange(t, due, earliest.Add(-rounding), latest.Add(rounding), "the wait before attempt %d", i+2)

		if clamped {
			limit = limit.Add(terms.RetryAfter.Grace.Std())
		}
		switch {
		case i+1 < len(attempts):
			began := r.log.WebhookAttempts[i+1].CreatedDate
			requireNotEarly(t, due, began)
			if got := r.receiver.Requests(); len(got) > 0 {
				requireNotEarly(t, due, got[i+1].At)
			}
			require.False(t, window > 0 && began.After(limit.Add(rounding)), "attempt %d began after the window", i+2)
		case r.log.Status == events.Retrying:
			require.Greater(t, time.Until(due), time.Hour)
		case r.log.Status == events.Exhausted:
			require.True(t, window > 0 && r.log.UpdatedDate.After(limit), "exhausted with an attempt due")
		default:
			require.Equal(t, map[policy.DisableAction]events.Status{policy.DisableWebhook: events.Skipped, policy.DeleteWebhook: events.Cancelled}[r.lostBy], r.log.Status)
		}
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// judgeRedelivery retries an exhausted log by hand, and holds all requests to the contract's headers.
func (r *trial) judgeRedelivery(t *testing.T, terms contract.Contract) {
	got := r.receiver.Requests()
	if len(got) == 0 || t.Failed() {
		return
	}
	if r.log.Status == events.Exhausted && r.lostBy == "" {
		status := map[bool]int{true: http.StatusAccepted, false: http.StatusConflict}[terms.Exhaustion.ManualRetry]
		r.client.Must(status, "POST", "/api/WebhookLog/RetryWebhook", []uuid.UUID{r.log.ID}, nil)
		if terms.Exhaustion.ManualRetry {
			got = r.receiver.Await(len(got) + 1)
		}
	}
	r.client.Must(http.StatusOK, "GET", terms.History.Path+"/"+got[0].Header.Get(terms.Duplicates.IdempotencyKey), nil, nil)
	for i, request := range got {
		require.Equal(t, []string{terms.Request.Method, terms.Request.ContentType, `{"n": 1}`}, []string{request.Method, request.Header.Get("Content-Type"), request.Body})
		require.True(t, strings.HasPrefix(request.Header.Get("Webhook-Signature"), terms.Signature.Version+","))
		require.Equal(t, strconv.Itoa(i+1), request.Header.Get("Hookline-Attempt"))
		require.Equal(t, i == 0, request.Header.Get("Hookline-Attempt-Id") == got[0].Header.Get("Hookline-Attempt-Id"))
		for _, header := range terms.Request.Headers {
			require.NotEmpty(t, request.Header.Get(header.Name), header.Name)
			if header.Stable {
				require.Equal(t, got[0].Header.Get(header.Name), request.Header.Get(header.Name), header.Name)
			}
		}
	}
}
