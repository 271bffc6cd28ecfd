package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/printable"
	"github.com/hookline/hookline/policy"
)

type webhookListCmd struct {
	listFlags
	remote
}

func (*webhookListCmd) Help() string {
	return `Examples:

  hookline webhook list
  hookline webhook list --scheme '*' --filters 'failing==true'`
}

func (c *webhookListCmd) Run(ctx context.Context) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	hooks := api.Webhooks(ctx, c.query())
	if c.JSON {
		return printJSONArray(hooks)
	}
	none := "There is no webhook. Add one with hookline webhook add URL."
	if c.Filters != "" {
		none = "No webhook matches."
	}
	header := withScheme(c.across(), "SCHEME", "ID", "STATUS", "FAILING SINCE", "POLICY", "EVENT TYPES", "URL")
	return printTable(hooks, header, func(w events.Webhook) []string {
		return withUID(w.UID, withScheme(c.across(), w.SchemeID, w.ID.String(), string(w.Status), optionalTimeText(w.FailingSince),
			policyName(w.Policy), printable.Short(eventTypesText(w), 40), printable.Short(w.URL, 80)))
	}, none)
}

type webhookShowCmd struct{ webhookArg }

func (*webhookShowCmd) Help() string {
	return `Examples:

  hookline webhook show $ID
  hookline webhook show $ID --json`
}

func (c *webhookShowCmd) Run(ctx context.Context) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	hook, err := api.Webhook(ctx, c.ID.UUID)
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(hook)
	}
	return printWebhook(hook, "")
}

func printWebhook(w events.Webhook, secret string) error {
	pace := plural(w.MaxConcurrency, "request") + " at a time"
	if w.Ordered {
		pace = "one request at a time, in order"
	}
	if w.RateLimit > 0 {
		pace += ", " + strconv.FormatFloat(w.RateLimit, 'f', -1, 64) + " a second"
	}
	retries := "none"
	if len(w.Policy.Schedule) > 0 {
		waits := make([]string, len(w.Policy.Schedule))
		for i, wait := range w.Policy.Schedule {
			waits[i] = wait.String()
		}
		retries = "after " + strings.Join(waits, ", ")
	}
	deadline, signature := w.Policy.Timeout.String()+" to answer", w.Signature.String()
	if w.Kind() == events.KindPoll { // Nothing is sent, so nothing is retried or signed.
		deadline, retries, pace, signature, secret, w.PublicKey = "messages never expire", "", "as its receiver polls, in order", "", "", ""
		if w.Policy.Window > 0 {
			deadline = "messages expire after " + w.Policy.Window.String()
		}
	}
	tls := orZero(w.TLS)
	err := printFields(
		"Webhook", w.ID.String(), "UID", orZero(w.UID), "Imported id", w.ImportedID, "URL", w.URL, "Description", w.Description, "Metadata", metadataText(w.Metadata), "Scheme", w.SchemeID,
		"Status", string(w.Status), "Failing since", optionalTimeText(w.FailingSince),
		"Event types", eventTypesText(w), "Channels", events.JoinChannels(w.Channels), "Filter", w.Filter, "E-mail", orZero(w.Email),
		"Headers", strings.Join(slices.Sorted(maps.Keys(w.Headers)), ", "),
		"OAuth2", oauth2Text(w.OAuth2), "Certificate", expiryText(tls.CertificateExpiresDate), "Trusted CA", expiryText(tls.CAExpiresDate),
		"Policy", policyName(w.Policy)+"; "+deadline, "Retries", retries, "Pace", pace,
		"Signature", signature, "Public key", w.PublicKey, "Secret", secret, "Created", timeText(w.CreatedDate),
	)
	if err == nil && w.Transform != "" {
		fmt.Println("\nTransformation")
		printIndented(w.Transform)
	}
	return err
}

func eventTypesText(w events.Webhook) string { return cmp.Or(strings.Join(w.EventTypes, ","), "*") }

// policyName does not pass a changed policy off as its preset.
func policyName(p policy.Policy) string {
	if preset, err := policy.Preset(p.Preset); err == nil && preset.Revision() == p.Revision() {
		return p.Preset
	}
	return p.Preset + " (changed)"
}
