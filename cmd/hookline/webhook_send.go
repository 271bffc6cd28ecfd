package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/printable"
	"github.com/hookline/hookline/policy"
)

// pollInterval is how often a command looks for what the views do not show yet.
const pollInterval = 100 * time.Millisecond

type webhookTestCmd struct {
	webhookArg
	Type string          `aliases:"event-type" placeholder:"TYPE" help:"The event's type; hookline.test by default."`
	Data string          `placeholder:"JSON|FILE" help:"Its payload; the type's first example by default."`
	Wait policy.Duration `default:"1m" help:"How long to wait for the first attempt. 0 does not wait."`
}

func (*webhookTestCmd) Help() string {
	return `No other webhook gets the event. The command exits 1 unless the receiver acknowledges it; for a polled webhook it does not wait.

Examples:

  hookline webhook test $ID
  hookline webhook test $ID --type order.created
  hookline webhook test $ID --type order.created --data '{"total": 120}'`
}

func (c *webhookTestCmd) Run(ctx context.Context) error {
	data, err := jsonArgument(ctx, c.Data)
	if err != nil {
		return usagef("--data: %w", err)
	}
	if data != nil && strings.TrimSpace(c.Type) == "" {
		return usagef("--data needs --type")
	}
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	sent, err := api.TestWebhookWith(ctx, c.ID.UUID, c.Type, data)
	if err != nil {
		return err
	}
	hook, err := api.Webhook(ctx, c.ID.UUID)
	if c.Wait <= 0 || client.StatusOf(err) == http.StatusForbidden {
		return report(c.JSON, sent, "Sent a test event, in log %s.", sent.LogID)
	}
	if hook.Status == events.Paused {
		return fmt.Errorf("the webhook is paused, so the test waits in log %s; resume it with hookline webhook update %s --status active%s", sent.LogID, c.ID, c.schemeFlag())
	}
	if hook.Status == events.Active && hook.Kind() == events.KindPoll {
		return report(c.JSON, sent, "The test waits for a poller, in log %s. Fetch it with hookline poll %s%s", sent.LogID, c.ID, c.schemeFlag())
	}
	see := fmt.Sprintf("see hookline logs show %s%s", sent.LogID, c.schemeFlag())
	log, err := c.awaitAttempt(ctx, api, sent.LogID)
	if err != nil {
		return fmt.Errorf("%w; %s", err, see)
	}
	if c.JSON {
		if err := printJSON(log); err != nil {
			return err
		}
	}
	if log.TransformError != "" {
		return fmt.Errorf("the test was not sent, since the transformation failed: %s; give an event that suits it with --type and --data", log.TransformError)
	}
	if len(log.WebhookAttempts) == 0 {
		return fmt.Errorf("the test was %s, since the webhook is disabled or deleted; %s", log.Status, see)
	}
	first := log.WebhookAttempts[0]
	outcome := answerText(first) + ", in " + tookText(first)
	if response := strings.TrimSpace(first.Response); response != "" {
		outcome += " (" + printable.Short(response, 200) + ")"
	}
	if !first.IsSuccessful {
		return fmt.Errorf("the test was not delivered: %s; %s", outcome, see)
	}
	if c.JSON {
		return nil
	}
	return report(false, log, "Delivered to %s: %s", first.URL, outcome)
}

func (c *webhookTestCmd) awaitAttempt(ctx context.Context, api *client.Client, id uuid.UUID) (events.Log, error) {
	for deadline := time.Now().Add(c.Wait.Std()); time.Now().Before(deadline); time.Sleep(pollInterval) {
		log, err := api.Log(ctx, id)
		if client.StatusOf(err) != http.StatusNotFound && (err != nil || len(log.WebhookAttempts) > 0 || !log.InProgress) {
			return log, err
		}
	}
	return events.Log{}, fmt.Errorf("no attempt ended within %s", c.Wait)
}

type webhookRecoverCmd struct {
	webhookArg
	Since           moment `required:"" placeholder:"TIME" help:"Logs created from this time: a date, or how long ago, such as 2026-03-01 or 6h."`
	Until           moment `placeholder:"TIME" help:"Up to this time; now by default. The same date as --since means all that day."`
	IncludeRetrying bool   `help:"Also those that wait for an automatic retry."`
}

func (*webhookRecoverCmd) Help() string {
	return `Each log in the range that ended undelivered gets one more attempt.

Examples:

  hookline webhook recover $ID --since 6h
  hookline webhook recover $ID --since 2026-03-01 --until '2026-03-02 14:30' --include-retrying`
}

func (c *webhookRecoverCmd) Run(ctx context.Context) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	bar := newProgress("Recovering", -1)
	since := c.Since.past()
	count, err := api.Recover(ctx, c.ID.UUID, client.Recovery{Since: since, Until: c.Until.endOfRange(since), IncludeRetrying: c.IncludeRetrying})
	if bar.Close(); err != nil {
		return err
	}
	if count == 0 && !c.IncludeRetrying {
		return report(c.JSON, retried{count}, "No log in that range ended undelivered. --include-retrying adds those that still wait for a retry.")
	}
	return report(c.JSON, retried{count}, "Sending %s again.", plural(count, "log"))
}

type webhookReplayCmd struct {
	webhookArg
	Since moment `required:"" placeholder:"TIME" help:"Events accepted from this time: a date, or how long ago, such as 2026-03-01 or 6h."`
	Until moment `placeholder:"TIME" help:"Up to this time; now by default. The same date as --since means all that day."`
}

func (*webhookReplayCmd) Help() string {
	return `Each event in the range that the webhook matches now, and has no log of, gets a new log.
So does one whose transformation had failed. Use it after mending a filter or a transformation,
or to give a new webhook the past. It is safe to repeat.

Examples:

  hookline webhook replay $ID --since 6h
  hookline webhook replay $ID --since 2026-03-01 --until '2026-03-02 14:30'`
}

func (c *webhookReplayCmd) Run(ctx context.Context) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	bar := newProgress("Replaying", -1)
	since := c.Since.past()
	done, err := api.Replay(ctx, c.ID.UUID, client.EventRange{Since: since, Until: c.Until.endOfRange(since)})
	if bar.Close(); err != nil {
		return err
	}
	switch {
	case !done.Through.IsZero():
		return report(c.JSON, done, "Sending %s that the webhook had missed. Events after %s are still queued, and were left out: replay again later.",
			plural(done.Count, "event"), done.Through.Format(time.RFC3339))
	case done.Count == 0:
		return report(c.JSON, done, "The webhook has a log of every event in that range that it matches. hookline webhook recover sends those that ended undelivered.")
	}
	return report(c.JSON, done, "Sending %s that the webhook had missed.", plural(done.Count, "event"))
}
