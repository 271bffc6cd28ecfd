package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/printable"
)

type logsShowCmd struct {
	ID   identifier `arg:"" help:"The log's id, which the receiver knows as webhook-id."`
	AsOf moment     `placeholder:"TIME" help:"Show it as it stood then: a date, or how long ago, such as '2026-03-01 14:30' or 6h."`
	remote
}

func (*logsShowCmd) Help() string {
	return `Examples:

  hookline logs show $ID
  hookline logs show $ID --as-of 2026-03-01T14:30:00Z --json`
}

func (c *logsShowCmd) Run(ctx context.Context) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	var log events.Log
	var asOf string
	if at := c.AsOf.past(); at.IsZero() {
		log, err = api.Log(ctx, c.ID.UUID)
	} else {
		asOf = timeText(at)
		log, err = api.LogAsOf(ctx, c.ID.UUID, at)
	}
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(log)
	}
	if err := printFields(
		"Log", log.ID.String(), "As of", asOf, "Status", string(log.Status), "Next attempt", optionalTimeText(log.NextAttemptDate),
		"Manual retry since", optionalTimeText(log.RetryRequestedDate),
		"Event", log.EventID, "Event type", log.EventType, "Webhook", log.WebhookID.String(), "URL", log.Webhook.URL, "Created", timeText(log.CreatedDate),
		"Erased", optionalTimeText(log.ErasedDate), "Transformation failed", log.TransformError,
	); err != nil {
		return err
	}
	if log.TransformError != "" {
		if log.ErasedDate == nil && asOf == "" {
			note("Nothing was sent. Mend the transformation, then run: hookline webhook replay %s --since %s%s", log.WebhookID, log.CreatedDate.UTC().Format(time.RFC3339), c.schemeFlag())
		}
		return nil
	}
	if log.ErasedDate == nil {
		fmt.Println("\nPayload")
		printIndented(log.Data)
	}
	fmt.Println()
	if err := printAttempts(log); err != nil {
		return err
	}
	if !log.InProgress && log.Status != events.Delivered && log.Status != events.Cancelled && !log.Discarded && log.RetryRequestedDate == nil && log.ErasedDate == nil && asOf == "" {
		note("Send it again with: hookline retry %s%s", log.ID, c.schemeFlag())
	}
	return nil
}

func printAttempts(log events.Log) error {
	if len(log.WebhookAttempts) == 0 {
		_, err := fmt.Println("No attempt was made.")
		return err
	}
	t := newTable()
	t.row("#", "STARTED", "TRIGGER", "TOOK", "RESULT", "ANSWER", "RESPONSE")
	for _, a := range log.WebhookAttempts {
		result, answer := "acknowledged", answerText(a)
		if !a.IsSuccessful {
			result = "failed: " + cmp.Or(string(orZero(a.FailureReason)), "unknown")
		}
		if a.URL != log.Webhook.URL {
			answer += ", at " + a.URL
		}
		if a.Location != "" {
			answer += ", redirects to " + a.Location
		}
		t.row(strconv.Itoa(a.Number), timeText(a.CreatedDate), string(a.Trigger), tookText(a), result, answer,
			printable.Short(strings.Join(strings.Fields(a.Response), " "), 120))
	}
	return t.flush()
}

// printIndented keeps a payload's own lines, set in so that none can pass for this program's.
func printIndented(text string) {
	for line := range strings.Lines(text) {
		fmt.Println(" ", printable.Line(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "  ")))
	}
}
