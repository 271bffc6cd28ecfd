package query

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/audit"
	"github.com/hookline/hookline/internal/sieve"
)

func (s *Service) auditRoutes() []route {
	selection := []parameter{
		{name: "since", description: "Leaves out facts from before this time.", example: "2026-03-01T00:00:00Z"},
		{name: "until", description: "Leaves out facts from after this time. The same date as since means all that day."},
		{name: "logId", description: "One log's facts."},
		{name: "eventId", description: "One event's facts, in all its logs."},
		{name: "webhookId", description: "One webhook's changes and deliveries. Its id, or uid: and its uid."},
		{name: "type", description: "Facts of these types, with commas. webhook.* is all of a kind.", example: "secret.read"},
		{name: "actor", description: "What one token did: its id, its name, or admin."},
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

func (s *Service) replay(c *call) error {
	selection, err := c.selection(s.app)
	if err != nil {
		return err
	}
	follow, err := c.flag("follow")
	if err != nil {
		return err
	}
	return s.stream(c, func(ctx context.Context, out *lineStream) error {
		if follow {
			out.begin()
		}
		return s.app.ReplayFacts(ctx, c.caller, selection, follow, func(e audit.Entry) error { return out.writeLine(e.Stored) })
	})
}

func (s *Service) export(c *call) (err error) {
	var request audit.ExportRequest
	if request.Selection, err = c.selection(s.app); err != nil {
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
		return s.app.ExportFacts(ctx, c.caller, request, out)
	})
}

type auditKey struct {
	PublicKey string `json:"publicKey" doc:"Ed25519, in base64."`
}

func (s *Service) auditKey(c *call) (auditKey, error) {
	key, err := s.app.AuditKey(c.caller, c.scheme)
	return auditKey{key}, err
}

func (c *call) selection(a *app.App) (s audit.Selection, err error) {
	s.Scheme, s.EventID = c.scheme, c.query["eventId"]
	if err := events.CheckEventID(s.EventID); err != nil {
		return s, badRequest("eventId: %v", err)
	}
	if s.Type, err = audit.ParseTypes(c.query["type"]); err != nil {
		return s, badRequest("type: %v", err)
	}
	if s.Actor = c.query["actor"]; !utf8.ValidString(s.Actor) {
		return s, badRequest("actor: is not UTF-8")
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
	if uid, isUID := events.CutUID(c.query["webhookId"]); isUID {
		s.WebhookID, err = a.WebhookID(c.caller, c.scheme, c.right, uid)
	} else {
		s.WebhookID, err = c.identifier("webhookId")
	}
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
