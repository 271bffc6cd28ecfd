package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hookline/hookline/cmd/hookline/internal/probe"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/printable"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/policy/contract"
)

var contractFormats = []string{"markdown", "json", "openapi"}

type contractCmd struct {
	Show  contractShowCmd  `cmd:"" help:"Print a policy as a contract for receivers."`
	Probe contractProbeCmd `cmd:"" help:"Test a receiver against the contract."`
}

func (*contractCmd) Help() string {
	return `Examples:

  hookline contract show --policy standard
  hookline contract probe http://localhost:3000/hooks --secret "$SECRET"`
}

type termFlags struct {
	Policy    *string        `predictor:"policy" placeholder:"NAME|FILE" help:"A preset (loyale, standard, sns, shopify, github, svix), or a YAML or JSON file; loyale by default."`
	Signature *signatureFlag `predictor:"signature" placeholder:"METHOD" help:"standard, ed25519, github, shopify, stripe, svix, or an HMAC as JSON."`
}

func (f termFlags) terms() (terms contract.Terms, err error) {
	terms = contract.Terms{Policy: policy.Default(), Signature: orZero(f.Signature).method}
	if f.Policy != nil {
		if terms.Policy, err = policy.Load(*f.Policy); err != nil {
			return terms, usagef("--policy: %w", err)
		}
	}
	return terms, nil
}

type contractShowCmd struct {
	termFlags
	EventTypes []string    `aliases:"event-type" placeholder:"TYPE" help:"The types, or patterns such as order.*, that it covers; all by default."`
	Channels   []string    `aliases:"channel" sep:"none" placeholder:"NAME,..." help:"The channels that narrow those."`
	Format     string      `predictor:"format" placeholder:"FORMAT" help:"markdown, which is the default, json or openapi."`
	Webhook    webhookName `placeholder:"ID" help:"Ask the server for this webhook's own contract instead. It may be uid:TEXT."`
	remote
}

func (*contractShowCmd) Help() string {
	return `Only --webhook needs a server.

Examples:

  hookline contract show --policy standard > webhooks.md
  hookline contract show --policy policy.yaml --event-types 'order.*' --format openapi
  hookline contract show --webhook $ID --json`
}

func (c *contractShowCmd) Run(ctx context.Context) error {
	format := strings.ToLower(strings.TrimSpace(c.Format))
	if c.JSON {
		format = cmp.Or(format, "json")
	}
	if format = cmp.Or(format, "markdown"); !slices.Contains(contractFormats, format) {
		return usagef("--format: %.40q is not markdown, json or openapi", c.Format)
	}
	document, err := c.document(ctx, format)
	if err != nil {
		return err
	}
	if format != "markdown" {
		_, err = fmt.Print(printable.JSON(string(document)))
		return err
	}
	for line := range strings.Lines(string(document)) {
		if _, err := fmt.Println(printable.Line(strings.TrimSuffix(line, "\n"))); err != nil {
			return err
		}
	}
	return nil
}

func (c *contractShowCmd) document(ctx context.Context, format string) ([]byte, error) {
	if c.Webhook.given() {
		if c.Policy != nil || c.Signature != nil || c.EventTypes != nil || c.Channels != nil {
			return nil, usagef("--webhook has its own policy, signature, event types and channels; leave those flags out")
		}
		api, err := c.client(ctx)
		if err != nil {
			return nil, err
		}
		if err := c.Webhook.resolve(ctx, api); err != nil {
			return nil, err
		}
		return api.Contract(ctx, c.Webhook.UUID, format)
	}
	terms, err := c.terms()
	if err != nil {
		return nil, err
	}
	if terms.Channels, err = channelsFlag(c.Channels); err != nil {
		return nil, err
	}
	for _, pattern := range words(c.EventTypes) {
		if err := events.CheckEventTypePattern(pattern); err != nil {
			return nil, usagef("--event-types: %w", err)
		}
		if !slices.Contains(terms.EventTypes, pattern) {
			terms.EventTypes = append(terms.EventTypes, pattern)
		}
	}
	switch written := contract.New(terms); format {
	case "json":
		return written.JSON()
	case "openapi":
		return written.OpenAPI()
	default:
		return []byte(written.Markdown()), nil
	}
}

type contractProbeCmd struct {
	URL    string `arg:"" help:"The receiver's URL."`
	Secret string `required:"" env:"HOOKLINE_SECRET" placeholder:"TEXT" help:"The secret that the receiver verifies with."`
	termFlags
	Header    []string `short:"H" sep:"none" placeholder:"'NAME: VALUE'" help:"Sent with every request. Repeat it for more."`
	EventType string   `default:"hookline.test" help:"The type of the event to send."`
	Data      string   `placeholder:"JSON" help:"Its payload, for a receiver that refuses any other."`
	JSON      bool     `name:"json" help:"Print JSON, for scripts."`
}

func (*contractProbeCmd) Help() string {
	return `It sends a valid request, a duplicate, a forged one and a stale one, and exits 1 if a check fails. It needs no server.

Example:

  hookline contract probe http://localhost:3000/hooks --secret "$SECRET" --policy standard`
}

func (c *contractProbeCmd) Run(ctx context.Context) error {
	terms, err := c.terms()
	if err != nil {
		return err
	}
	headers, err := parseHeaders(c.Header)
	if err != nil {
		return err
	}
	if err := events.CheckEventTypeSyntax(c.EventType); err != nil {
		return usagef("--event-type: %w", err)
	}
	if err := events.CheckPayload([]byte(c.Data), len(c.Data)); err != nil && c.Data != "" {
		return usagef("--data: %w", err)
	}
	result, err := probe.Run(ctx, probe.Config{
		URL: c.URL, Secret: c.Secret, Policy: terms.Policy, Signature: terms.Signature, Headers: headers, EventType: c.EventType, Payload: []byte(c.Data),
	})
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return usageError{err}
	case c.JSON:
		err = printJSON(result)
	default:
		for i := range result.Results {
			result.Results[i].Detail = printable.Line(result.Results[i].Detail)
		}
		err = result.WriteTable(os.Stdout)
	}
	if err == nil && !result.Passed() {
		return errors.New("the receiver does not keep the contract; hookline contract show prints it")
	}
	return err
}
