package delivery

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
)

// Place is where the record holds a request. Origin is where it was first stored, which gives its order.
type Place struct{ Position, Origin uint64 }

// Open is a delivery that a replay found unfinished.
type Open struct {
	Place
	// State is nil if the replay has met no outcome.
	State *State
}

// Replay folds facts, in the record's order, into the deliveries that are still
// owed. Its memory grows with those, and not with the facts.
type Replay struct {
	whole bool
	logs  map[uuid.UUID]Open
	// owners holds the webhook of each log with an outcome, unless the replay is whole.
	owners map[uuid.UUID]webhook
	// manual holds unanswered manual retries by their webhook, and then by their own id.
	manual map[webhook]map[uuid.UUID]manualRetry
}

type webhook struct {
	scheme string
	id     uuid.UUID
}

type manualRetry struct {
	Place
	requested time.Time
}

// NewReplay is told whether it will get the whole record. If not, outcomes may
// belong to deliveries whose request it never gets, and [Replay.Changes] lists them.
func NewReplay(whole bool) *Replay {
	return &Replay{whole: whole, logs: map[uuid.UUID]Open{}, owners: map[uuid.UUID]webhook{}, manual: map[webhook]map[uuid.UUID]manualRetry{}}
}

// Request opens a delivery.
func (r *Replay) Request(d *Delivery, at Place) {
	if d.Manual != nil {
		hook := webhook{d.Scheme, d.Request.Webhook.ID}
		if r.manual[hook] == nil {
			r.manual[hook] = map[uuid.UUID]manualRetry{}
		}
		r.manual[hook][d.ID] = manualRetry{at, d.Requested}
	} else if log := r.logs[d.LogID]; log.Position == 0 {
		r.logs[d.LogID] = Open{at, log.State}
	}
}

// Apply takes any fact but a request.
func (r *Replay) Apply(fact events.Fact) {
	switch data := fact.Data.(type) {
	case *events.DeliveryAttempted:
		r.dropManual(webhook{fact.Scheme, data.WebhookID}, data.RequestID)
		r.fold(fact, data.WebhookID)
	case *events.DeliveryFinished:
		r.fold(fact, data.WebhookID)
	case *events.WebhookDisabled:
		r.disable(webhook{fact.Scheme, data.Webhook.ID}, fact.Time)
	case *events.WebhookUpdated:
		if data.Webhook.Status == events.Disabled {
			r.disable(webhook{fact.Scheme, data.Webhook.ID}, fact.Time)
		}
	}
}

func (r *Replay) fold(fact events.Fact, hook uuid.UUID) {
	id, _ := fact.LogID()
	log, known := r.logs[id]
	if !known && r.whole {
		return
	}
	var state State
	if log.State != nil {
		state = *log.State
	}
	// A manual retry of the log may be waiting elsewhere, and must learn that it has been made.
	if state = state.Apply(fact); state.Ended && log.Position != 0 && (r.whole || state.Answered == nil) {
		delete(r.logs, id)
		delete(r.owners, id)
	} else if r.logs[id] = (Open{log.Place, &state}); !r.whole {
		r.owners[id] = webhook{fact.Scheme, hook}
	}
}

// disable drops a webhook's manual retries, as [Step] does without leaving a fact.
func (r *Replay) disable(hook webhook, at time.Time) {
	for id, retry := range r.manual[hook] {
		if retry.requested.Before(at) {
			r.dropManual(hook, id)
		}
	}
}

func (r *Replay) dropManual(hook webhook, id uuid.UUID) {
	if delete(r.manual[hook], id); len(r.manual[hook]) == 0 {
		delete(r.manual, hook)
	}
}

// Open returns the deliveries that were requested and are still owed, oldest first.
func (r *Replay) Open() (open []Open) {
	for log := range maps.Values(r.logs) {
		if log.Position != 0 && (log.State == nil || !log.State.Ended) {
			open = append(open, log)
		}
	}
	for _, retries := range r.manual {
		for _, retry := range retries {
			open = append(open, Open{Place: retry.Place})
		}
	}
	slices.SortFunc(open, func(a, b Open) int { return cmp.Compare(a.Origin, b.Origin) })
	return open
}

// Change is a state that deliveries outside the replay must be told of.
type Change struct {
	Scheme           string
	WebhookID, LogID uuid.UUID
	State            State
}

// Changes returns none after a whole replay.
func (r *Replay) Changes() (all []Change) {
	for id, hook := range r.owners {
		if log := r.logs[id]; log.Position == 0 || log.State.Answered != nil {
			all = append(all, Change{hook.scheme, hook.id, id, *log.State})
		}
	}
	return all
}
