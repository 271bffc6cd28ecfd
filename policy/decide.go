package policy

import (
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// RetryAfterHorizon is the longest wait that Retry-After can ask of a
	// policy without a window.
	RetryAfterHorizon = 24 * time.Hour

	// LastAttemptGrace is how late a clamped last attempt may start. It is due
	// at the window's very end, so without this it could never be made.
	LastAttemptGrace = 5 * time.Second

	keyTimeout    = "timeout"
	keyConnection = "connection"
)

// FailureReason says why an attempt failed.
type FailureReason string

// The reasons. All but status and timeout follow the policy's "connection" outcome.
const (
	FailureStatus     FailureReason = "status"
	FailureTimeout    FailureReason = "timeout"
	FailureConnection FailureReason = "connection"
	FailureDNS        FailureReason = "dns"
	FailureTLS        FailureReason = "tls"
	FailureBlocked    FailureReason = "blocked"  // by the address guard
	FailureToken      FailureReason = "token"    // no OAuth2 token could be fetched
	FailureDenied     FailureReason = "denied"   // a broker refused the credentials, or their right to publish
	FailureUnrouted   FailureReason = "unrouted" // no stream or queue takes the message
	FailureRejected   FailureReason = "rejected" // a broker would not store the message
)

// FailureReasons lists them all.
func FailureReasons() []FailureReason {
	return []FailureReason{
		FailureStatus, FailureTimeout, FailureConnection, FailureDNS, FailureTLS, FailureBlocked,
		FailureToken, FailureDenied, FailureUnrouted, FailureRejected,
	}
}

// Outcome is what came of one attempt.
type Outcome struct {
	// StatusCode is 0 when no response came. Any other value outranks Failure.
	StatusCode int
	// Failure is set when no response came.
	Failure FailureReason
	// RetryAfter is the response's header as it was sent.
	RetryAfter string
	// Acknowledged is the success of a destination that has no status codes, such as a broker.
	Acknowledged bool
}

// History is what a decision needs to know of a log.
type History struct {
	// Attempts counts automatic attempts, the one being decided included.
	Attempts int
	// FirstAttempt is when the first of them started.
	FirstAttempt time.Time
	// Last carries an earlier Decision.Last.
	Last bool
	// Draw is random in [0, 1), and picks the jitter.
	Draw float64
}

// Decision is what follows an attempt.
type Decision struct {
	Action Action
	// Next is when the next attempt is due, or zero if none follows.
	Next time.Time
	// Last means that Retry-After was clamped, and Next is the one last attempt.
	Last bool
	// Exhausted means that Action is Retry but no attempt follows.
	Exhausted bool
}

// ActionFor looks an outcome up in the policy. A code outside 200 to 599 is
// treated as a 5xx, as RFC 9110 asks for invalid ones.
func (p Policy) ActionFor(o Outcome) Action {
	switch code := o.StatusCode; {
	case code == 0 && o.Acknowledged:
		return Acknowledge
	case code == 0 && o.Failure == FailureTimeout:
		return p.Outcomes[keyTimeout]
	case code == 0:
		return p.Outcomes[keyConnection]
	case code >= 200 && code <= 599:
		var digits [3]byte
		if action, ok := p.Outcomes[string(strconv.AppendInt(digits[:0], int64(code), 10))]; ok {
			return action
		}
	}
	return p.Outcomes[classOf(o.StatusCode)]
}

var classes = [...]string{"2xx", "3xx", "4xx", "5xx"}

func classOf(code int) string {
	if code < 200 || code > 599 {
		return "5xx"
	}
	return classes[code/100-2]
}

// Decide says what follows an automatic attempt that ended at now. It does not
// allocate unless the action is Retry.
func (p Policy) Decide(h History, o Outcome, now time.Time) Decision {
	if action := p.ActionFor(o); action != Retry {
		return Decision{Action: action}
	}
	exhausted := Decision{Action: Retry, Exhausted: true}
	if h.Last || h.Attempts >= p.MaxAttempts() {
		return exhausted
	}
	step := max(h.Attempts, 1) - 1
	next := now.Add(p.Schedule[step].Std() + time.Duration(min(max(h.Draw, 0), 1)*float64(p.MaxJitter(step))))

	// Without a window the limit binds the header alone: a scheduled wait of
	// more than 24 hours must not end a log whose receiver asked for 3 seconds.
	limit := later(now.Add(RetryAfterHorizon), next)
	switch {
	case p.Window > 0 && h.FirstAttempt.IsZero():
		limit = now.Add(p.Window.Std())
	case p.Window > 0:
		limit = h.FirstAttempt.Add(p.Window.Std())
	}

	asked := p.RetryAfter.asked(o, now)
	next = later(next, asked)
	switch {
	case !next.After(limit):
		return Decision{Action: Retry, Next: next}
	case asked.After(now) && p.RetryAfter.BeyondWindow == Clamp && limit.After(now):
		return Decision{Action: Retry, Next: limit, Last: true}
	default:
		return exhausted
	}
}

// WindowClosed reports that no automatic attempt may start at now. It is false
// before the first attempt. A clamped last attempt gets LastAttemptGrace.
func (p Policy) WindowClosed(h History, now time.Time) bool {
	if p.Window == 0 || h.Attempts == 0 || h.FirstAttempt.IsZero() {
		return false
	}
	end := h.FirstAttempt.Add(p.Window.Std())
	if h.Last {
		end = end.Add(LastAttemptGrace)
	}
	return now.After(end)
}

// Covers reports whether the header counts on a response with this code.
func (r RetryAfter) Covers(code int) bool {
	return code != 0 && (slices.Contains(r.On, strconv.Itoa(code)) || slices.Contains(r.On, classOf(code)))
}

// asked is the time that the header names, or zero if it is junk or does not count.
func (r RetryAfter) asked(o Outcome, now time.Time) time.Time {
	header := strings.TrimSpace(o.RetryAfter)
	if header == "" || !r.Covers(o.StatusCode) {
		return time.Time{}
	}
	// Beyond what HTTP defines, receivers send fractions, such as 2.0, and the dates of mail and of JSON.
	if strings.Trim(header, "0123456789.") == "" {
		seconds, _ := strconv.ParseFloat(header, 64) // Zero for junk, and infinite on overflow.
		return now.Add(time.Duration(math.Ceil(min(seconds, math.MaxInt32))) * time.Second)
	}
	if date, err := http.ParseTime(header); err == nil {
		return date
	}
	for _, layout := range []string{"Mon, 2 Jan 2006 15:04:05 -0700", "Mon, 2 Jan 2006 15:04:05 GMT", "Mon, 2 Jan 2006 15:04:05 UTC", time.RFC3339} {
		if date, err := time.Parse(layout, header); err == nil {
			return date.UTC()
		}
	}
	return time.Time{}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
