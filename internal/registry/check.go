package registry

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/quota"
)

// EventTypeCheckSetting names how far events and webhooks are held to the catalogue.
const EventTypeCheckSetting = "EventTypeCheck"

// acceptedHeader marks an event whose publisher was told that it will be delivered.
const acceptedHeader = "Hookline-Accepted"

// ErrChecksBusy refuses events that could not be checked in time, and may be sent again.
var ErrChecksBusy = errors.New("this scheme's payloads arrive faster than they can be checked against their schemas")

// ownEventTypes are in no catalogue, and a webhook may name them under any check.
var ownEventTypes = []string{
	events.EventTest, events.EventWebhookFailing, events.EventWebhookRecovered, events.EventWebhookDisabled, events.EventDeliveryExhausted,
}

// storedCheck is the setting, while it is not off.
type storedCheck struct {
	Level events.EventTypeCheck `json:"level"`
	// AfterEvent is the last position of HOOKLINE_EVENTS from before the check was turned on, at Since.
	AfterEvent uint64    `json:"afterEvent"`
	Since      time.Time `json:"since"`
}

// checks is what the registry needs to hold events to the catalogue.
type checks struct {
	// setting is nil while the check is off, which an event so learns without a lock.
	setting atomic.Pointer[storedCheck]
	// accepted is the value of acceptedHeader. NATS publishers can set any header, but cannot read this.
	accepted []string
	// turns lets a scheme's requests check their payloads on a quarter of the threads at most.
	turns *quota.Pool[string]
}

func (c *checks) open(ctx context.Context, b *broker.Broker) error {
	mark, err := b.Once(ctx, "accepted-mark", []byte(rand.Text()[:12]))
	c.accepted = []string{string(mark)}
	c.turns = quota.Threads(10 * time.Second)
	return err
}

// EventTypeCheck returns the setting.
func (r *Registry) EventTypeCheck() events.EventTypeCheck {
	if check := r.checks.setting.Load(); check != nil {
		return check.Level
	}
	return events.CheckOff
}

// SetEventTypeCheck takes off, names or schemas.
func (r *Registry) SetEventTypeCheck(ctx context.Context, actor, text string) error {
	level := events.EventTypeCheck(strings.ToLower(strings.TrimSpace(text)))
	if level != events.CheckOff && level != events.CheckNames && level != events.CheckSchemas {
		return invalid("value: %.40q is not off, names or schemas", text)
	}
	published, err := r.cfg.Broker.Events.State(ctx)
	if err != nil {
		return err
	}
	return r.change(ctx, checkKind+"."+EventTypeCheckSetting, func(e *entry) error {
		switch {
		case level == events.CheckOff:
			e.Check = nil
		case e.Check == nil:
			e.Check = &storedCheck{Level: level, AfterEvent: published.LastSeq, Since: events.Now()}
		default:
			e.Check.Level = level
		}
		e.note(actor, events.ServerScope, EventTypeCheckSetting, &events.SettingChanged{Name: EventTypeCheckSetting, Value: string(level)})
		return nil
	})
}

// CheckEvent holds an event to the catalogue before its publisher is answered. It returns
// an [*InvalidError] that names the field type or data, or [ErrChecksBusy].
func (r *Registry) CheckEvent(ctx context.Context, scheme, eventType string, payload []byte) error {
	t, err := r.typeToCheck(r.checks.setting.Load(), eventType)
	if err != nil {
		return invalid("type: %v", err)
	}
	if t == nil {
		return nil
	}
	if ctx.Err() != nil || r.checks.turns.Take(ctx, scheme, 1) != nil {
		return ErrChecksBusy
	}
	defer r.checks.turns.Release(scheme, 1)
	if err := t.checkPayload(payload); err != nil {
		return invalid("data: %v", err)
	}
	return nil
}

// MarkAccepted exempts an event that has passed [Registry.CheckEvent] from [Registry.CheckStoredEvent].
// It does so while the check is off too, since it may be turned on before the event is stored.
func (r *Registry) MarkAccepted(header nats.Header) { header[acceptedHeader] = r.checks.accepted }

// CheckStoredEvent holds an event of HOOKLINE_EVENTS to the catalogue as it stands now,
// unless it is marked as accepted or is older than the check. It also says how long its schema took.
func (r *Registry) CheckStoredEvent(m *broker.Message, eventType string) (time.Duration, error) {
	check := r.checks.setting.Load()
	if check == nil || slices.Equal(m.Header[acceptedHeader], r.checks.accepted) ||
		(Place{m.Sequence, m.Stored}).before(check.AfterEvent, check.Since) {
		return 0, nil
	}
	t, err := r.typeToCheck(check, eventType)
	if t == nil {
		return 0, err
	}
	began := time.Now()
	err = t.checkPayload(m.Data)
	return time.Since(began), err
}

// typeToCheck refuses an unknown name, and returns the entry if payloads must fit its schema.
func (r *Registry) typeToCheck(check *storedCheck, name string) (t *eventType, err error) {
	if check == nil || events.IsOwnEventType(name) {
		return t, nil
	}
	switch known := r.eventType(name); {
	case known == nil:
		err = fmt.Errorf("the event type %q is not in the catalogue, which %s requires; GET /api/EventType lists those that are", name, EventTypeCheckSetting)
	case known.Archived:
		err = fmt.Errorf("the event type %q is archived, so %s refuses it", name, EventTypeCheckSetting)
	case check.Level == events.CheckSchemas && known.Schema != nil:
		t = known
	}
	return t, err
}

func (t *eventType) checkPayload(payload []byte) error {
	if err := t.schema.Check(payload); err != nil {
		return fmt.Errorf("the payload of %s %w", t.Name, err)
	}
	return nil
}

// checkPatterns refuses a webhook's pattern that matches no event type. It passes those
// that the webhook had before, so that one from before the check can still be paused or edited.
func (r *Registry) checkPatterns(patterns, before []string) error {
	if r.checks.setting.Load() == nil {
		return nil
	}
	names := slices.Clone(ownEventTypes)
	for _, t := range r.EventTypesMatching(nil) {
		names = append(names, t.Name)
	}
	for _, pattern := range patterns {
		if t := r.eventType(pattern); pattern == "*" || t != nil && !t.Archived || slices.Contains(before, pattern) {
			continue
		}
		if !slices.ContainsFunc(names, func(name string) bool { return events.MatchEventType(pattern, name) }) {
			return invalid("eventTypes: %q matches no event type in the catalogue, which %s requires; GET /api/EventType lists them", pattern, EventTypeCheckSetting)
		}
	}
	return nil
}
