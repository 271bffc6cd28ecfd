package app

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app/publish"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/policy"
)

const (
	messageIDPrefix = "msg_"
	messageIDBytes  = 16
)

// IsMessageID reports whether id has the form of those that [App.PublishOnce] generates.
func IsMessageID(id string) bool {
	digits, ok := strings.CutPrefix(id, messageIDPrefix)
	return ok && len(digits) == hex.EncodedLen(messageIDBytes) && strings.Trim(digits, "0123456789abcdef") == ""
}

// PublishOnce is [App.Publish] for one event, where the caller's idempotency key and the event's id are two things.
// Within the dedupe window, a repeat of the key returns the first event, and another request with its id is a [Conflict].
func (a *App) PublishOnce(ctx context.Context, who Caller, scheme string, e publish.Event) (views.Event, error) {
	if err := a.Check(who, scheme, Publish); err != nil {
		return views.Event{}, err
	}
	request := publish.Request{At: events.Now()}
	if key := who.Idempotency.Key; key != "" {
		sum := sha256.Sum256(slices.Concat(who.ID[:], []byte(scheme+" "+key)))
		request.Name = hex.EncodeToString(sum[:messageIDBytes])
	}
	if e.ID = strings.TrimSpace(e.ID); e.ID == "" && request.Name != "" {
		e.ID = messageIDPrefix + request.Name
	} else if e.ID == "" {
		id := events.NewID()
		e.ID, request.FreshID = messageIDPrefix+hex.EncodeToString(id[:]), true
	}

	if err := a.gate.Admit(ctx, scheme, 1); err != nil {
		return views.Event{}, err
	}
	earlier, err := a.cfg.Publisher.PublishFor(ctx, scheme, e, request)
	if err != nil || earlier != nil {
		a.gate.Refund(scheme, 1)
	}
	event := views.Event{ID: e.ID, SchemeID: scheme, Status: views.EventQueued}
	switch {
	case err != nil:
		return views.Event{}, err
	case earlier == nil:
		event.Channels, _ = events.CleanChannels(e.Channels) // They were accepted.
		event.Type, event.Data, event.CreatedDate = strings.TrimSpace(e.Type), string(e.Payload), request.At
	case earlier.Message == nil:
		return views.Event{}, refuse(Conflict, "an event with the id %q was published less than %s ago", e.ID, policy.Duration(a.cfg.Broker.DedupeWindow()))
	default:
		first := a.queued.Published(earlier.Message)
		event.Type, event.Data, event.Channels, event.CreatedDate = first.Type, first.Payload, first.Channels, earlier.At
	}
	return event, nil
}
