package query

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
)

const (
	// logsPerRead bounds memory: a thousand of the largest payloads are a gigabyte.
	logsPerRead = 16
	// heldBytes of payloads are kept between checking logs and recording their
	// retries, and go in one write. The logs past that are read a second time.
	heldBytes = 16 << 20
)

func (s *Service) retryRoutes() []route {
	return []route{{
		method: http.MethodPost, path: "/api/WebhookLog/RetryWebhook", access: managers, handler: takes(s.retryLogs),
		status: http.StatusAccepted, patient: true,
		id: "retryLogs", summary: "Make one more attempt for each of these logs", example: `["019ca8d6-c100-7000-8a3e-51d7c02f94b6"]`,
		description: "All or nothing: an error names every log at fault, and nothing is sent.",
		also:        map[int]string{http.StatusConflict: "A log is discarded, or its webhook is deleted or disabled."},
	}, {
		method: http.MethodPost, path: "/api/Webhook/{id}/Recover", access: managers, handler: takes(s.recoverLogs),
		status: http.StatusAccepted, patient: true,
		id: "recoverLogs", summary: "Send again a webhook's logs that ended undelivered", example: `{"since": "2026-03-01T00:00:00Z"}`,
		description: "The answer comes once every retry is durable.",
		also:        map[int]string{http.StatusConflict: "The webhook is disabled."},
	}}
}

type retryCount struct {
	Count int `json:"count" doc:"How many logs will be sent again."`
}

func (s *Service) retryLogs(c *call, given batch[identifier]) (retryCount, error) {
	if len(given) == 0 {
		return retryCount{}, badRequest("the body: must be an array of 1 to %d log ids", maxBatch)
	}
	var ids []uuid.UUID
	for _, id := range given {
		if !slices.Contains(ids, uuid.UUID(id)) {
			ids = append(ids, uuid.UUID(id))
		}
	}

	var (
		faults retryFaults
		held   []events.Fact
		later  []uuid.UUID
		size   int
	)
	for some := range slices.Chunk(ids, logsPerRead) {
		facts, err := s.prepareRetries(c, some, &faults)
		if err != nil {
			return retryCount{}, err
		}
		if size > heldBytes {
			later = append(later, some...)
			continue
		}
		held, size = append(held, facts...), size+payloadBytes(facts)
	}
	if err := faults.refusal(); err != nil {
		return retryCount{}, err
	}

	var done retryCount
	if err := s.recordRetries(c, held, &done); err != nil {
		return done, done.interrupted(err)
	}
	for some := range slices.Chunk(later, logsPerRead) {
		// A log that has gone since the check is left out of the count.
		facts, err := s.prepareRetries(c, some, new(retryFaults))
		if err == nil {
			err = s.recordRetries(c, facts, &done)
		}
		if err != nil {
			return done, done.interrupted(err)
		}
	}
	return done, nil
}

// prepareRetries returns a fact for each log that can be sent again, and adds the others to faults.
func (s *Service) prepareRetries(c *call, ids []uuid.UUID, faults *retryFaults) (facts []events.Fact, err error) {
	logs, err := s.cfg.Views.LogsByID(c.ctx, c.scheme, ids)
	if err != nil {
		return nil, viewsError(err)
	}
	for _, id := range ids {
		at := slices.IndexFunc(logs, func(log events.Log) bool { return log.ID == id })
		if at < 0 {
			faults.missing = append(faults.missing, id)
			continue
		}
		switch hook, exists := s.cfg.Registry.Webhook(c.scheme, logs[at].WebhookID); {
		case !exists:
			faults.orphaned = append(faults.orphaned, id)
		case logs[at].Discarded:
			faults.discarded = append(faults.discarded, id)
		case hook.Status == events.Disabled:
			faults.disabled = append(faults.disabled, id)
		default:
			facts = append(facts, retryFact(c, &logs[at], hook))
		}
	}
	return facts, nil
}

func retryFact(c *call, log *events.Log, hook *registry.Webhook) events.Fact {
	request := hook.Request(log.EventID, log.EventType, log.Data)
	request.PolicyRevision = log.PolicyRevision
	fact := events.New(c.scheme, log.ID.String(),
		&events.DeliveryRetryRequested{Request: request, Attempts: len(log.WebhookAttempts), Status: log.Status})
	fact.Actor = c.actor()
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

func (s *Service) recordRetries(c *call, facts []events.Fact, done *retryCount) error {
	recorded, err := s.cfg.Broker.TryRequest(c.ctx, facts...)
	if done.Count += recorded; err != nil {
		return explain(err)
	}
	return nil
}

// interrupted adds to a failure how much had been done, since a recorded retry cannot be taken back.
func (done retryCount) interrupted(err error) error {
	p := *explain(err)
	if done.Count > 0 {
		p.Detail += fmt.Sprintf("; %d retries were recorded before that, and will be sent", done.Count)
	}
	return &p
}

// retryFaults are the logs that refuse a manual retry, by reason.
type retryFaults struct{ missing, orphaned, disabled, discarded []uuid.UUID }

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
	if parts == nil {
		return nil
	}
	p := refuse(http.StatusConflict, "nothing was sent; %s", strings.Join(parts, "; "))
	if p.MissingLogs, p.RefusedLogs = f.missing, slices.Concat(f.orphaned, f.disabled, f.discarded); f.missing != nil {
		p.Status = http.StatusNotFound
	}
	return p
}
