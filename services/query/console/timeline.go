package console

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hookline/hookline/policy"
)

// retry is one line of the timeline of an event whose every attempt fails.
type retry struct {
	Number int
	// Wait runs from the end of the attempt before, and At from the start of the first.
	Wait, At between
	// Perhaps is set if jitter or slow attempts can end the retries before it.
	Perhaps bool
	// Length is the wait's bar, in percent, on a scale on which both seconds and days show.
	Length float64
}

type between struct{ Least, Most time.Duration }

func (b between) String() string {
	if b.Least == b.Most {
		return policy.Duration(b.Least).String()
	}
	unit := time.Millisecond
	if b.Least >= time.Hour {
		unit = time.Minute
	} else if b.Least >= time.Minute {
		unit = time.Second
	}
	return fmt.Sprintf("%s to %s", policy.Duration(b.Least.Truncate(unit)), policy.Duration((b.Most + unit - 1).Truncate(unit)))
}

// timeline lists the retries that can come. It plays the policy twice: as fast as it can go, and as slowly.
func timeline(p policy.Policy) (retries []retry) {
	const instant = time.Nanosecond // No attempt takes no time, so one that is due at the window's very end is never made.
	fastest, sure := play(p, instant, 0), len(play(p, p.Timeout.Std(), 1))
	endless := p
	endless.Window, endless.DisableAfter = 0, policy.DisableAfter{}
	slowest := play(endless, p.Timeout.Std(), 1)

	longest := time.Hour
	for i, start := range fastest {
		wait := p.Schedule[i].Std()
		r := retry{Number: i + 2, Wait: between{wait, wait + p.MaxJitter(i).Std()}, At: between{start.Truncate(time.Microsecond), slowest[i]}, Perhaps: i >= sure}
		if p.Window > 0 {
			r.At.Most = min(r.At.Most, p.Window.Std())
		}
		retries, longest = append(retries, r), max(longest, wait)
	}
	for i, r := range retries {
		retries[i].Length = math.Ceil(100 * math.Log1p(r.Wait.Least.Seconds()) / math.Log1p(longest.Seconds()))
	}
	return retries
}

// play returns when each retry starts, if every attempt takes so long and fails in a way that is retried, and no other event fails.
func play(p policy.Policy, takes time.Duration, draw float64) (starts []time.Duration) {
	outcome, ok := retriedOutcome(p)
	first := time.Unix(0, 0)
	for start, attempts := first, 1; ok; attempts++ {
		end := start.Add(takes)
		start = p.Decide(policy.History{Attempts: attempts, FirstAttempt: first, Draw: draw}, outcome, end).Next
		if start.IsZero() || p.DisableAfter.Reached(attempts, end.Sub(first)) {
			break
		}
		starts = append(starts, start.Sub(first))
	}
	return starts
}

func retriedOutcome(p policy.Policy) (policy.Outcome, bool) {
	outcomes := []policy.Outcome{{Failure: policy.FailureTimeout}, {Failure: policy.FailureConnection}}
	for code := 200; code <= 599; code++ {
		outcomes = append(outcomes, policy.Outcome{StatusCode: code})
	}
	i := slices.IndexFunc(outcomes, func(o policy.Outcome) bool { return p.ActionFor(o) == policy.Retry })
	return outcomes[max(i, 0)], i >= 0
}

// summary describes a policy in a line of a list.
func summary(p policy.Policy) string {
	retries := timeline(p)
	if retries == nil {
		return "1 attempt, and no retry"
	}
	span, unit := retries[len(retries)-1].At.Least, time.Minute
	if span >= time.Hour {
		unit = time.Hour
	}
	text := fmt.Sprintf("%d attempts in about %s", len(retries)+1, policy.Duration(span.Round(unit)))
	if p.DisableAfter.Enabled() {
		text += fmt.Sprintf("; can %s the webhook", p.DisableAfter.Action)
	}
	return text
}

// exceptions says what makes a delivery go otherwise than its timeline.
func exceptions(p policy.Policy) (notes []string) {
	if failing := outcomesThat(p, policy.Fail); failing != "" {
		notes = append(notes, "Not retried: "+failing+".")
	}
	if disabling := outcomesThat(p, policy.Disable); disabling != "" {
		notes = append(notes, "Not retried, and the webhook is disabled at once: "+disabling+".")
	}
	if p.Window > 0 && len(p.Schedule) > 0 {
		notes = append(notes, fmt.Sprintf("No retry starts more than %s after the first attempt.", p.Window))
	}
	if len(p.RetryAfter.On) > 0 && len(p.Schedule) > 0 {
		notes = append(notes, "On "+english.OxfordWordSeries(p.RetryAfter.On, "or")+", a Retry-After header can ask for a longer wait.")
	}
	return notes
}

// outcomesThat names the outcomes that lead to an action, such as "3xx, 4xx (but for 429)".
func outcomesThat(p policy.Policy, action policy.Action) string {
	var names []string
	keys := slices.Sorted(maps.Keys(p.Outcomes))
	for _, key := range keys {
		class := key[:1] + "xx"
		if p.Outcomes[key] != action || key != class && p.Outcomes[class] == action {
			continue
		}
		others := slices.DeleteFunc(slices.Clone(keys), func(code string) bool { return code[0] != key[0] || p.Outcomes[code] == action })
		switch {
		case key == "connection":
			key = "a failed connection"
		case key == "timeout":
			key = "a timeout"
		case key == class && len(others) > 0:
			key += " (but for " + english.OxfordWordSeries(others, "and") + ")"
		}
		names = append(names, key)
	}
	return strings.Join(names, ", ")
}

// loss says when failures cost the webhook itself, or is empty.
func loss(rule policy.DisableAfter) string {
	if !rule.Enabled() {
		return ""
	}
	var conditions []string
	if rule.ConsecutiveFailures > 0 {
		conditions = append(conditions, "has had "+english.Plural(rule.ConsecutiveFailures, "failed attempt", "")+" in a row")
	}
	if rule.FailingFor > 0 {
		conditions = append(conditions, "has been failing for "+rule.FailingFor.String())
	}
	return fmt.Sprintf("The webhook is %sd once it %s, which ends its retries. The attempts of all its events count.", rule.Action, strings.Join(conditions, " and "))
}
