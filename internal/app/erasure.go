package app

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app/queued"
	"github.com/hookline/hookline/internal/views"
)

const (
	// MaxErasedEvents bounds the ids of one erasure.
	MaxErasedEvents = 1000
	// fanOutPatience is how long an erasure waits for events that were just accepted, so as to count their logs.
	fanOutPatience = 2 * time.Second
	// purgeMargin allows for the time that a run of the retention job takes.
	purgeMargin = time.Minute
)

// Erasure names a subject, or else some events.
type Erasure struct {
	SubjectID string
	EventIDs  []string
}

// ErasureReceipt says what an erasure covers, and what is left of it.
type ErasureReceipt struct {
	Events     int       `json:"events" doc:"The events that it covers, with those that were erased before."`
	Logs       int       `json:"logs" doc:"Their logs."`
	ErasedDate time.Time `json:"erasedDate" doc:"Events that are accepted after this are not erased."`
	PurgeDate  time.Time `json:"purgeDate" doc:"When the copies that remains names are due to have left the streams."`
	Remains    string    `json:"remains" doc:"What stays in the streams until then, in words."`
}

// Erase returns once no copy shows or sends the content of the events that it names. It is safe to repeat.
func (a *App) Erase(ctx context.Context, who Caller, scheme string, in Erasure) (ErasureReceipt, error) {
	if err := a.Check(who, scheme, Erase); err != nil {
		return ErasureReceipt{}, err
	}
	erasure, err := a.erasureOf(scheme, in)
	if err == nil {
		err = a.cfg.Registry.Erase(ctx, who.actor(), scheme, erasure)
	}
	if err != nil {
		return ErasureReceipt{}, err
	}
	covered, err := a.awaitErasure(ctx, scheme, erasure)
	if err != nil {
		e := *Explain(err)
		e.Detail = "the erasure is stored, and its events are no longer sent, but logs may show them until the same request succeeds: " + e.Detail
		return ErasureReceipt{}, &e
	}
	receipt := ErasureReceipt{Events: len(covered.Events), Logs: covered.Logs, ErasedDate: erasure.ErasedDate}
	receipt.PurgeDate, receipt.Remains = a.remains(scheme, erasure.ErasedDate, covered.LastInline)
	return receipt, nil
}

func (a *App) erasureOf(scheme string, in Erasure) (*events.PayloadErased, error) {
	subject := strings.TrimSpace(in.SubjectID)
	switch {
	case subject != "" && len(in.EventIDs) > 0:
		return nil, invalid("give subjectId or eventIds, not both")
	case subject != "":
		if err := events.CheckSubjectID(subject); err != nil {
			return nil, invalid("subjectId: %v", err)
		}
		return &events.PayloadErased{SubjectHash: a.cfg.Payloads.SubjectHash(scheme, subject)}, nil
	case len(in.EventIDs) == 0:
		return nil, invalid("subjectId or eventIds is required, and must not be empty")
	case len(in.EventIDs) > MaxErasedEvents:
		return nil, invalid("eventIds: has %d ids; the limit is %d", len(in.EventIDs), MaxErasedEvents)
	}
	ids := make([]string, len(in.EventIDs))
	for i, id := range in.EventIDs {
		if ids[i] = strings.TrimSpace(id); ids[i] == "" {
			return nil, invalid("eventIds[%d]: is empty", i)
		}
		if err := events.CheckEventID(ids[i]); err != nil {
			return nil, invalid("eventIds[%d]: %v", i, err)
		}
	}
	slices.Sort(ids)
	return &events.PayloadErased{EventIDs: slices.Compact(ids)}, nil
}

// awaitErasure returns what an erasure covers, once the views have applied it. An event only
// moves from HOOKLINE_EVENTS to the views, so looking in that order cannot miss one.
func (a *App) awaitErasure(ctx context.Context, scheme string, e *events.PayloadErased) (covered views.Erased, err error) {
	var waiting []views.ErasedEvent
	err = a.queued.EachWaiting(ctx, scheme, func(event queued.Event) {
		_, named := slices.BinarySearch(e.EventIDs, event.ID)
		if !event.Accepted.After(e.ErasedDate) && (named || (e.SubjectHash != "" && event.SubjectHash == e.SubjectHash)) {
			waiting = append(waiting, views.ErasedEvent{ID: event.ID, Accepted: event.Accepted})
		}
	})
	if err == nil && waiting != nil {
		_, err = a.queued.AwaitFanOut(ctx, scheme, waiting[len(waiting)-1].Accepted, fanOutPatience)
	}
	if err == nil {
		err = queued.AwaitViews(ctx, a.cfg.Broker, a.cfg.Views, viewsError)
	}
	if err != nil {
		return covered, err
	}
	if covered, err = a.cfg.Views.Erased(ctx, scheme, e); err != nil {
		return covered, viewsError(err)
	}
	for _, event := range waiting {
		covered.Events[event] = true
	}
	return covered, nil
}

// remains says what the streams still hold of erased events. lastInline is zero if all were sealed.
func (a *App) remains(scheme string, erased, lastInline time.Time) (until time.Time, what string) {
	// One run of the retention job closes their file of HOOKLINE_EVENTS, and the first after the window removes it.
	runs, retention := 2*a.cfg.RetentionInterval+purgeMargin, a.retentionOf(scheme)
	until = erased.Add(a.cfg.Broker.DedupeWindow() + runs).Truncate(time.Second)
	what = fmt.Sprintf("The events stay in %s as they were published until %s, or longer while the scheme's events wait for fan-out.", events.EventsStream, until.Format(time.RFC3339))
	if lastInline.IsZero() {
		return until, what + " Those from NATS or a source are in the clear there. Sealed payloads are being overwritten now. Earlier backups and exports keep what they hold."
	}
	if expiry := lastInline.Add(retention + runs).Truncate(time.Second); expiry.After(until) {
		until = expiry
	}
	return until, what + fmt.Sprintf(" Inline payloads and answers stay in the clear in %s, %s and the work queue until retention removes them, by %s; "+
		"for a delivery that was waiting, the retention counts from when it is next due. Earlier backups and exports keep what they hold.",
		events.LogStream, events.DeadStream, until.Format(time.RFC3339))
}
