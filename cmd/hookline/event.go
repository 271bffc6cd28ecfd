package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/hookline/hookline/events"
)

type eventCmd struct {
	ID string `arg:"" help:"The id that publishing gave, or was given."`
	remote
}

func (*eventCmd) Help() string {
	return `It lists the event's logs and the filters that kept it from a webhook, or says that it is
still queued, or why it was rejected or matched no webhook.

Example:

  hookline event order-1042`
}

func (c *eventCmd) Run(ctx context.Context) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	event, err := api.Event(ctx, strings.TrimSpace(c.ID))
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(event)
	}
	fields := []string{
		"Event", event.ID, "Type", event.Type, "Channels", strings.Join(event.Channels, ", "), "Accepted", timeText(event.CreatedDate),
		"Status", event.Status, "Reason", event.Reason, "Payload", event.Data, "Erased", optionalTimeText(event.ErasedDate),
	}
	for _, missed := range event.NotMatched {
		fields = append(fields, "Not matched", fmt.Sprintf("webhook %s: %s", missed.WebhookID, missed.Reason))
	}
	if err := printFields(fields...); err != nil || len(event.LogIDs) == 0 {
		return err
	}
	fmt.Println()
	t := newTable()
	t.row(logHeader(false)...)
	for _, id := range event.LogIDs {
		var log events.Log
		if log, err = api.Log(ctx, id); err != nil {
			break
		}
		t.row(logCells(log, false)...)
	}
	return cmp.Or(t.flush(), err)
}
