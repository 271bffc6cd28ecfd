package query

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/audit"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/sieve"
)

// readmitInterval is how long a revoked token can go on following the record.
const readmitInterval = time.Second

var auditors = access{audience: anyToken, scope: events.ScopeRead, across: adminAcross}

func (s *Service) auditRoutes() []route {
	selection := []parameter{
		{name: "since", description: "Leaves out facts from before this time.", example: "2026-03-01T00:00:00Z"},
		{name: "until", description: "Leaves out facts from after this time. The same date as since means all that day."},
		{name: "logId", description: "One log's facts."},
		{name: "eventId", description: "One event's facts, in all its logs."},
		{name: "webhookId", description: "One webhook's changes and deliveries."},
	}
	return []route{{
		method: http.MethodGet, path: "/api/Audit", access: auditors, handler: writes(s.replay, jsonLines), patient: true,
		query: slices.Concat(selection, []parameter{{name: "follow", kind: "boolean", description: "Goes on with new facts."}}),
		id:    "replayFacts", summary: "Replay the record",
		description: "One CloudEvent a line, in order and as stored." + brokenOff,
	}, {
		method: http.MethodGet, path: "/api/Audit/Export", access: auditors, handler: writes(s.export, jsonLines), patient: true,
		query: slices.Concat(selection, []parameter{
			{name: "withoutPayloads", kind: "boolean", description: "Keeps only hashes of payloads and response bodies."},
			{name: "after", description: "Continues an earlier export; `hookline audit export --after` makes the value."},
		}),
		id: "exportFacts", summary: "Export the record as a signed hash chain",
		description: "`hookline audit verify` checks the answer." + brokenOff,
		also:        map[int]string{http.StatusConflict: "The export to continue is of another record."},
	}, {
		method: http.MethodGet, path: "/api/Audit/Key", access: auditors, handler: gives(s.auditKey),
		id: "getAuditKey", summary: "Read the public key that verifies exports",
	}}
}

func (s *Service) record() audit.Record {
	return audit.Record{Broker: s.cfg.Broker, Views: s.cfg.Views}
}

func (s *Service) replay(c *call) error {
	selection, err := c.selection()
	if err != nil {
		return err
	}
	follow, err := c.flag("follow")
	if err != nil {
		return err
	}
	return s.stream(c, func(ctx context.Context, out *lineStream) error {
		group, ctx := errgroup.WithContext(ctx)
		if follow {
			out.begin()
			group.Go(func() error { return s.whileAdmitted(ctx, *c, auditors) })
		}
		group.Go(func() error {
			return s.record().Replay(ctx, selection, follow, func(e audit.Entry) error { return out.writeLine(e.Stored) })
		})
		return group.Wait()
	})
}

// whileAdmitted returns the refusal once c's token or scheme is gone.
func (s *Service) whileAdmitted(ctx context.Context, c call, need access) error {
	for c.ctx = ctx; broker.Sleep(ctx, readmitInterval) == nil; {
		if err := s.admit(&c, need); is[*problem](err) {
			return err
		}
	}
	return ctx.Err()
}

func (s *Service) export(c *call) (err error) {
	request := audit.ExportRequest{Actor: c.actor()}
	if request.Selection, err = c.selection(); err != nil {
		return err
	}
	if request.WithoutPayloads, err = c.flag("withoutPayloads"); err != nil {
		return err
	}
	if token, given := c.query["after"]; given {
		if request.After, err = audit.ParseLink(token); err != nil {
			return badRequest("after: %v", err)
		}
	}
	return s.stream(c, func(ctx context.Context, out *lineStream) error {
		err := audit.Exporter{Record: s.record(), Registry: s.cfg.Registry, Key: s.cfg.AuditKey}.Export(ctx, out, request)
		if errors.Is(err, audit.ErrOtherRecord) {
			return refuse(http.StatusConflict, "%v", err)
		}
		return err
	})
}

type auditKey struct {
	PublicKey string `json:"publicKey" doc:"Ed25519, in base64."`
}

func (s *Service) auditKey(*call) (auditKey, error) {
	return auditKey{audit.PublicHalf(s.cfg.AuditKey).String()}, nil
}

func (s *Service) logAsOf(c *call, id uuid.UUID) (events.Log, error) {
	asOf, err := c.instant("asOf")
	if err != nil {
		return events.Log{}, err
	}
	log, found, err := s.record().LogAsOf(c.ctx, c.scheme, id, asOf.At)
	if err == nil && !found {
		err = refuse(http.StatusNotFound, "log %s had not begun by %s, or does not exist in the scheme %q", id, asOf.At.Format(time.RFC3339Nano), c.scheme)
	}
	return log, err
}

func (c *call) selection() (s audit.Selection, err error) {
	s.Scheme, s.EventID = c.scheme, c.query["eventId"]
	if err := events.CheckEventID(s.EventID); err != nil {
		return s, badRequest("eventId: %v", err)
	}
	since, sinceErr := c.instant("since")
	until, untilErr := c.instant("until")
	if err := cmp.Or(sinceErr, untilErr); err != nil {
		return s, err
	}
	s.Since, s.Until = since.At, until.EndOfRange(since.At)
	if !s.Until.IsZero() && s.Until.Before(s.Since) {
		return s, badRequest("until: %s is before since, %s", s.Until.Format(time.RFC3339Nano), s.Since.Format(time.RFC3339Nano))
	}
	if s.LogID, err = c.identifier("logId"); err != nil {
		return s, err
	}
	s.WebhookID, err = c.identifier("webhookId")
	return s, err
}

// instant returns the zero time only for a key that is not given.
func (c *call) instant(key string) (m sieve.Moment, err error) {
	text, given := c.query[key]
	if !given {
		return m, nil
	}
	if m, err = sieve.ParseMoment(text); err != nil {
		return m, badRequest("%s: %v", key, err)
	}
	if m.At.IsZero() {
		m.At = m.At.Add(time.Microsecond)
	}
	return m, nil
}

// identifier returns the nil UUID only for a key that is not given.
func (c *call) identifier(key string) (uuid.UUID, error) {
	text, given := c.query[key]
	if !given {
		return uuid.Nil, nil
	}
	id, err := parseUUID(text)
	if err != nil {
		return id, badRequest("%s: %v", key, err)
	}
	if id == uuid.Nil {
		return id, badRequest("%s: %s is the id of nothing", key, id)
	}
	return id, nil
}
