package main

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/policy"
)

const (
	// followWait is under the minute after which most proxies close a quiet connection.
	followWait = 30 * time.Second
	// pollTimeout is what a poll has beside its wait, so that a connection that a firewall has dropped is given up.
	pollTimeout = 2 * time.Minute
)

type pollCmd struct {
	Webhook  webhookName     `arg:"" name:"id" help:"The webhook's id, or uid:TEXT. Its URL must be poll:."`
	Follow   bool            `short:"f" xor:"mode" help:"Go on until interrupted, through outages too."`
	Peek     bool            `xor:"mode" help:"Print one page and its cursor, and do not acknowledge it."`
	Cursor   string          `placeholder:"TEXT" help:"First acknowledge the page that --peek printed with this cursor."`
	Wait     policy.Duration `placeholder:"DURATION" help:"How long to wait for a first message, up to 5m."`
	PageSize int             `placeholder:"N" help:"How many messages to fetch at a time: 50 by default, and 1,000 at most."`
	remote
}

func (*pollCmd) Help() string {
	return `It prints each message as a line of JSON, oldest first, and acknowledges each page once that is printed.
It ends when no message is left. The token needs the scope poll.

Examples:

  hookline poll $ID --follow >> events.jsonl
  hookline poll uid:warehouse --peek --wait 30s`
}

func (c *pollCmd) Run(ctx context.Context) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	q := client.PollQuery{Cursor: c.Cursor, PageSize: c.PageSize, Wait: c.Wait.Std()}
	for first := true; ; first = false {
		page, err := c.fetch(ctx, api, q, c.Follow && !first)
		switch {
		case c.Follow && ctx.Err() != nil:
			return nil //nolint:nilerr // An interrupt is how following ends.
		case err != nil:
			return err
		case c.Peek:
			return printJSON(page)
		}
		for _, message := range page.Messages {
			if err := printJSONLine(message); err != nil {
				return err
			}
		}
		if q.Cursor, q.Wait = page.Cursor, 0; c.Follow {
			q.Wait = cmp.Or(c.Wait.Std(), followWait)
		} else if len(page.Messages) == 0 {
			if first {
				note("No message waits.")
			}
			return nil
		}
	}
}

// fetch, if it is to persist, polls again after any failure but a refusal.
func (c *pollCmd) fetch(ctx context.Context, api *client.Client, q client.PollQuery, persist bool) (client.PollPage, error) {
	for pause := time.Second / 4; ; pause = min(2*pause, 10*time.Second) {
		page, err := c.fetchOnce(ctx, api, q)
		status := client.StatusOf(err)
		if err == nil || !persist || ctx.Err() != nil || (status/100 == 4 && status != http.StatusTooManyRequests) {
			return page, err
		}
		note("hookline: %v; trying again", err)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func (c *pollCmd) fetchOnce(ctx context.Context, api *client.Client, q client.PollQuery) (client.PollPage, error) {
	ctx, cancel := context.WithTimeout(ctx, q.Wait+pollTimeout)
	defer cancel()
	if c.Webhook.uid != "" {
		return api.PollByUID(ctx, c.Webhook.uid, q)
	}
	return api.Poll(ctx, c.Webhook.UUID, q)
}
