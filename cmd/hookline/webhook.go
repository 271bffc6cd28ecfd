package main

import (
	"context"
	"reflect"
	"strings"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

type webhookCmd struct {
	Add     webhookAddCmd     `cmd:"" aliases:"create" help:"Subscribe a URL to events."`
	List    webhookListCmd    `cmd:"" aliases:"ls" help:"List the webhooks."`
	Show    webhookShowCmd    `cmd:"" aliases:"get" help:"Show a webhook and its policy."`
	Update  webhookUpdateCmd  `cmd:"" help:"Change, pause or resume a webhook."`
	Delete  webhookDeleteCmd  `cmd:"" aliases:"rm" help:"Delete a webhook. Its logs stay."`
	Test    webhookTestCmd    `cmd:"" help:"Send it a test event, and show the answer."`
	Recover webhookRecoverCmd `cmd:"" help:"Send again what ended undelivered in a range of time."`
	Replay  webhookReplayCmd  `cmd:"" help:"Send it past events that it matches now, and never got."`
	Secret  webhookSecretCmd  `cmd:"" help:"Print its secret."`
	Rotate  webhookRotateCmd  `cmd:"" aliases:"rotate-secret" help:"Give it a new secret."`
}

func (*webhookCmd) Help() string {
	return `Examples:

  hookline webhook add https://shop.example/hooks
  hookline webhook list
  hookline webhook test $ID`
}

// webhookFlags are nil unless given, so that an update changes no more than was asked.
type webhookFlags struct {
	EventTypes     []string       `aliases:"event-type,events" placeholder:"TYPE" help:"Types, or patterns such as order.* and *.created. Without any it gets all."`
	Channels       []string       `aliases:"channel" sep:"none" placeholder:"NAME,..." help:"Only events that are published in one of these."`
	Policy         *string        `predictor:"policy" placeholder:"NAME|FILE" help:"A preset (loyale, standard, sns, shopify, github, svix), or a YAML or JSON file."`
	Filter         *string        `placeholder:"CEL" help:"Only events for which this holds, such as 'data.total > 100'."`
	Transform      *string        `placeholder:"CEL|@FILE" help:"Its result, as JSON, is sent in place of the payload. Try one with hookline transform."`
	Email          *string        `placeholder:"ADDRESS" help:"Gets mail when deliveries fail."`
	Description    *string        `placeholder:"TEXT" help:"A note for people."`
	Header         []string       `short:"H" sep:"none" placeholder:"'NAME: VALUE'" help:"Sent with every request. Repeat it for more."`
	Secret         *string        `placeholder:"TEXT" help:"A secret that the receiver already has, in place of a generated one."`
	Signature      *signatureFlag `predictor:"signature" placeholder:"METHOD" help:"standard, ed25519, github, shopify, stripe, svix, or an HMAC as JSON."`
	RateLimit      *float64       `placeholder:"N" help:"Requests a second; 0 means no limit."`
	MaxConcurrency *int           `placeholder:"N" help:"Requests in flight; 64 by default."`
	Ordered        *bool          `negatable:"" help:"Deliver one at a time, in order."`
	Status         *string        `predictor:"status" placeholder:"STATUS" help:"active; paused, where deliveries wait; or disabled, where they are skipped."`
	ownerFlags
	oauth2Flags
	tlsFlags
}

// input applies the flags of OAuth2 and TLS to what stored has, since the API replaces each of those whole.
func (f webhookFlags) input(ctx context.Context, url string, stored events.Webhook) (in client.WebhookInput, err error) {
	in = client.WebhookInput{
		URL: url, UID: f.UID, Filter: f.Filter, Email: f.Email, Description: f.Description, Secret: orZero(f.Secret),
		RateLimit: f.RateLimit, MaxConcurrency: f.MaxConcurrency, Ordered: f.Ordered, Status: events.WebhookStatus(orZero(f.Status)),
	}
	if f.Secret != nil && in.Secret == "" {
		return in, usagef("--secret is empty; give the receiver's, or leave the flag out")
	}
	if f.Transform != nil {
		in.Transform = new("")
		if *in.Transform, err = expressionArgument(ctx, *f.Transform); err != nil {
			return in, usagef("--transform: %w", err)
		}
	}
	in.OAuth2 = f.oauth2(stored.OAuth2)
	if in.TLS, err = f.tls(ctx, stored.TLS); err != nil {
		return in, err
	}
	if f.EventTypes != nil {
		in.EventTypes = words(f.EventTypes)
	}
	if in.Channels, err = channelsFlag(f.Channels); err != nil {
		return in, err
	}
	if in.Metadata, err = f.metadata(); err != nil {
		return in, err
	}
	if f.Signature != nil {
		in.Signature = &f.Signature.method
	}
	if f.Header != nil {
		if in.Headers, err = parseHeaders(f.Header); err != nil {
			return in, err
		}
	}
	if f.Policy != nil {
		if in.Policy, err = policy.LoadSpec(*f.Policy); err != nil {
			return in, usagef("--policy: %w", err)
		}
	}
	return in, nil
}

type webhookAddCmd struct {
	Target string     `arg:"" name:"url" help:"Where to POST; or nats://HOST/SUBJECT, amqp://HOST/VHOST?exchange=X&routingKey=K, or poll:."`
	ID     identifier `placeholder:"UUID" help:"Its id. Adding it a second time then fails, so an import can be run again."`
	webhookFlags
	repeatable
	remote
}

func (*webhookAddCmd) Help() string {
	return `Examples:

  hookline webhook add https://shop.example/hooks
  hookline webhook add https://shop.example/hooks --event-types 'order.*,refund.created' --policy standard
  hookline webhook add https://shop.example/hooks -H 'X-Api-Key: 1234' --signature github --secret "$SECRET"
  hookline webhook add https://shop.example/hooks --uid shop-eu --channels eu --metadata plan=gold
  hookline webhook add https://chat.example/hooks --transform '{"text": "Order " + data.id}'
  hookline webhook add https://shop.example/hooks --oauth2-token-url https://shop.example/token --oauth2-client-id hookline --oauth2-client-secret "$SECRET"
  hookline webhook add tls://nats.shop.example/orders --tls-certificate client.pem --tls-key client.key`
}

func (c *webhookAddCmd) Run(ctx context.Context) error {
	in, err := c.input(ctx, c.Target, events.Webhook{})
	if err != nil {
		return err
	}
	in.ID = c.ID.UUID
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	hook, err := api.WithIdempotencyKey(c.IdempotencyKey).CreateWebhook(ctx, in)
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(hook)
	}
	if err := printWebhook(hook.Webhook, hook.Secret); err != nil {
		return err
	}
	note("Try it with: hookline webhook test %s%s", hook.ID, c.schemeFlag())
	return nil
}

