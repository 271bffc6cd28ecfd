package registry

import (
	"context"
	"slices"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

// maxSuspensions is how many of a scheme's are remembered. An event of an older one that ingest has still not reached is delivered.
const maxSuspensions = 16

// moment is a time, and the last position that HOOKLINE_EVENTS had then.
type moment struct {
	AfterEvent uint64    `json:"afterEvent"`
	At         time.Time `json:"at"`
}

// suspension lets an event be judged by when it was published, however late ingest reaches it.
type suspension struct {
	From moment `json:"from"`
	// Until is nil while it lasts.
	Until *moment `json:"until,omitempty"`
}

// suspensions are a scheme's, oldest first.
type suspensions []suspension

func (all suspensions) open() bool { return len(all) > 0 && all[len(all)-1].Until == nil }

func (all suspensions) cover(event Place) bool {
	return slices.ContainsFunc(all, func(s suspension) bool {
		return !event.before(s.From.AfterEvent, s.From.At) && (s.Until == nil || event.before(s.Until.AfterEvent, s.Until.At))
	})
}

// noteStatus begins or ends a suspension, if the status of e's scheme has changed.
func (r *Registry) noteStatus(ctx context.Context, e *entry) error {
	suspended, all := e.Scheme.Status == events.SchemeSuspended, e.Suspensions
	if suspended == all.open() {
		return nil
	}
	published, err := r.cfg.Broker.Events.State(ctx)
	if err != nil {
		return err
	}
	if now := (moment{published.LastSeq, events.Now()}); suspended {
		all = append(all, suspension{From: now})
		e.Suspensions = all[max(0, len(all)-maxSuspensions):]
	} else {
		all[len(all)-1].Until = &now
	}
	return nil
}

// PublishedWhileSuspended reports whether an event of HOOKLINE_EVENTS is to be rejected for that. One that is marked as accepted never is.
func (r *Registry) PublishedWhileSuspended(scheme string, m *broker.Message) bool {
	return r.limits.of(scheme).suspensions.cover(Place{m.Sequence, m.Stored}) && !slices.Equal(m.Header[acceptedHeader], r.checks.accepted)
}
