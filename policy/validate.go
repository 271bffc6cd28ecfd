package policy

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// The limits of a policy.
const (
	MaxWaits   = 100
	MinWait    = Duration(100 * time.Millisecond)
	MaxWait    = Duration(30 * day)
	MinTimeout = Duration(time.Millisecond)
	MaxTimeout = Duration(10 * time.Minute)
	MaxWindow  = Duration(365 * day)
)

var statusKey = regexp.MustCompile(`^[2-5](xx|\d\d)$`)

// Validate refuses a policy that is impossible or past a limit, naming the
// field. Resolve calls it; only a Policy built by hand needs it again.
func (p Policy) Validate() error {
	return cmp.Or(
		within("timeout", p.Timeout, MinTimeout, MaxTimeout),
		p.validateConnect(),
		p.validateWaits(),
		within("window", p.Window, 0, MaxWindow),
		p.validateOutcomes(),
		p.RetryAfter.validate(),
		oneOf("onExhausted", p.OnExhausted, Retain, DeadLetter, Discard),
		p.DisableAfter.validate(),
		oneOf("acknowledgment", p.Acknowledgment, Receipt, DurableAcceptance, CompletedProcessing),
	)
}

func (p Policy) validateConnect() error {
	if p.ConnectTimeout > p.Timeout {
		return invalid("connectTimeout", "%s is longer than the timeout of %s, which includes it", p.ConnectTimeout, p.Timeout)
	}
	return within("connectTimeout", p.ConnectTimeout, MinTimeout, MaxTimeout)
}

func (p Policy) validateWaits() error {
	jitter := p.Jitter
	switch {
	case len(p.Schedule) > MaxWaits:
		return invalid("schedule", "%d waits are too many; the most is %d", len(p.Schedule), MaxWaits)
	case !(jitter.Share >= 0 && jitter.Share <= 1):
		return invalid("jitter", "%v is not a share from 0 to 1; write 10%% as 0.1", jitter.Share)
	case len(jitter.PerWait) > 0 && jitter.Share != 0:
		return invalid("jitter", "is a share or a list, never both")
	case len(jitter.PerWait) > 0 && len(jitter.PerWait) != len(p.Schedule):
		return invalid("jitter", "the list has length %d and the schedule %d; give one entry for each wait", len(jitter.PerWait), len(p.Schedule))
	}
	for i, wait := range p.Schedule {
		if err := cmp.Or(
			within(indexed("schedule", i), wait, MinWait, MaxWait),
			within(indexed("jitter", i), p.MaxJitter(i), 0, MaxWait),
		); err != nil {
			return err
		}
	}
	return nil
}

func (p Policy) validateOutcomes() error {
	for _, key := range slices.Concat(classes[:], []string{keyTimeout, keyConnection}) {
		if p.Outcomes[key] == "" {
			return invalid("outcomes."+key, "needs an action")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(p.Outcomes)) {
		action, field := p.Outcomes[key], "outcomes."+key
		unanswered := key == keyTimeout || key == keyConnection
		if !unanswered && !statusKey.MatchString(key) {
			return invalid("outcomes", "%.40q is not an outcome; use a code from 200 to 599, a class from 2xx to 5xx, timeout or connection", key)
		}
		if unanswered && action == Acknowledge {
			return invalid(field, "cannot be acknowledge, because no response came")
		}
		if err := oneOf(field, action, Acknowledge, Retry, Fail, Disable); err != nil {
			return err
		}
	}
	for code := 200; code <= 599; code++ {
		if p.ActionFor(Outcome{StatusCode: code}) == Acknowledge {
			return nil
		}
	}
	return invalid("outcomes", "no code is acknowledged, so no delivery could succeed")
}

func (r RetryAfter) validate() error {
	for _, key := range r.On {
		if !statusKey.MatchString(key) {
			return invalid("retryAfter.on", "%.40q is not a code from 200 to 599 or a class such as 5xx", key)
		}
	}
	return oneOf("retryAfter.beyondWindow", r.BeyondWindow, Exhaust, Clamp)
}

func (d DisableAfter) validate() error {
	if d.ConsecutiveFailures < 0 {
		return invalid("disableAfter.consecutiveFailures", "%d is negative", d.ConsecutiveFailures)
	}
	return cmp.Or(
		within("disableAfter.failingFor", d.FailingFor, 0, MaxWindow),
		oneOf("disableAfter.action", d.Action, DisableWebhook, DeleteWebhook),
	)
}

func within(field string, d, least, most Duration) error {
	switch {
	case d < least:
		return invalid(field, "%s is too short; the least is %s", d, least)
	case d > most:
		return invalid(field, "%s is too long; the most is %s", d, most)
	}
	return nil
}

func oneOf[T ~string](field string, value T, allowed ...T) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	names := make([]string, len(allowed))
	for i, name := range allowed {
		names[i] = string(name)
	}
	return invalid(field, "%.40q is not one of %s", value, strings.Join(names, ", "))
}

func indexed(field string, i int) string { return fmt.Sprintf("%s[%d]", field, i) }

// FieldError is a fault in what a user wrote.
type FieldError struct {
	// Field is a path such as policy.schedule[2].
	Field   string
	Problem string
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Problem }

func invalid(field, format string, args ...any) error {
	return &FieldError{Field: strings.TrimSuffix("policy."+field, "."), Problem: fmt.Sprintf(format, args...)}
}
