package policy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

// Spec is a policy as a user writes it: a preset's name, or an object whose
// fields override a preset. The zero Spec overrides nothing.
type Spec struct {
	fields object
}

var specFields = []string{
	"preset", "connectTimeout", "timeout", "schedule", "jitter", "window",
	"outcomes", "retryAfter", "onExhausted", "disableAfter", "acknowledgment",
}

// IsZero reports that the spec names no preset and overrides nothing.
func (s Spec) IsZero() bool { return len(s.fields) == 0 }

// MarshalJSON writes the fields that were given, as an object.
func (s Spec) MarshalJSON() ([]byte, error) {
	if s.IsZero() {
		return []byte("{}"), nil
	}
	return json.Marshal(s.fields)
}

// UnmarshalJSON refuses unknown fields and values of the wrong kind with a
// *FieldError. Limits, and rules that span fields, are left to Resolve.
func (s *Spec) UnmarshalJSON(data []byte) error {
	fields := object{"preset": bytes.Clone(data)}
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte(`"`)) {
		var err error
		if fields, err = readObject("", data, specFields...); err != nil {
			return err
		}
	}
	if _, err := (Spec{fields}).apply(Default()); err != nil {
		return err
	}
	s.fields = fields
	return nil
}

// Resolve applies the spec to its preset, or to base if it names none, and
// validates the result. The error is a *FieldError. Base is never changed.
func (s Spec) Resolve(base Policy) (Policy, error) {
	p, err := s.apply(base)
	if err == nil {
		err = p.Validate()
	}
	if err != nil {
		return Policy{}, err
	}
	return p, nil
}

func (s Spec) apply(base Policy) (Policy, error) {
	var name string
	if err := readWord("preset", s.fields["preset"], &name); err != nil {
		return Policy{}, err
	}
	if name != "" {
		var err error
		if base, err = Preset(name); err != nil {
			return Policy{}, invalid("preset", "%v", err)
		}
	}
	p := base.Clone()
	err := cmp.Or(
		s.applyDeadlines(&p),
		s.applyWaits(&p),
		s.applyOutcomes(&p),
		s.applyRetryAfter(&p.RetryAfter),
		readWord("onExhausted", s.fields["onExhausted"], &p.OnExhausted, Retain, DeadLetter, Discard),
		s.applyDisableAfter(&p.DisableAfter),
		readWord("acknowledgment", s.fields["acknowledgment"], &p.Acknowledgment, Receipt, DurableAcceptance, CompletedProcessing),
	)
	return p, err
}

func (s Spec) applyDeadlines(p *Policy) error {
	if err := readDuration("timeout", s.fields["timeout"], &p.Timeout); err != nil {
		return err
	}
	p.ConnectTimeout = min(p.ConnectTimeout, p.Timeout)
	return readDuration("connectTimeout", s.fields["connectTimeout"], &p.ConnectTimeout)
}

func (s Spec) applyWaits(p *Policy) (err error) {
	if raw := s.fields["schedule"]; given(raw) {
		if p.Schedule, err = readDurations("schedule", raw); err != nil {
			return err
		}
		p.Jitter.PerWait = nil
	}
	if raw := s.fields["jitter"]; raw != nil {
		if err := p.Jitter.UnmarshalJSON(raw); err != nil {
			return err
		}
	}
	if s.fields["window"] != nil {
		p.Window = 0
	}
	return readDuration("window", s.fields["window"], &p.Window)
}

func (s Spec) applyOutcomes(p *Policy) error {
	overrides, err := readObject("outcomes", s.fields["outcomes"])
	if err != nil {
		return err
	}
	if p.Outcomes == nil {
		p.Outcomes = map[string]Action{}
	}
	// Backwards, so that 4xx is settled before a null 410 falls back to it. The
	// code keeps an entry, or resolving the result again would bring back the
	// preset's action for it.
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(overrides))) {
		action := p.Outcomes[key]
		if statusKey.MatchString(key) {
			action = p.Outcomes[key[:1]+"xx"]
		}
		if err := readWord("outcomes."+key, overrides[key], &action, Acknowledge, Retry, Fail, Disable); err != nil {
			return err
		}
		p.Outcomes[key] = action
	}
	return nil
}

func (s Spec) applyRetryAfter(r *RetryAfter) error {
	raw := s.fields["retryAfter"]
	fields, err := readObject("retryAfter", raw, "on", "beyondWindow")
	if err != nil {
		return err
	}
	if isNull(raw) || fields["on"] != nil {
		if r.On, err = readCodes("retryAfter.on", fields["on"]); err != nil {
			return err
		}
	}
	return readWord("retryAfter.beyondWindow", fields["beyondWindow"], &r.BeyondWindow, Exhaust, Clamp)
}

func (s Spec) applyDisableAfter(d *DisableAfter) error {
	raw := s.fields["disableAfter"]
	fields, err := readObject("disableAfter", raw, "consecutiveFailures", "failingFor", "action")
	if err != nil {
		return err
	}
	// The conditions are replaced together: all must hold, so a preset's five
	// days would otherwise overrule a user's "after 3 failures".
	count, span := fields["consecutiveFailures"], fields["failingFor"]
	if isNull(raw) || count != nil || span != nil {
		d.ConsecutiveFailures, d.FailingFor = 0, 0
	}
	return cmp.Or(
		readCount("disableAfter.consecutiveFailures", count, &d.ConsecutiveFailures),
		readDuration("disableAfter.failingFor", span, &d.FailingFor),
		readWord("disableAfter.action", fields["action"], &d.Action, DisableWebhook, DeleteWebhook),
	)
}
