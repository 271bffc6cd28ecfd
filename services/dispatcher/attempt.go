package dispatcher

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/sender"
	"github.com/hookline/hookline/internal/tracing"
	"github.com/hookline/hookline/policy"
)

// sent is a request that has been made.
type sent struct {
	sender.Result
	attempt events.Attempt
	ended   time.Time
}

// attempt sends the job's request, records the outcome, and returns the way to
// end the job. The caller has the log's turn.
func (j *job) attempt(hook *registry.Webhook, freeSlot func(*sent)) (end func()) {
	rules, _ := j.policy() // withoutAttempt has found it.
	s := j.send(hook, rules)
	if rules.ActionFor(s.Outcome) == policy.Disable {
		defer freeSlot(s) // Or the next request in line would leave before the webhook is disabled.
	} else {
		freeSlot(s)
	}
	if j.run.working.Err() != nil {
		return j.drop // The request was cut off by us, which says nothing of the receiver.
	}
	if j.schemeIsReplaced() {
		return j.settle()
	}

	data := j.decide(rules, s)
	fact := events.Fact{ID: s.attempt.ID, Time: s.ended, Scheme: j.fact.Scheme, Subject: j.fact.Subject, Data: data}
	j.log.progress = j.log.merge(progressAfter(data))
	j.observe(data)
	switch {
	case j.manual != nil:
		end = j.concludeManual(fact, data)
	case data.NextAttemptDate.IsZero():
		end = j.conclude(rules, data, &fact)
	case j.record(fact) != nil:
		end = j.drop
	default:
		end = j.park()
	}
	j.endpoint.health.note(hook, data)
	return end
}

func (j *job) send(hook *registry.Webhook, rules *policy.Policy) *sent {
	began := time.Now()
	s := &sent{attempt: events.Attempt{
		ID: events.NewID(), Number: j.log.Attempts + 1, Trigger: events.Automatic, URL: hook.URL, CreatedDate: events.Instant(began),
	}}
	kind, since := "first", j.fact.Time
	if j.manual != nil {
		kind, s.attempt.Trigger = "manual", events.Manual
	} else if j.log.Automatic > 0 {
		kind, since = "retry", j.log.Due
	}
	j.run.Metrics.AttemptDelay.WithLabelValues(kind).Observe(began.Sub(since).Seconds())

	target, own := hook.Target()
	header := http.Header{
		"Content-Type":        {"application/json"},
		"User-Agent":          {j.run.UserAgent},
		"Hookline-Event-Id":   {j.request.EventID},
		"Hookline-Event-Type": {j.request.EventType},
		"Hookline-Attempt-Id": {s.attempt.ID.String()},
		"Hookline-Attempt":    {strconv.Itoa(s.attempt.Number)},
	}
	span := j.run.Tracer.Start(j.request, header)
	maps.Copy(header, own)
	hook.Signer(began).Sign(header, j.fact.Subject, began, []byte(j.request.Payload))
	s.Result = j.run.Sender.Send(j.run.working, sender.Request{
		URL: target, Header: header, Body: j.request.Payload,
		Timeout: rules.Timeout.Std(), ConnectTimeout: rules.ConnectTimeout.Std(),
	})

	s.ended = events.Now()
	span.End(tracing.Outcome{
		Scheme: j.fact.Scheme, LogID: j.fact.Subject, Host: target.Hostname(),
		Number: s.attempt.Number, StatusCode: s.StatusCode, Failure: string(s.Failure),
	})
	s.attempt.DurationMs = float64(time.Since(began).Microseconds()) / 1000
	s.attempt.ReasonPhrase, s.attempt.Response = hook.Scrub(s.ReasonPhrase), hook.Scrub(s.Response)
	if s.StatusCode != 0 {
		s.attempt.StatusCode = new(s.StatusCode)
	}
	return s
}

// decide asks the policy what the outcome means.
func (j *job) decide(rules *policy.Policy, s *sent) *events.DeliveryAttempted {
	data := &events.DeliveryAttempted{
		WebhookID: j.request.Webhook.ID, EventID: j.request.EventID, EventType: j.request.EventType,
		Attempt: s.attempt, AutomaticAttempts: j.log.Automatic, RetryAfter: s.RetryAfter, Run: j.run.id,
	}
	if j.manual != nil {
		data.Action, data.RequestID = rules.ActionFor(s.Outcome), j.fact.ID
	} else {
		history := j.log.history()
		if history.Attempts++; history.Attempts == 1 {
			history.FirstAttempt = s.attempt.CreatedDate
		}
		history.Draw = rand.Float64() //nolint:gosec // Jitter guards no secret.
		decision := rules.Decide(history, s.Outcome, s.ended)
		data.AutomaticAttempts, data.Action, data.Clamped = history.Attempts, decision.Action, decision.Last
		data.NextAttemptDate = events.Instant(decision.Next)
	}
	if data.Attempt.IsSuccessful = data.Action == policy.Acknowledge; !data.Attempt.IsSuccessful {
		data.Attempt.FailureReason = new(cmp.Or(s.Failure, policy.FailureStatus))
	}
	return data
}

func (j *job) observe(data *events.DeliveryAttempted) {
	outcome := "success"
	if reason := data.Attempt.FailureReason; reason != nil {
		outcome = string(*reason)
	}
	j.run.Metrics.Attempts.WithLabelValues(outcome).Inc()
	j.run.Metrics.AttemptDuration.Observe(data.Attempt.DurationMs / 1000)
	j.run.Log.Debug().Str("scheme", j.fact.Scheme).Str("log", j.fact.Subject).Int("attempt", data.Attempt.Number).
		Str("outcome", outcome).Str("reason", data.Attempt.ReasonPhrase).Msg("attempted")
}
