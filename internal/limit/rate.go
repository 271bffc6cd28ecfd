package limit

import "time"

// longestSpan keeps the time of any number of events from overflowing.
const longestSpan = 365 * 24 * time.Hour

// Rate is a limit in events a second, above zero. It is a token bucket that holds one second's worth, and at
// least one event. A bucket's whole state is the time at which it is full again, so the zero time is a full one.
type Rate float64

// Span is the time in which the rate allows so many events.
func (r Rate) Span(events int) time.Duration {
	return time.Duration(min(float64(events)*float64(time.Second)/float64(r), float64(longestSpan)))
}

// Burst is the time in which an empty bucket fills.
func (r Rate) Burst() time.Duration { return max(time.Second, r.Span(1)) }

// Take returns when a bucket is full again, after events that came at a time.
func (r Rate) Take(full, at time.Time, events int) time.Time {
	return later(full, at).Add(r.Span(events))
}

// Wait returns how long the last events that a bucket has taken must wait for their tokens. It is not positive if they need not.
func (r Rate) Wait(full, now time.Time) time.Duration { return full.Sub(now) - r.Burst() }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
