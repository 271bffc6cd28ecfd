package main

import (
	"cmp"
	"context"

	"github.com/hookline/hookline/events"
)

type schemeCmd struct {
	Add    schemeAddCmd    `cmd:"" aliases:"create" help:"Add a scheme."`
	List   schemeListCmd   `cmd:"" aliases:"ls" help:"List the schemes."`
	Rename schemeRenameCmd `cmd:"" help:"Change a scheme's name. Its id stays."`
	Delete schemeDeleteCmd `cmd:"" aliases:"rm" help:"Delete a scheme with all its data."`
}

func (*schemeCmd) Help() string {
	return `Examples:

  hookline scheme add acme
  hookline scheme list`
}

type schemeAddCmd struct {
	ID   string `arg:"" help:"1 to 64 letters, digits, _ and -."`
	Name string `placeholder:"TEXT" help:"A name for people; the id by default."`
	repeatable
	remote
}

func (*schemeAddCmd) Help() string {
	return `Example:

  hookline scheme add acme --name 'Acme Ltd'`
}

func (c *schemeAddCmd) Run(ctx context.Context) error {
	id, err := events.ParseSchemeID(c.ID)
	if err != nil {
		return usageError{err}
	}
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	scheme, err := api.WithIdempotencyKey(c.IdempotencyKey).CreateScheme(ctx, id, cmp.Or(c.Name, c.ID))
	if err != nil {
		return err
	}
	return report(c.JSON, scheme, "Added scheme %s. Work in it with --scheme %[1]s.", scheme.ID)
}

type schemeListCmd struct {
	listFlags
	remote
}

func (*schemeListCmd) Help() string {
	return `Examples:

  hookline scheme list
  hookline scheme list --filters 'name@=*acme' --json`
}

func (c *schemeListCmd) Run(ctx context.Context) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	schemes := api.Schemes(ctx, c.query())
	if c.JSON {
		return printJSONArray(schemes)
	}
	return printTable(schemes, []string{"ID", "CREATED", "NAME"}, func(s events.Scheme) []string {
		return []string{s.ID, timeText(s.CreatedDate), s.Name}
	}, "No scheme matches.")
}

type schemeRenameCmd struct {
	ID   string `arg:"" help:"The scheme's id."`
	Name string `arg:"" help:"Its new name."`
	remote
}

func (*schemeRenameCmd) Help() string {
	return `Example:

  hookline scheme rename acme 'Acme Group'`
}

func (c *schemeRenameCmd) Run(ctx context.Context) error {
	id, err := events.ParseSchemeID(c.ID)
	if err != nil {
		return usageError{err}
	}
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	scheme, err := api.RenameScheme(ctx, id, c.Name)
	if err != nil {
		return err
	}
	return report(c.JSON, scheme, "Scheme %s is now named %s.", scheme.ID, scheme.Name)
}

type schemeDeleteCmd struct {
	ID string `arg:"" help:"The scheme's id."`
	consent
	remote
}

func (*schemeDeleteCmd) Help() string {
	return `Its webhooks, tokens, logs and facts are removed for good.

Example:

  hookline scheme delete acme`
}

func (c *schemeDeleteCmd) Run(ctx context.Context) error {
	id, err := events.ParseSchemeID(c.ID)
	if err != nil {
		return usageError{err}
	}
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	if err := c.ask(ctx, "Delete scheme %s with its webhooks, tokens, logs and facts?", id); err != nil {
		return err
	}
	if err := api.DeleteScheme(ctx, id); err != nil {
		return err
	}
	return report(c.JSON, deleted{id}, "Deleted scheme %s.", id)
}
