package registry

import (
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/filter"
)

// Request returns the data of the fact that begins an event's log at a webhook. It runs the
// webhook's transformation, which may take a second. payload is the event's, as a string that its requests share.
func (r *Registry) Request(w *Webhook, event *filter.Event, payload string) *events.DeliveryRequested {
	return r.requestWithin(r.maxPayload(), w, event, payload)
}

func (r *Registry) maxPayload() int {
	if r.cfg.MaxPayload > 0 {
		return r.cfg.MaxPayload
	}
	return r.cfg.Broker.MaxPayload()
}

func (r *Registry) requestWithin(limit int, w *Webhook, event *filter.Event, payload string) *events.DeliveryRequested {
	data := &events.DeliveryRequested{Request: w.Request(event.ID, event.Type, payload)}
	if w.transform == nil {
		return data
	}
	data.Transformed, data.EventPayload, data.Payload = true, payload, ""
	compiled, err := w.transform.compiled()
	if err != nil { // Only if another version of Hookline has accepted it.
		data.TransformError = "it " + err.Error()
		return data
	}
	result, failure := compiled.Apply(event, limit)
	switch body := string(result); {
	case failure != nil:
		data.TransformError = failure.Reason
	case !r.cfg.Broker.Fits(payload, body):
		data.TransformError = "the result is too large: one NATS message must hold it and the event's payload"
	default:
		data.Payload = body
	}
	return data
}
