package main

import (
	"context"
	"iter"
	"strconv"
	"time"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/internal/printable"
)

type eventsCmd struct {
	Filters string   `aliases:"filter" placeholder:"TERMS" help:"Sieve's terms, joined by commas, over id, type, status, data, schemeId and createdDate."`
	Sorts   sortKeys `aliases:"sort" placeholder:"FIELD" help:"createdDate lists the oldest first."`
	Since   moment   `placeholder:"TIME" help:"Events accepted from this time: a date, or how long ago, such as 2026-03-01 or 6h."`
	Limit   *uint    `short:"n" placeholder:"N" help:"The most events to list; 0 means all. A table has 50, and --json has all."`
	remote
}

func (*eventsCmd) Help() string {
	return `Rejected events and those that are still queued are left out; hookline event ID finds any.

Examples:

  hookline events --since 1h
  hookline events --filters 'status==unmatched, type_=order.' --json`
}

func (c *eventsCmd) Run(ctx context.Context) error {
	if since := c.Since.past(); !since.IsZero() {
		c.Filters = "createdDate>=" + since.Format(time.RFC3339Nano) + "," + c.Filters
	}
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	walk := func(pageSize int) iter.Seq2[client.EventOutcome, error] {
		return api.Events(ctx, client.Query{Filters: c.Filters, Sorts: string(c.Sorts), PageSize: pageSize})
	}
	if c.JSON {
		return printJSONArray(limited(walk, c.Limit, 0, nil))
	}
	none := "There is no event. One shows within moments of being published, and stays until retention removes it."
	if c.Filters != "" {
		none = "No event matches."
	}
	var more bool
	header := withScheme(c.across(), "SCHEME", "ID", "ACCEPTED", "TYPE", "STATUS", "LOGS", "PAYLOAD")
	err = printTable(limited(walk, c.Limit, tableLimit, &more), header, func(e client.EventOutcome) []string {
		return withScheme(c.across(), e.SchemeID, e.ID, timeText(e.CreatedDate), printable.Short(e.Type, 40), e.Status, strconv.Itoa(len(e.LogIDs)), printable.Short(e.Data, 60))
	}, none)
	if more && c.Limit == nil {
		note("These are the first %d. --limit 0 lists all, and --filters narrows them.", tableLimit)
	}
	return err
}
