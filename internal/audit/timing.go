package audit

import (
	"slices"
	"time"

	"github.com/hookline/hookline/policy"
)

const (
	// rounding covers the record's whole microseconds.
	rounding = time.Millisecond
	// windowSlack covers the time between the dispatcher's look at the window and its dating of the attempt.
	windowSlack = 250 * time.Millisecond
	lateAfter   = time.Second
	// forever is past the longest Retry-After that a policy reads in seconds.
	forever = policy.Duration(100 * 365 * 24 * time.Hour)
)

// anyHistory reports whether test holds for a history from which the dispatcher
// can have decided attempt number count. There is one, unless a crash repeated an attempt.
func (t *trial) anyHistory(count int, test func(policy.History) bool) bool {
	for _, first := range t.attempts[1] {
		h := policy.History{Attempts: count, FirstAttempt: first.Began}
		if count == 1 && test(h) {
			return true
		}
		for _, before := range t.attempts[count-1] {
			if h.Last = before.Clamped; test(h) {
				return true
			}
		}
	}
	return false
}

// decision checks the due time that an attempt recorded, which chance may put anywhere between two bounds.
func (t *trial) decision(s *step) {
	allowed := t.anyHistory(s.Count, func(h policy.History) bool {
		least := t.rules.Decide(h, s.Outcome, s.At)
		h.Draw = 1
		most := t.rules.Decide(h, s.Outcome, s.At)
		latest := most.Next
		if most.Exhausted {
			latest = h.FirstAttempt.Add(t.rules.Window.Std())
		}
		switch {
		case s.Due.IsZero():
			return least.Exhausted || most.Exhausted
		case least.Exhausted && most.Exhausted, s.Clamped && !least.Last && !most.Last, !s.Clamped && least.Last && most.Last:
			return false
		}
		return least.Next.Sub(s.Due) <= rounding && s.Due.Sub(latest) <= rounding
	})
	switch {
	case allowed:
	case s.Due.IsZero():
		t.breach(s, WrongEnding, "no attempt was to follow number %d, though the policy asks for one", s.Count)
	default:
		t.breach(s, WrongWait, "attempt %d set the next for %s later, which the policy does not give", s.Count, rounded(s.Due.Sub(s.At)))
	}
}

// timing checks when an attempt really began, whatever the one before had set.
func (t *trial) timing(s *step) {
	if s.Count == 1 {
		t.lateness(s, t.request.At)
		return
	}
	candidates := t.attempts[s.Count-1]
	at := slices.IndexFunc(candidates, func(before *step) bool {
		rule, _ := t.tooSoon(before, s)
		return rule == ""
	})
	before := candidates[max(at, 0)]
	waited := rounded(s.Began.Sub(before.At))
	switch rule, wait := t.tooSoon(before, s); rule {
	case TooEarly:
		t.breach(s, rule, "attempt %d began %s after the one before, and the policy waits %s", s.Count, waited, rounded(wait))
	case RetryAfter:
		t.breach(s, rule, "attempt %d began %s after an answer with Retry-After %.40q", s.Count, waited, before.Outcome.RetryAfter)
	}
	if !t.anyHistory(s.Count, func(h policy.History) bool { return !t.rules.WindowClosed(h, s.Began.Add(-windowSlack)) }) {
		t.breach(s, AfterWindow, "attempt %d began %s after the first, and the window is %s", s.Count, rounded(s.Began.Sub(t.attempts[1][0].Began)), t.rules.Window)
	}
	t.lateness(s, candidates[len(candidates)-1].Due)
}

// tooSoon returns the rule, if any, that s breaks by its distance from before, and the wait that the rule sets.
func (t *trial) tooSoon(before, s *step) (Rule, time.Duration) {
	waited := s.Began.Sub(before.At) + rounding
	if before.Clamped { // The window's end then outranks both the schedule and the header.
		if wait := before.Due.Sub(before.At); waited < wait {
			return TooEarly, wait
		}
		return "", 0
	}
	if wait := t.rules.Schedule[before.Count-1].Std(); waited < wait {
		return TooEarly, wait
	}
	unbounded := *t.rules
	unbounded.Window, unbounded.RetryAfter.BeyondWindow = forever, policy.Clamp
	asked := unbounded.Decide(policy.History{Attempts: before.Count}, before.Outcome, before.At).Next
	if wait := asked.Sub(before.At); waited < wait {
		return RetryAfter, wait
	}
	return "", 0
}

func (t *trial) lateness(s *step, due time.Time) {
	if late := s.Began.Sub(due); late > lateAfter {
		t.report.Late++
		t.report.MostLateMs = max(t.report.MostLateMs, late.Milliseconds())
	}
}
