package main

import (
	"context"
	"maps"
	"net/url"
	"os"
	"strconv"

	"github.com/hookline/hookline/client"
)

type auditCmd struct {
	Replay auditReplayCmd `cmd:"" help:"Print the record's facts in order, as JSON Lines."`
	Export auditExportCmd `cmd:"" help:"Write the facts to a file, in a hash chain that the server signs."`
	Verify auditVerifyCmd `cmd:"" help:"Check exports offline: that they are intact, and that every delivery kept its policy."`
	Key    auditKeyCmd    `cmd:"" help:"Print the public key that verifies this server's exports."`
}

func (*auditCmd) Help() string {
	return `Examples:

  hookline audit replay --event-id order-4711
  hookline audit export --out march.jsonl
  hookline audit verify march.jsonl`
}

// factFlags narrow the record. The server reads them, so they take what the API takes.
type factFlags struct {
	Since     string `placeholder:"TIME" help:"Leave out facts from before this time, such as 2026-03-01 or 2026-03-01T14:30:00Z."`
	Until     string `placeholder:"TIME" help:"Leave out facts from after this time. A date alone is its midnight in UTC, but the same date as --since means all that day."`
	LogID     string `name:"log-id" aliases:"log" placeholder:"ID" help:"One log's facts."`
	EventID   string `name:"event-id" aliases:"event" placeholder:"ID" help:"One event's facts, in all its logs."`
	WebhookID string `name:"webhook-id" aliases:"webhook" placeholder:"ID" help:"One webhook's changes and deliveries. It may be uid:TEXT."`
	Type      string `placeholder:"TYPE" help:"Facts of these types, with commas, such as secret.read or webhook.*."`
	Actor     string `placeholder:"TOKEN" help:"What one token did: its id, its name, or admin."`
}

func (f factFlags) query() url.Values {
	query := url.Values{
		"since": {f.Since}, "until": {f.Until}, "logId": {f.LogID}, "eventId": {f.EventID}, "webhookId": {f.WebhookID},
		"type": {f.Type}, "actor": {f.Actor},
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" }) // An older server refuses keys that it lacks.
	return query
}

type auditReplayCmd struct {
	remote
	factFlags
	Follow bool `short:"f" help:"Go on with new facts, until interrupted."`
}

func (*auditReplayCmd) Help() string {
	return `Examples:

  hookline audit replay --event-id order-4711
  hookline audit replay --since 2026-03-01 --follow
  hookline audit replay --type secret.read
  hookline audit replay --scheme '*'`
}

func (c *auditReplayCmd) Run(ctx context.Context) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	query := c.query()
	query.Set("follow", strconv.FormatBool(c.Follow))
	if err := copyLines(ctx, api, client.Request{Path: "/api/Audit", Query: query}, os.Stdout, printableJSON); !c.Follow || ctx.Err() == nil {
		return err
	}
	return nil // An interrupt is how following ends.
}

type auditKeyCmd struct{ remote }

func (*auditKeyCmd) Help() string {
	return `Give it to whoever will verify exports, by another way than the exports take.

Example:

  hookline audit key > hookline.pub`
}

func (c *auditKeyCmd) Run(ctx context.Context) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	var key struct {
		PublicKey string `json:"publicKey"`
	}
	if err := api.Do(ctx, client.Request{Path: "/api/Audit/Key"}, &key); err != nil {
		return err
	}
	return report(c.JSON, key, "%s", key.PublicKey)
}