type webhookUpdateCmd struct {
	webhookArg
	NewURL string `name:"new-url" placeholder:"URL" help:"Where to deliver from now on. --url names the server."`
	webhookFlags
}

func (*webhookUpdateCmd) Help() string {
	return `Only the flags given change anything. An empty value clears the event types, channels, filter, transformation, email, description, headers, uid or metadata. Headers, metadata and the policy are replaced whole. An empty --oauth2-token-url removes OAuth2, and an empty --tls-certificate the certificate with its key.

Examples:

  hookline webhook update $ID --status paused
  hookline webhook update $ID --new-url https://shop.example/v2/hooks --status active
  hookline webhook update $ID --policy policy.yaml --filter ''`
}

func (c *webhookUpdateCmd) Run(ctx context.Context) error {
	stored, err := c.storedCredentials(ctx)
	if err != nil {
		return err
	}
	in, err := c.input(ctx, strings.TrimSpace(c.NewURL), stored)
	if err != nil {
		return err
	}
	if reflect.ValueOf(in).IsZero() {
		return usagef("say what to change, such as --status paused or --new-url URL; --url names the server")
	}
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	hook, err := api.UpdateWebhook(ctx, c.ID.UUID, in)
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(hook)
	}
	return printWebhook(hook, "")
}

// storedCredentials reads the webhook only if a flag changes its OAuth2 or TLS, so that other updates need no scope to read.
func (c *webhookUpdateCmd) storedCredentials(ctx context.Context) (events.Webhook, error) {
	if c.oauth2Flags == (oauth2Flags{}) && c.tlsFlags == (tlsFlags{}) {
		return events.Webhook{}, nil
	}
	api, err := c.client(ctx)
	if err != nil {
		return events.Webhook{}, err
	}
	return api.Webhook(ctx, c.ID.UUID)
}

type webhookArg struct {
	ID webhookName `arg:"" help:"The webhook's id, from hookline webhook list, or uid:TEXT."`
	remote
}

// client also gives ID its UUID, if it was given as a uid.
func (a *webhookArg) client(ctx context.Context) (*client.Client, error) {
	api, err := a.remote.client(ctx)
	if err != nil {
		return nil, err
	}
	return api, a.ID.resolve(ctx, api)
}

type webhookDeleteCmd struct {
	webhookArg
	consent
}

func (*webhookDeleteCmd) Help() string {
	return `Deliveries that wait are cancelled. To keep them, use update --status paused.

Example:

  hookline webhook delete $ID`
}

// deleted is what every delete tells a script.
type deleted struct {
	ID string `json:"deleted"`
}

func (c *webhookDeleteCmd) Run(ctx context.Context) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	if err := c.ask(ctx, "Delete webhook %s, and cancel its waiting deliveries?", c.ID); err != nil {
		return err
	}
	if err := api.DeleteWebhook(ctx, c.ID.UUID); err != nil {
		return err
	}
	return report(c.JSON, deleted{c.ID.String()}, "Deleted webhook %s. Its logs stay.", c.ID)
}
