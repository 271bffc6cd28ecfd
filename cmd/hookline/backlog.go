package main

import (
	"context"
	"strconv"

	"github.com/hookline/hookline/client"
)

type backlogCmd struct {
	ByScheme bool `xor:"kind" help:"Add up each scheme's webhooks."`
	Events   bool `xor:"kind" help:"Count each scheme's events that wait for fan-out instead, as they do at a limit."`
	listFlags
	remote
}

func (*backlogCmd) Help() string {
	return `A delivery waits while its log is pending or retrying. The largest backlog comes first.

Examples:

  hookline backlog
  hookline backlog --scheme '*' --by-scheme --filters 'waiting>=1000'`
}

func (c *backlogCmd) Run(ctx context.Context) error {
	const none = "No delivery waits."
	api, err := c.client(ctx)
	switch {
	case err != nil:
		return err
	case c.Events && c.JSON:
		return printJSONArray(api.EventBacklogs(ctx, c.query()))
	case c.Events:
		return printTable(api.EventBacklogs(ctx, c.query()), []string{"SCHEME", "WAITING"}, func(b client.EventBacklog) []string {
			return []string{b.SchemeID, strconv.FormatInt(b.Waiting, 10)}
		}, "No event waits.")
	case c.ByScheme && c.JSON:
		return printJSONArray(api.SchemeBacklogs(ctx, c.query()))
	case c.ByScheme:
		return printTable(api.SchemeBacklogs(ctx, c.query()), []string{"SCHEME", "WAITING", "OLDEST"}, func(b client.SchemeBacklog) []string {
			return []string{b.SchemeID, strconv.FormatInt(b.Waiting, 10), timeText(b.OldestDate)}
		}, none)
	case c.JSON:
		return printJSONArray(api.Backlogs(ctx, c.query()))
	}
	return printTable(api.Backlogs(ctx, c.query()), withScheme(c.across(), "SCHEME", "WEBHOOK", "WAITING", "OLDEST"), func(b client.Backlog) []string {
		return withScheme(c.across(), b.SchemeID, b.WebhookID.String(), strconv.FormatInt(b.Waiting, 10), timeText(b.OldestDate))
	}, none)
}
