// Package policy holds the rules of delivery: how long the sender waits, which
// outcomes it retries and when, and what happens when it stops.
//
// A user writes a [Spec], which resolves to a [Policy]. The dispatcher asks
// [Policy.Decide] what follows each attempt, and package contract writes the
// same value out for receivers. Nothing here reads a clock or a random source.
package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Policy is the rules of delivery, resolved in full. Its JSON is also a Spec
// that resolves to the same value. Copies share their slices and map, so Clone
// one before changing those.
type Policy struct {
	// Preset names the preset that the other fields started from.
	Preset string `json:"preset"`
	// ConnectTimeout covers DNS, TCP and TLS. Missing it is a connection failure.
	ConnectTimeout Duration `json:"connectTimeout"`
	// Timeout covers the whole attempt, connecting included.
	Timeout Duration `json:"timeout"`
	// Schedule is the waits between attempts, each from the end of the one before.
	Schedule []Duration `json:"schedule"`
	Jitter   Jitter     `json:"jitter"`
	// Window runs from the start of the first attempt; no automatic attempt
	// starts after it. Zero means that there is none.
	Window Duration `json:"window"`
	// Outcomes is keyed by a class ("4xx"), a code ("410"), "timeout" or
	// "connection". A code outranks its class.
	Outcomes       map[string]Action `json:"outcomes"`
	RetryAfter     RetryAfter        `json:"retryAfter"`
	OnExhausted    OnExhausted       `json:"onExhausted"`
	DisableAfter   DisableAfter      `json:"disableAfter"`
	Acknowledgment Acknowledgment    `json:"acknowledgment"`
}

// Action is what an outcome leads to.
type Action string

// The actions.
const (
	Acknowledge Action = "acknowledge" // the log ends as delivered
	Retry       Action = "retry"       // another attempt follows, if one is left
	Fail        Action = "fail"        // the log ends as failed
	Disable     Action = "disable"     // the log ends as failed, and the webhook is disabled
)

// OnExhausted is what becomes of a log that has no attempt left.
type OnExhausted string

// The fates of an exhausted log.
const (
	Retain     OnExhausted = "retain"     // it can be retried by hand
	DeadLetter OnExhausted = "deadLetter" // the same, and a dead letter is published; for failed logs too
	Discard    OnExhausted = "discard"    // manual retries are refused
)

// Acknowledgment is what the contract says that a success means. It does not
// change what the dispatcher does.
type Acknowledgment string

// The meanings of a success.
const (
	Receipt             Acknowledgment = "receipt"
	DurableAcceptance   Acknowledgment = "durable-acceptance"
	CompletedProcessing Acknowledgment = "completed-processing"
)

// RetryAfter says when a response's Retry-After header counts.
type RetryAfter struct {
	// On lists codes ("429") and classes ("5xx"). Empty means never.
	On           []string     `json:"on"`
	BeyondWindow BeyondWindow `json:"beyondWindow"`
}

// BeyondWindow is what follows a Retry-After that points past the window, or
// past RetryAfterHorizon where there is no window.
type BeyondWindow string

// The answers to a Retry-After that asks for too long.
const (
	Exhaust BeyondWindow = "exhaust" // no further attempt
	Clamp   BeyondWindow = "clamp"   // one last attempt at the limit, in spite of the header
)

// DisableAfter says when sustained failure costs a webhook its subscription.
// A condition at zero is not set.
type DisableAfter struct {
	ConsecutiveFailures int           `json:"consecutiveFailures"`
	FailingFor          Duration      `json:"failingFor"`
	Action              DisableAction `json:"action"`
}

// DisableAction is what happens to a webhook once DisableAfter is reached.
type DisableAction string

// The ends of a failing webhook.
const (
	DisableWebhook DisableAction = "disable"
	DeleteWebhook  DisableAction = "delete"
)

// Enabled reports whether any condition is set.
func (d DisableAfter) Enabled() bool { return d.ConsecutiveFailures > 0 || d.FailingFor > 0 }

// Reached reports whether every condition that is set holds, given the failed
// attempts since the webhook's last success and the time since the first of
// them. It is false when none is set.
func (d DisableAfter) Reached(failures int, failingFor time.Duration) bool {
	return d.Enabled() && failures >= max(d.ConsecutiveFailures, 1) && max(failingFor, 0) >= d.FailingFor.Std()
}

// MaxAttempts is the most automatic attempts that a log gets, the first included.
func (p Policy) MaxAttempts() int { return len(p.Schedule) + 1 }

// Clone returns a copy that shares no memory with p.
func (p Policy) Clone() Policy {
	p.Schedule = append([]Duration{}, p.Schedule...)
	p.Jitter.PerWait = slices.Clone(p.Jitter.PerWait)
	p.Outcomes = maps.Clone(p.Outcomes)
	p.RetryAfter.On = append([]string{}, p.RetryAfter.On...)
	return p
}

// MarshalJSON writes every field, with null for a window that is not set.
func (p Policy) MarshalJSON() ([]byte, error) {
	type fields Policy
	return json.Marshal(struct {
		fields
		Window *Duration `json:"window"`
	}{fields(p.Clone()), p.Window.orNull()})
}

// Revision is 16 hex characters that identify the policy's content. Stored
// logs and consumers are named by it, so it must never change for a given
// policy: a field at its zero value is left out, which lets fields be added.
func (p Policy) Revision() string {
	hash := sha256.New()
	add := func(name string, set bool, format string, value any) {
		if set {
			_, _ = fmt.Fprintf(hash, "%s="+format+"\n", name, value)
		}
	}
	add("preset", p.Preset != "", "%q", p.Preset)
	add("connectTimeout", p.ConnectTimeout != 0, "%d", p.ConnectTimeout)
	add("timeout", p.Timeout != 0, "%d", p.Timeout)
	add("schedule", len(p.Schedule) > 0, "%d", p.Schedule)
	add("jitter.share", p.Jitter.Share != 0, "%g", p.Jitter.Share)
	add("jitter.perWait", len(p.Jitter.PerWait) > 0, "%d", p.Jitter.PerWait)
	add("window", p.Window != 0, "%d", p.Window)
	for _, key := range slices.Sorted(maps.Keys(p.Outcomes)) {
		add("outcomes."+key, true, "%q", p.Outcomes[key])
	}
	add("retryAfter.on", len(p.RetryAfter.On) > 0, "%q", slices.Sorted(slices.Values(p.RetryAfter.On)))
	add("retryAfter.beyondWindow", p.RetryAfter.BeyondWindow != "", "%q", p.RetryAfter.BeyondWindow)
	add("onExhausted", p.OnExhausted != "", "%q", p.OnExhausted)
	add("disableAfter.consecutiveFailures", p.DisableAfter.ConsecutiveFailures != 0, "%d", p.DisableAfter.ConsecutiveFailures)
	add("disableAfter.failingFor", p.DisableAfter.FailingFor != 0, "%d", p.DisableAfter.FailingFor)
	add("disableAfter.action", p.DisableAfter.Action != "", "%q", p.DisableAfter.Action)
	add("acknowledgment", p.Acknowledgment != "", "%q", p.Acknowledgment)
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
