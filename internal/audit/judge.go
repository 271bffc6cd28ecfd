package audit

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

// trial holds one log to its policy.
type trial struct {
	report  *Report
	rules   *policy.Policy
	request *step
	// attempts holds the automatic attempts so far, by their count. A crash can give a count several.
	attempts map[int][]*step
	// answers holds, for each manual retry that was asked for, the runs that made it.
	answers map[uuid.UUID][]string
	// ranLast is the run of the latest attempt, and closed holds, for each run that knew the log to be over, why.
	ranLast string
	closed  map[string]*step
	// isOver is set once anything has ended the log, and deserved holds the endings that attempts have earned.
	isOver   bool
	deserved map[events.Status]bool
}

// judge adds to the report what one log's steps, in the order in which they began, show.
func judge(report *Report, policies map[string]*policy.Policy, steps []step) {
	start := slices.IndexFunc(steps, func(s step) bool { return s.Kind == requested })
	if start < 0 || hasGap(steps) {
		report.PartialLogs++
		return
	}
	t := &trial{
		report: report, request: &steps[start], rules: policies[steps[start].Revision],
		attempts: map[int][]*step{}, answers: map[uuid.UUID][]string{}, closed: map[string]*step{}, deserved: map[events.Status]bool{},
	}
	report.Logs++
	if t.rules == nil {
		t.breach(t.request, UnknownPolicy, "the log began under policy %.20q, which the export does not hold", t.request.Revision)
		return
	}
	t.deserved[events.Failed] = t.request.TransformFailed
	// First, because the clock that dated a request may be ahead of the dispatcher's.
	for _, s := range steps {
		if s.Kind == retryRequested {
			t.answers[s.ID] = nil
		}
	}
	for i := range steps {
		switch s := &steps[i]; s.Kind {
		case automatic, manual:
			t.attempt(s)
		case finished:
			t.ending(s)
		}
	}
	if !t.isOver {
		report.OpenLogs++
	}
}

// hasGap reports that steps count attempts which are not among them, as when a purge overtook the export.
func hasGap(steps []step) bool {
	attempts, highest := 0, 0
	for _, s := range steps {
		if s.Kind == automatic && s.Count > highest+1 || s.Kind == finished && s.Count > attempts {
			return true
		}
		if s.Kind == automatic {
			highest = max(highest, s.Count)
		}
		if s.Kind == automatic || s.Kind == manual {
			attempts++
		}
	}
	return false
}

func (t *trial) attempt(s *step) {
	if t.report.Attempts++; t.request.TransformFailed {
		t.breach(s, TooMany, "the log's transformation failed, so it had nothing to send")
	}
	action := t.rules.ActionFor(s.Outcome)
	if s.Action != action || s.Successful != (action == policy.Acknowledge) {
		t.breach(s, WrongAction, "the policy's action for %s is %s, but the attempt has %.20q and isSuccessful %t", outcome(s), action, s.Action, s.Successful)
	}
	if s.Kind == manual {
		t.manual(s)
	} else {
		t.automatic(s, action)
	}
	t.ranLast = s.Run
	switch {
	case action == policy.Acknowledge:
		t.close(s, events.Delivered)
	case s.Kind == manual:
	case action != policy.Retry:
		t.close(s, events.Failed)
	case s.Due.IsZero():
		t.close(s, events.Exhausted)
	}
}

func (t *trial) close(s *step, status events.Status) {
	t.isOver, t.deserved[status] = true, true
	if t.closed[s.Run] == nil || s.Successful {
		t.closed[s.Run] = s
	}
}

func (t *trial) manual(s *step) {
	runs, asked := t.answers[s.Answers]
	switch {
	case !asked:
		t.breach(s, Unrequested, "no delivery.retry_requested fact asks for this manual attempt")
		return
	case slices.Contains(runs, s.Run):
		t.breach(s, TooMany, "manual retry %s was made twice, with no restart between", s.Answers)
		return
	case len(runs) > 0:
		t.report.Repeats++
	}
	t.answers[s.Answers] = append(runs, s.Run)
}

func (t *trial) automatic(s *step, action policy.Action) {
	same := t.attempts[s.Count]
	t.attempts[s.Count] = append(same, s)
	switch end := t.closed[s.Run]; {
	case end != nil && end.Successful:
		t.breach(s, AfterSuccess, "automatic attempt %d followed the success on line %d, with no restart between", s.Count, end.Line)
	case s.Count < 1 || s.Count > t.rules.MaxAttempts():
		t.breach(s, TooMany, "this is automatic attempt %d, and the policy allows %d", s.Count, t.rules.MaxAttempts())
	case end != nil:
		t.breach(s, TooMany, "automatic attempt %d followed the log's end on line %d, with no restart between", s.Count, end.Line)
	case slices.ContainsFunc(same, func(earlier *step) bool { return earlier.Run == s.Run }):
		t.breach(s, TooMany, "automatic attempt %d was made twice, with no restart between", s.Count)
	default:
		if t.isOver || len(same) > 0 {
			t.report.Repeats++
		} else if !s.Polled {
			t.timing(s)
		}
		if action == policy.Retry {
			t.decision(s)
		}
	}
}

func (t *trial) ending(s *step) {
	switch s.Status {
	case events.Skipped, events.Cancelled: // They follow from the webhook's state, which no policy governs.
	case events.Exhausted:
		if !t.deserved[s.Status] && !t.anyHistory(2, func(h policy.History) bool { return t.rules.WindowClosed(h, s.At) }) {
			t.breach(s, WrongEnding, "the log ended as exhausted while an attempt was still due")
		}
	default:
		if !t.deserved[s.Status] {
			t.breach(s, WrongEnding, "the log ended as %.20q, which none of its attempts leads to", s.Status)
		}
	}
	if discard := s.Status == events.Exhausted && t.rules.OnExhausted == policy.Discard; s.Discarded != discard {
		t.breach(s, WrongEnding, "the log ended as %.20q with discarded %t, under onExhausted %s", s.Status, s.Discarded, t.rules.OnExhausted)
	}
	// An ending names no run. If the run before it goes on after it, that is the one that wrote it.
	if t.isOver = true; t.ranLast != "" && t.closed[t.ranLast] == nil {
		t.closed[t.ranLast] = s
	}
}

func (t *trial) breach(s *step, rule Rule, format string, args ...any) {
	t.report.add(Breach{
		Place: Place{t.report.Exports[s.File].File, s.Line}, file: s.File,
		Rule: rule, LogID: s.Log, Detail: fmt.Sprintf(format, args...),
	})
}

func outcome(s *step) string {
	if s.Outcome.StatusCode != 0 {
		return strconv.Itoa(s.Outcome.StatusCode)
	}
	if s.Outcome.Acknowledged {
		return "an acknowledgment"
	}
	return fmt.Sprintf("%.20q", s.Outcome.Failure)
}

func rounded(d time.Duration) time.Duration { return d.Round(time.Millisecond) }
