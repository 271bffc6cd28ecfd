package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app/queued"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/sieve"
	"github.com/hookline/hookline/internal/views"
)

// What a manual retry holds in memory.
const (
	// LogsPerRead bounds memory: a thousand of the largest payloads are a gigabyte.
	LogsPerRead = 16
	// HeldBytes of payloads are kept between checking logs and recording their
	// retries, and go in one write. The logs past that are read a second time.
	HeldBytes = 16 << 20
)

// RetryLogs makes one more attempt for each log, and returns how many those are.
// If any is at fault, the error names them all and nothing is sent.
func (a *App) RetryLogs(ctx context.Context, who Caller, scheme string, given []uuid.UUID) (int, error) {
	if err := a.Check(who, scheme, Manage); err != nil {
		return 0, err
	}
	var ids []uuid.UUID
	for _, id := range given {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}

	var (
		r      = retries{app: a, scheme: scheme, actor: who.actor()}
		faults retryFaults
		held   []events.Fact
		later  []uuid.UUID
		size   int
	)
	for some := range slices.Chunk(ids, LogsPerRead) {
		facts, err := r.prepare(ctx, some, &faults)
		if err != nil {
			return 0, err
		}
		if size > HeldBytes {
			later = append(later, some...)
			continue
		}
		held, size = append(held, facts...), size+payloadBytes(facts)
	}
	if err := faults.refusal(); err != nil {
		return 0, err
	}

	if err := r.record(ctx, held); err != nil {
		return r.recorded, r.interrupted(err)
	}
	for some := range slices.Chunk(later, LogsPerRead) {
		// A log that has gone since the check is left out of the count.
		facts, err := r.prepare(ctx, some, new(retryFaults))
		if err == nil {
			err = r.record(ctx, facts)
		}
		if err != nil {
			return r.recorded, r.interrupted(err)
		}
	}
	return r.recorded, nil
}

// RetryEvent is [App.RetryLogs] for the newest log of an event at one webhook. It waits for one that has just been published.
func (a *App) RetryEvent(ctx context.Context, who Caller, scheme string, webhook uuid.UUID, eventID string) error {
	if _, err := a.webhookFor(who, scheme, Manage, webhook); err != nil {
		return err
	}
	q := views.LogQuery{Scheme: scheme, Filters: fmt.Sprintf("webhookId==%s,eventId== %s", webhook, sieve.Literal(eventID)), PageSize: 1}
	for waited := false; events.CheckEventID(eventID) == nil; waited = true {
		found, err := a.cfg.Views.Logs(ctx, q)
		if err != nil {
			return viewsError(err)
		}
		if len(found.Logs) > 0 {
			_, err = a.RetryLogs(ctx, who, scheme, []uuid.UUID{found.Logs[0].ID})
			return err
		}
		if waited {
			break
		}
		if _, err := a.queued.AwaitFanOut(ctx, scheme, events.Now(), fanOutPatience); err != nil {
			return err
		}
		if err := queued.AwaitViews(ctx, a.cfg.Broker, a.cfg.Views, viewsError); err != nil {
			return err
		}
	}
	return refuse(NotFound, "webhook %s has no log of the event %.300q; that event does not exist, did not match it, or is still queued", webhook, eventID)
}

// retries records the manual retries of one call, and counts them.
type retries struct {
	app           *App
	scheme, actor string
	recorded      int
}

// prepare returns a fact for each log that can be sent again, and adds the others to faults.
func (r *retries) prepare(ctx context.Context, ids []uuid.UUID, faults *retryFaults) (facts []events.Fact, err error) {
	logs, err := r.app.cfg.Views.LogsByID(ctx, r.scheme, ids)
	if err != nil {
		return nil, viewsError(err)
	}
	for _, id := range ids {
		at := slices.IndexFunc(logs, func(log events.Log) bool { return log.ID == id })
		if at < 0 {
			faults.missing = append(faults.missing, id)
			continue
		}
		switch hook, exists := r.app.cfg.Registry.Webhook(r.scheme, logs[at].WebhookID); {
		case logs[at].ErasedDate != nil:
			faults.erased = append(faults.erased, id)
		case logs[at].TransformError != "":
			faults.bodiless = append(faults.bodiless, id)
		case !exists:
			faults.orphaned = append(faults.orphaned, id)
		case logs[at].Discarded:
			faults.discarded = append(faults.discarded, id)
		case hook.Status == events.Disabled:
			faults.disabled = append(faults.disabled, id)
		default:
			facts = append(facts, r.fact(&logs[at], hook))
		}
	}
	return facts, nil
}

func (r *retries) fact(log *events.Log, hook *registry.Webhook) events.Fact {
	request := hook.Request(log.EventID, log.EventType, log.Data)
	request.PolicyRevision, request.SubjectHash, request.Transformed = log.PolicyRevision, log.SubjectHash, log.Transformed
	if request.Sealed = log.Sealed; log.Sealed != nil {
		request.Payload = log.SealedData
	}
	fact := events.New(r.scheme, log.ID.String(),
		&events.DeliveryRetryRequested{Request: request, Attempts: len(log.WebhookAttempts), Status: log.Status})
	fact.Actor = r.actor
	return fact
}

func payloadBytes(facts []events.Fact) (size int) {
	for _, fact := range facts {
		if retry, ok := fact.Data.(*events.DeliveryRetryRequested); ok {
			size += len(retry.Payload)
		}
	}
	return size
}

func (r *retries) record(ctx context.Context, facts []events.Fact) error {
	recorded, err := r.app.cfg.Broker.TryRequest(ctx, facts...)
	if r.recorded += recorded; err != nil {
		return Explain(err)
	}
	return nil
}

// interrupted adds to a failure how much had been done, since a recorded retry cannot be taken back.
func (r *retries) interrupted(err error) error {
	e := *Explain(err)
	if r.recorded > 0 {
		e.Detail += fmt.Sprintf("; %d retries were recorded before that, and will be sent", r.recorded)
	}
	return &e
}

// retryFaults are the logs that refuse a manual retry, by reason.
type retryFaults struct{ missing, orphaned, disabled, discarded, erased, bodiless []uuid.UUID }

func (f *retryFaults) refusal() error {
	var parts []string
	name := func(reason string, ids uuid.UUIDs) {
		if len(ids) > 0 {
			parts = append(parts, reason+": "+strings.Join(ids.Strings(), ", "))
		}
	}
	name("logs that do not exist", f.missing)
	name("logs whose webhook is deleted", f.orphaned)
	name("logs whose webhook is disabled", f.disabled)
	name("logs that their policy has discarded", f.discarded)
	name("logs whose payload is erased", f.erased)
	name("logs whose transformation failed, which have nothing to send (mend it, and replay their events)", f.bodiless)
	if parts == nil {
		return nil
	}
	e := refuse(Conflict, "nothing was sent; %s", strings.Join(parts, "; "))
	if e.MissingLogs, e.RefusedLogs = f.missing, slices.Concat(f.orphaned, f.disabled, f.discarded, f.erased, f.bodiless); f.missing != nil {
		e.Kind = NotFound
	}
	return e
}
