package contract

import (
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/hookline/hookline/policy"
)

// Retries says how often and when a delivery is tried.
type Retries struct {
	// MaxAttempts includes the first.
	MaxAttempts int    `json:"maxAttempts"`
	Waits       []Wait `json:"waits"`
	Window      Millis `json:"windowMs,omitempty"`
	// ShortestTotal and LongestTotal bound the sum of the waits that a delivery
	// goes through if every attempt fails. LongestSpan adds the attempts' own
	// time: it bounds the start of the first to the start of the last.
	ShortestTotal Millis `json:"shortestTotalMs"`
	LongestTotal  Millis `json:"longestTotalMs"`
	LongestSpan   Millis `json:"longestSpanMs"`
	Text          Text   `json:"text"`
}

// Wait runs from the end of one attempt to the start of the next.
type Wait struct {
	BeforeAttempt int    `json:"beforeAttempt"`
	Min           Millis `json:"minMs"`
	Max           Millis `json:"maxMs"`
}

// totals is what a window leaves of a schedule. The surest attempts fit however
// slow they are; the most fit only with no jitter and instant failures.
type totals struct {
	shortest, longest, span policy.Duration
	surest, most            int
}

func addUp(p policy.Policy) totals {
	t := totals{surest: 1, most: 1}
	fits := func(d policy.Duration) bool { return p.Window == 0 || d <= p.Window }
	var least policy.Duration
	for i, wait := range p.Schedule {
		if least += wait; !fits(least) {
			break
		}
		t.most++
		t.longest += wait + p.MaxJitter(i)
		if t.span += wait + p.MaxJitter(i) + p.Timeout; fits(t.span) {
			t.surest, t.shortest = t.most, least
		}
	}
	if p.Window > 0 {
		t.longest, t.span = min(t.longest, p.Window), min(t.span, p.Window)
	}
	return t
}

// newRetries takes what its totals leave out.
func newRetries(p policy.Policy, delays string) Retries {
	t := addUp(p)
	r := Retries{
		MaxAttempts: p.MaxAttempts(), Waits: []Wait{}, Window: millis(p.Window),
		ShortestTotal: millis(t.shortest), LongestTotal: millis(t.longest), LongestSpan: millis(t.span),
	}
	if len(p.Schedule) == 0 {
		r.Text.say("Each event gets 1 attempt, the first. There is no automatic retry.")
		return r
	}
	for i, wait := range p.Schedule {
		r.Waits = append(r.Waits, Wait{i + 2, millis(wait), millis(wait + p.MaxJitter(i))})
	}
	r.Text.say("Each event gets at most %d automatic attempts, including the first.", r.MaxAttempts)
	r.Text.say("Each wait runs from the end of the attempt before. Jitter, where there is any, adds a random time up to the amount in the table, and never shortens a wait.")
	if p.Window > 0 {
		r.Text.say("No automatic attempt starts more than %s after the start of the first. If the next one would fall outside this window, the delivery is exhausted.", spoken(p.Window))
	}
	switch {
	case t.surest < t.most:
		r.Text.say("On schedule, %d to %d attempts fit in the window, depending on jitter and on how long each takes.", t.surest, t.most)
	case t.most < r.MaxAttempts:
		r.Text.say("On schedule, the window has room for %s.", english.Plural(t.most, "attempt", ""))
	}
	if t.most > 1 {
		r.Text.say("If every attempt fails, the waits total %s. Counting the time that attempts take, the last starts at most %s after the first. These totals leave out %s.",
			spokenRange(t.shortest, t.longest), spoken(t.span), delays)
	}
	return r
}

// Pacing says what can make an attempt later than its schedule.
type Pacing struct {
	RateLimit      float64 `json:"rateLimit,omitempty"`
	MaxConcurrency int     `json:"maxConcurrency,omitempty"`
	MaxWaiting     int     `json:"maxWaiting"`
	Text           Text    `json:"text"`
}

func newPacing(t Terms) Pacing {
	p := Pacing{RateLimit: t.RateLimit, MaxConcurrency: t.MaxConcurrency, MaxWaiting: MaxWaiting}
	if t.Ordered {
		p.MaxConcurrency = 1
	}
	p.Text.say("An attempt starts later than planned while it waits for a free slot or a rate limit, while the webhook is paused, or while the sender is down. Such waiting uses no attempts.")
	if t.Policy.Window > 0 {
		p.Text.say("Once the first attempt has started, the window keeps running through these delays.")
	}
	if p.MaxConcurrency > 0 {
		p.Text.say("The webhook has %s: no more automatic attempts than that are in flight at once.", english.Plural(p.MaxConcurrency, "slot", ""))
	}
	if p.RateLimit > 0 {
		p.Text.say("The rate limit, in requests a second, is %s.", strconv.FormatFloat(p.RateLimit, 'f', -1, 64))
	}
	p.Text.say("Up to %s of a webhook's deliveries wait on their own timers. A longer backlog waits its turn.", humanize.Comma(MaxWaiting))
	return p
}

// RetryAfter says whether and when that response header counts.
type RetryAfter struct {
	// On is empty if the header never counts, and the other fields are then absent.
	On           []string            `json:"on"`
	BeyondWindow policy.BeyondWindow `json:"beyondWindow,omitempty"`
	// Horizon, from the response, stands in for the window if there is none.
	Horizon Millis `json:"horizonMs,omitempty"`
	// Grace is how late a clamped last attempt may start.
	Grace Millis `json:"graceMs,omitempty"`
	Text  Text   `json:"text"`
}

func newRetryAfter(p policy.Policy) RetryAfter {
	r := RetryAfter{On: []string{}}
	for _, key := range p.RetryAfter.On {
		if len(p.Schedule) > 0 && retriesAny(p, key) {
			r.On = append(r.On, key)
		}
	}
	if len(r.On) == 0 {
		r.Text.say("`Retry-After` is ignored.")
		return r
	}
	r.BeyondWindow = p.RetryAfter.BeyondWindow
	r.Text.say("`Retry-After` counts on a %s response that is retried, and on no other. Give it as whole seconds or as an HTTP date.", anyOf(r.On))
	r.Text.say("The next attempt waits for the later of the schedule and the header. The header adds no attempts. A value that is unreadable, negative or in the past is ignored.")

	const grace, horizon = policy.Duration(policy.LastAttemptGrace), policy.Duration(policy.RetryAfterHorizon)
	if p.Window == 0 {
		r.Horizon = millis(horizon)
	}
	switch clamp := r.BeyondWindow == policy.Clamp; {
	case p.Window > 0 && clamp:
		r.Grace = millis(grace)
		r.Text.say("If that time is past the window, one last attempt is made at the window's end, in spite of the header. It alone may start up to %s after the window.", spoken(grace))
	case p.Window > 0:
		r.Text.say("If that time is past the window, the delivery is exhausted at once.")
	case clamp:
		r.Text.say("If the header asks for more than %s and more than the scheduled wait, one last attempt is made after the longer of those two, in spite of the header.", spoken(horizon))
	default:
		r.Text.say("If the header asks for more than %s and more than the scheduled wait, the delivery is exhausted at once.", spoken(horizon))
	}
	return r
}

func retriesAny(p policy.Policy, codeOrClass string) bool {
	only := policy.RetryAfter{On: []string{codeOrClass}}
	for status := 200; status <= 599; status++ {
		if only.Covers(status) && p.ActionFor(policy.Outcome{StatusCode: status}) == policy.Retry {
			return true
		}
	}
	return false
}
