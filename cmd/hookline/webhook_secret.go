package main

import (
	"context"
	"net/http"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/policy"
)

type webhookSecretCmd struct{ webhookArg }

func (*webhookSecretCmd) Help() string {
	return `Example:

  hookline webhook secret $ID`
}

func (c *webhookSecretCmd) Run(ctx context.Context) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	secret, err := api.WebhookSecret(ctx, c.ID.UUID)
	if err != nil {
		return err
	}
	return printSecret(c.JSON, secret)
}

type webhookRotateCmd struct {
	webhookArg
	Grace  policy.Duration `default:"24h" help:"How long the old secret signs too. 0 ends it now."`
	Secret *string         `placeholder:"TEXT" help:"The new secret, in place of a generated one."`
}

func (*webhookRotateCmd) Help() string {
	return `Examples:

  hookline webhook rotate $ID
  hookline webhook rotate $ID --grace 0`
}

func (c *webhookRotateCmd) Run(ctx context.Context) error {
	if c.Secret != nil && *c.Secret == "" {
		return usagef("--secret is empty; give the new one, or leave the flag out")
	}
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	hook, err := api.Webhook(ctx, c.ID.UUID)
	if err != nil && client.StatusOf(err) != http.StatusForbidden { // Rotating needs no right to read.
		return err
	}
	secret, err := api.RotateSecret(ctx, c.ID.UUID, orZero(c.Secret), c.Grace.Std())
	if err != nil {
		return err
	}
	switch header := hook.Signature.HeaderWithoutGrace(); {
	case c.JSON || secret.GraceEndDate.IsZero():
	case header != "":
		note("%s has no grace, and uses this secret from now on. Give it to the receiver at once:", header)
	default:
		note("An older secret signs too until %s. Give the receiver this one before then:", timeText(secret.GraceEndDate))
	}
	return printSecret(c.JSON, secret)
}

// printSecret keeps standard output to the secret alone, for $(...).
func printSecret(asJSON bool, secret client.Secret) error {
	if secret.PublicKey != "" && !asJSON {
		defer note("That is the private key. The receiver needs only %s", secret.PublicKey)
	}
	return report(asJSON, secret, "%s", secret.Secret)
}
