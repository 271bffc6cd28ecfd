package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
)

type tokenCmd struct {
	Add    tokenAddCmd    `cmd:"" aliases:"create" help:"Make a token, and print it this once."`
	List   tokenListCmd   `cmd:"" aliases:"ls" help:"List the scheme's tokens."`
	Delete tokenDeleteCmd `cmd:"" aliases:"revoke,rm" help:"Revoke a token at once."`
}

func (*tokenCmd) Help() string {
	return `Examples:

  hookline token add checkout --scopes publish --scheme acme
  hookline token list --scheme acme`
}

type tokenAddCmd struct {
	Name    string   `arg:"" help:"Who or what it is for. The record names it with each change."`
	Scopes  []string `required:"" aliases:"scope" placeholder:"SCOPE" help:"Any of read, publish, manage, poll and, with --scheme '*', provision. None implies another."`
	Expires moment   `placeholder:"TIME" help:"A date, or how long from now, such as 2027-01-01 or 90d."`
	remote
}

func (*tokenAddCmd) Help() string {
	return `Examples:

  hookline token add checkout --scopes publish --scheme acme
  hookline token add support --scopes read,manage --scheme '*' --expires 90d
  hookline token add signup --scopes provision,manage,read --scheme '*'`
}

func (c *tokenAddCmd) Run(ctx context.Context) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	in := client.TokenInput{Name: c.Name, ExpiresDate: c.Expires.future()}
	for _, scope := range words(c.Scopes) {
		in.Scopes = append(in.Scopes, events.Scope(scope))
	}
	token, err := api.CreateToken(ctx, in)
	if err != nil {
		return err
	}
	if !c.JSON {
		note("Made token %s for scheme %s. Keep it now, since it is not shown again:", token.ID, token.SchemeID)
	}
	return report(c.JSON, token, "%s", token.Text)
}

type tokenListCmd struct {
	listFlags
	remote
}

func (*tokenListCmd) Help() string {
	return `With --scheme '*' it lists the tokens that work in every scheme.

Example:

  hookline token list --scheme acme`
}

func (c *tokenListCmd) Run(ctx context.Context) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	tokens := api.Tokens(ctx, c.query())
	if c.JSON {
		return printJSONArray(tokens)
	}
	return printTable(tokens, []string{"ID", "SCOPES", "CREATED", "EXPIRES", "MAKER", "NAME"}, func(t events.Token) []string {
		scopes := make([]string, len(t.Scopes))
		for i, scope := range t.Scopes {
			scopes[i] = string(scope)
		}
		maker := "-"
		if t.CreatedBy != nil {
			maker = t.CreatedBy.Name + " (" + t.CreatedBy.ID.String() + ")"
		}
		return []string{t.ID.String(), strings.Join(scopes, ","), timeText(t.CreatedDate), cmp.Or(optionalTimeText(t.ExpiresDate), "never"), maker, t.Name}
	}, "No token was found. Make one with hookline token add NAME --scopes read.")
}

type tokenDeleteCmd struct {
	ID      tokenID `arg:"" help:"The token's id, from hookline token list."`
	Cascade bool    `help:"Also revoke the tokens that it made, and theirs. It may be revoked already."`
	remote
}

// tokenID quotes nothing, since people paste the token itself here.
type tokenID struct{ identifier }

func (t *tokenID) UnmarshalText(text []byte) error {
	if t.identifier.UnmarshalText(text) != nil {
		return usagef("that is not a token's id; hookline token list shows them")
	}
	return nil
}

func (*tokenDeleteCmd) Help() string {
	return `Examples:

  hookline token delete $ID --scheme acme
  hookline token delete $ID --scheme acme --cascade`
}

func (c *tokenDeleteCmd) Run(ctx context.Context) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	revoke, others := api.DeleteToken, ""
	if c.Cascade {
		revoke, others = api.DeleteTokenCascade, ", and all that it made"
	}
	if err := revoke(ctx, c.ID.UUID); err != nil {
		return err
	}
	return report(c.JSON, deleted{c.ID.String()}, "Revoked token %s%s.", c.ID, others)
}
