package dispatcher

import (
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/policy"
)

func (j *job) ending(status events.Status, reason string) *events.DeliveryFinished {
	return &events.DeliveryFinished{
		WebhookID: j.request.Webhook.ID, EventID: j.request.EventID, EventType: j.request.EventType,
		Status: status, Attempts: j.log.Attempts, Reason: reason,
	}
}

// conclude ends a log after its last automatic attempt, whose fact is nil if it is recorded already.
func (j *job) conclude(rules *policy.Policy, last *events.DeliveryAttempted, fact *events.Fact) (end func()) {
	if last.Action == policy.Acknowledge {
		return j.finish(rules, j.ending(events.Delivered, ""), fact)
	}
	finished := j.ending(events.Failed, "the policy does not retry this outcome")
	if last.Action == policy.Retry {
		finished = j.ending(events.Exhausted, "the policy allows no further attempt")
	}
	finished.LastStatusCode, finished.LastReasonPhrase = statusCode(last.Attempt), last.Attempt.ReasonPhrase
	return j.finish(rules, finished, fact)
}

// finish records a log's end, after its last attempt if one is given.
func (j *job) finish(rules *policy.Policy, finished *events.DeliveryFinished, attempted *events.Fact) (end func()) {
	if _, ok := j.run.Registry.Scheme(j.fact.Scheme); (!ok && j.lane != nil) || j.schemeIsReplaced() {
		return j.settle() // A deleted scheme's backlog would only leave new facts of it behind.
	}
	var facts []events.Fact
	if attempted != nil {
		facts = append(facts, *attempted)
	}
	exhausted := finished.Status == events.Exhausted
	finished.Discarded = exhausted && rules.OnExhausted == policy.Discard
	if rules.OnExhausted == policy.DeadLetter && (exhausted || finished.Status == events.Failed) {
		// Between the two facts, so that a crash neither loses the letter nor repeats the attempt.
		if j.record(facts...) != nil || j.deadLetter(finished) != nil {
			return j.drop
		}
		facts = nil
	}

	fact := j.finishedFact(finished, attempted)
	facts = append(facts, fact)
	if exhausted && !events.IsOperationalEventType(j.request.EventType) {
		requests, err := j.run.Registry.Announce(events.EventDeliveryExhausted, fact)
		if err != nil {
			j.run.Log.Error().Err(err).Stringer("log", j.logID).Msg("could not announce an exhausted delivery")
		}
		facts = append(facts, requests...)
	}
	if j.record(facts...) != nil {
		return j.drop
	}
	j.run.Metrics.Finished.WithLabelValues(string(finished.Status)).Inc()
	return j.settle()
}

// finishedFact dates the end by the attempt that caused it, so that at no instant is a log over but not ended.
func (j *job) finishedFact(finished *events.DeliveryFinished, attempted *events.Fact) events.Fact {
	fact := events.New(j.fact.Scheme, j.fact.Subject, finished)
	if attempted != nil {
		fact.Time = attempted.Time
	}
	return fact
}

func (j *job) concludeManual(attempted events.Fact, data *events.DeliveryAttempted) (end func()) {
	attempted.Actor = j.fact.Actor
	facts := []events.Fact{attempted}
	if data.Attempt.IsSuccessful && j.manual.Status != events.Delivered {
		facts = append(facts, j.finishedFact(j.ending(events.Delivered, ""), &attempted))
		j.run.Metrics.Finished.WithLabelValues(string(events.Delivered)).Inc()
	}
	if j.record(facts...) != nil {
		return j.drop
	}
	j.log.answered = append(j.log.answered, j.fact.ID)
	return j.settleManual()
}

func (j *job) deadLetter(finished *events.DeliveryFinished) error {
	letter, err := broker.FactMsg(events.New(j.fact.Scheme, j.fact.Subject, &events.DeliveryDeadLettered{Request: *j.request, Outcome: *finished}))
	if err != nil {
		return err
	}
	letter.Subject = events.DeadSubject(j.fact.Scheme, j.request.Webhook.ID)
	letter.Header = nats.Header{jetstream.MsgIDHeader: {j.fact.Subject}}
	_, err = j.run.Broker.Dead.WritePatiently(j.run.working, letter)
	return err
}

// record waits out an outage, rather than forget an attempt that has been made.
func (j *job) record(facts ...events.Fact) error {
	msgs, err := broker.FactMsgs(facts...)
	if err == nil {
		_, err = j.run.Broker.Log.WritePatiently(j.run.working, msgs...)
	}
	if err != nil && j.run.working.Err() == nil {
		j.run.Log.Error().Err(err).Stringer("log", j.logID).Msg("could not record an outcome")
	}
	return err
}

// statusCode is 0 where no response came.
func statusCode(a events.Attempt) int {
	if a.StatusCode == nil {
		return 0
	}
	return *a.StatusCode
}
