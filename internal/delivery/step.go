package delivery

import (
	"cmp"
	"slices"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

// Standing is what has become of a delivery's webhook.
type Standing int

// The standings.
const (
	Active Standing = iota
	Paused
	Disabled
	Deleted
	// SchemeDeleted leaves nobody to tell, and a later scheme with the same id must not read new facts.
	SchemeDeleted
)

// Gone is the reason of a log that is cancelled for lack of its payload.
type Gone string

// The reasons.
const (
	Erased Gone = "the payload was erased"
	// Lost is a sealed payload that a power cut has taken.
	Lost Gone = "the sealed payload is no longer stored"
)

// Input is what a step knows, beside the state.
type Input struct {
	*Delivery
	// Policy is the one under which the log began.
	Policy  *policy.Policy
	Webhook Standing
	// Gone, unless empty, says why there is no payload to send.
	Gone Gone
	// Polled is set if the receiver fetches its messages. It then decides when, and not the policy's schedule.
	Polled bool
	// Slot is set while the webhook's limits allow this delivery a request.
	Slot bool
	// Result is set in the step that follows [Send].
	Result *Result
}

// Result is what came of [Send].
type Result struct {
	// Attempt lacks only the policy's verdict.
	Attempt events.Attempt
	Outcome policy.Outcome
	// Draw is random in [0, 1), and picks the jitter.
	Draw float64
	// Run names the dispatcher's run.
	Run string
}

// Action is a kind of [Command].
type Action int

// The actions. A step's last command is one of the last four, and no other is.
const (
	// Record appends the facts to the record.
	Record Action = iota
	// DeadLetter publishes the one fact as a dead letter.
	DeadLetter
	// Send makes an attempt.
	Send
	// Queue waits for a slot.
	Queue
	// Sleep waits until the state's due time.
	Sleep
	// Finish lets go of the delivery for good.
	Finish
)

// Command is one thing to do. It must be durable before the next begins.
type Command struct {
	Action Action
	Facts  []events.Fact
}

// Step says what to do with a delivery now, and returns the state that holds
// once that is done. After [Send], now is when the attempt ended.
func Step(s State, in Input, now time.Time) (State, []Command) {
	var commands []Command
	switch now = events.Instant(now); {
	case in.Webhook == SchemeDeleted:
		commands = only(Finish)
	case in.Manual != nil:
		s.Attempts = max(s.Attempts, in.Manual.Attempts)
		commands = in.manual(s, now)
	case in.Result != nil:
		commands = in.attempted(s, now)
	default:
		commands = in.automatic(s, now)
	}
	for _, command := range commands {
		for _, fact := range command.Facts {
			s = s.Apply(fact)
		}
	}
	return s, commands
}

func only(action Action) []Command { return []Command{{Action: action}} }

func (in Input) automatic(s State, now time.Time) []Command {
	switch {
	case s.Ended:
		return only(Finish)
	case s.Last.Action != "":
		return in.end(in.verdict(s), now)
	case in.Request.TransformError != "":
		return in.end(in.ending(s, events.Failed, "the transformation failed: "+in.Request.TransformError), now)
	case in.Gone != "":
		return in.end(in.ending(s, events.Cancelled, string(in.Gone)), now)
	case in.Webhook == Deleted:
		return in.end(in.ending(s, events.Cancelled, "the webhook was deleted"), now)
	case in.Webhook == Disabled:
		return in.end(in.ending(s, events.Skipped, "the webhook is disabled"), now)
	case in.Polled:
	case s.Due.After(now):
		return only(Sleep)
	case in.Policy.WindowClosed(s.history(), now):
		return in.end(in.ending(s, events.Exhausted, "the policy's window closed before the next attempt could start"), now)
	}
	return in.sendOrQueue()
}

func (in Input) sendOrQueue() []Command {
	if in.Slot && in.Webhook == Active {
		return only(Send)
	}
	return only(Queue)
}

// attempted asks the policy what an automatic attempt's outcome means.
func (in Input) attempted(s State, now time.Time) []Command {
	history := s.history()
	if history.Attempts++; history.Attempts == 1 {
		history.FirstAttempt = in.Result.Attempt.CreatedDate
	}
	history.Draw = in.Result.Draw
	decision := in.Policy.Decide(history, in.Result.Outcome, now)
	data := in.outcome(decision.Action)
	data.AutomaticAttempts, data.NextAttemptDate, data.Clamped = history.Attempts, events.Instant(decision.Next), decision.Last
	fact := in.fact(data.Attempt.ID, now, data)
	if decision.Next.IsZero() {
		return in.end(in.verdict(s.Apply(fact)), now, fact)
	}
	if in.Gone != "" {
		return in.end(in.ending(s.Apply(fact), events.Cancelled, string(in.Gone)), now, fact)
	}
	return []Command{{Record, []events.Fact{fact}}, {Action: Sleep}}
}

// manual makes one attempt, and leaves the schedule alone.
func (in Input) manual(s State, now time.Time) []Command {
	switch {
	case in.Result != nil:
	case slices.Contains(s.Answered, in.ID), in.Webhook == Deleted, in.Webhook == Disabled, in.Gone != "":
		return only(Finish)
	default:
		return in.sendOrQueue()
	}
	data := in.outcome(in.Policy.ActionFor(in.Result.Outcome))
	data.AutomaticAttempts, data.RequestID = s.Automatic, in.ID
	fact := in.fact(data.Attempt.ID, now, data)
	fact.Actor = in.Actor
	if data.Attempt.IsSuccessful && in.Manual.Status != events.Delivered {
		return in.end(in.ending(s.Apply(fact), events.Delivered, ""), now, fact)
	}
	return []Command{{Record, []events.Fact{fact}}, {Action: Finish}}
}

func (in Input) outcome(action policy.Action) *events.DeliveryAttempted {
	data := &events.DeliveryAttempted{
		WebhookID: in.Request.Webhook.ID, EventID: in.Request.EventID, EventType: in.Request.EventType,
		Attempt: in.Result.Attempt, Action: action, RetryAfter: in.Result.Outcome.RetryAfter, Run: in.Result.Run,
	}
	if data.SubjectHash = in.Request.SubjectHash; data.Attempt.Response != "" {
		data.Sealed = in.Request.Sealed
	}
	if data.Attempt.IsSuccessful = action == policy.Acknowledge; !data.Attempt.IsSuccessful {
		data.Attempt.FailureReason = new(cmp.Or(in.Result.Outcome.Failure, policy.FailureStatus))
	}
	return data
}

// verdict is how a log ends after its last automatic attempt.
func (in Input) verdict(s State) *events.DeliveryFinished {
	if s.Last.Action == policy.Acknowledge {
		return in.ending(s, events.Delivered, "")
	}
	finished := in.ending(s, events.Failed, "the policy does not retry this outcome")
	if s.Last.Action == policy.Retry {
		finished = in.ending(s, events.Exhausted, "the policy allows no further attempt")
	}
	finished.LastStatusCode, finished.LastReasonPhrase = s.Last.StatusCode, s.Last.ReasonPhrase
	return finished
}

func (in Input) ending(s State, status events.Status, reason string) *events.DeliveryFinished {
	return &events.DeliveryFinished{
		WebhookID: in.Request.Webhook.ID, EventID: in.Request.EventID, EventType: in.Request.EventType,
		Status: status, Attempts: s.Attempts, Reason: reason,
		Discarded: status == events.Exhausted && in.Policy.OnExhausted == policy.Discard,
	}
}

// end records a log's end, after the attempt that caused it if there is one.
// Both have the same time, so that at no instant is a log over but not ended.
func (in Input) end(finished *events.DeliveryFinished, now time.Time, attempted ...events.Fact) (commands []Command) {
	id := events.DeriveID(now, uint64(finished.Attempts), in.ID) //nolint:gosec // A count.
	if (finished.Status == events.Exhausted || finished.Status == events.Failed) && in.Policy.OnExhausted == policy.DeadLetter {
		letter := in.fact(events.DeriveID(now, 0, id), now, &events.DeliveryDeadLettered{Request: *in.Request, Outcome: *finished})
		if attempted != nil {
			commands, attempted = []Command{{Record, attempted}}, nil
		}
		commands = append(commands, Command{DeadLetter, []events.Fact{letter}})
	}
	return append(commands, Command{Record, append(attempted, in.fact(id, now, finished))}, Command{Action: Finish})
}
