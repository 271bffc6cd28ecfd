package main

import (
	"cmp"
	"context"
	"reflect"
	"strings"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
)

type schemeCmd struct {
	Add           schemeAddCmd     `cmd:"" aliases:"create" help:"Add a scheme."`
	List          schemeListCmd    `cmd:"" aliases:"ls" help:"List the schemes."`
	Show          schemeShowCmd    `cmd:"" aliases:"get" help:"Show a scheme."`
	Update        schemeUpdateCmd  `cmd:"" help:"Change a scheme, such as its limits."`
	Rename        schemeRenameCmd  `cmd:"" help:"Change a scheme's name. Its id stays."`
	Suspend       schemeSuspendCmd `cmd:"" help:"Refuse a scheme's new events, and make its deliveries wait."`
	Resume        schemeResumeCmd  `cmd:"" help:"End a suspension."`
	DefaultLimits schemeLimitsCmd  `cmd:"" help:"Show or change the limits of schemes that have none of their own."`
	Delete        schemeDeleteCmd  `cmd:"" aliases:"rm" help:"Delete a scheme with all its data."`
}

func (*schemeCmd) Help() string {
	return `Examples:

  hookline scheme add acme
  hookline scheme list`
}

// schemeFlags are nil unless given, so that an update changes no more than was asked.
type schemeFlags struct {
	Name *string `placeholder:"TEXT" help:"A name for people. A new scheme's is its id, or else its uid."`
	ownerFlags
	operatorFlags
}

func (f *schemeFlags) input() (in client.SchemeInput, err error) {
	in = client.SchemeInput{Name: f.Name, UID: f.UID}
	if in.Metadata, err = f.metadata(); err != nil {
		return in, err
	}
	err = f.applyTo(&in)
	return in, err
}

type schemeAddCmd struct {
	ID string `arg:"" optional:"" help:"1 to 64 letters, digits, _ and -; letter case is ignored. With --uid it may be left out, and is generated."`
	schemeFlags
	repeatable
	remote
}

func (*schemeAddCmd) Help() string {
	return `Examples:

  hookline scheme add acme --name 'Acme Ltd'
  hookline scheme add --uid 'auth0|5f7c' --metadata plan=gold`
}

func (c *schemeAddCmd) Run(ctx context.Context) error {
	in, err := c.input()
	if err != nil {
		return err
	}
	if c.ID != "" {
		if in.ID, err = events.ParseSchemeID(c.ID); err != nil {
			return usagef("%w. An id of any other shape goes in --uid", err)
		}
		in.Name = new(cmp.Or(orZero(c.Name), c.ID))
	} else if strings.TrimSpace(orZero(c.UID)) == "" {
		return usagef("give the scheme an id, as in hookline scheme add acme, or a --uid")
	}
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	scheme, err := api.WithIdempotencyKey(c.IdempotencyKey).CreateSchemeWith(ctx, in)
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
		if s.Status == events.SchemeSuspended {
			s.Name += " (suspended)"
		}
		return withUID(s.UID, []string{s.ID, timeText(s.CreatedDate), s.Name})
	}, "No scheme matches.")
}

type schemeShowCmd struct {
	ID string `arg:"" help:"The scheme's id, or uid:TEXT."`
	remote
}

func (*schemeShowCmd) Help() string {
	return `Examples:

  hookline scheme show acme
  hookline scheme show 'uid:auth0|5f7c' --json`
}

func (c *schemeShowCmd) Run(ctx context.Context) error {
	api, id, err := c.clientAndScheme(ctx, c.ID)
	if err != nil {
		return err
	}
	scheme, err := api.Scheme(ctx, id)
	if err != nil {
		return err
	}
	return printScheme(c.JSON, scheme)
}

func printScheme(asJSON bool, s events.Scheme) error {
	if asJSON {
		return printJSON(s)
	}
	fields := []string{"Scheme", s.ID, "UID", orZero(s.UID), "Imported id", s.ImportedID, "Name", s.Name, "Metadata", metadataText(s.Metadata), "Created", timeText(s.CreatedDate)}
	return printFields(append(fields, operatorFields(s)...)...)
}

type schemeUpdateCmd struct {
	ID string `arg:"" help:"The scheme's id, or uid:TEXT."`
	schemeFlags
	remote
}

func (*schemeUpdateCmd) Help() string {
	return `Only the flags given change anything. An empty value clears the uid or the metadata, which is replaced whole.

Examples:

  hookline scheme update acme --uid 'auth0|5f7c' --metadata plan=gold --metadata region=eu
  hookline scheme update acme --events-per-second 50 --backlog 100000 --retention 90d
  hookline scheme update acme --webhooks none --events-per-second default`
}

func (c *schemeUpdateCmd) Run(ctx context.Context) error {
	id, err := schemeName(c.ID)
	if err != nil {
		return err
	}
	in, err := c.input()
	if err != nil {
		return err
	}
	if reflect.ValueOf(in).IsZero() {
		return usagef("say what to change, such as --name, --metadata or --events-per-second")
	}
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	scheme, err := api.UpdateScheme(ctx, id, in)
	if err != nil {
		return err
	}
	return printScheme(c.JSON, scheme)
}

type schemeRenameCmd struct {
	ID   string `arg:"" help:"The scheme's id, or uid:TEXT."`
	Name string `arg:"" help:"Its new name."`
	remote
}

func (*schemeRenameCmd) Help() string {
	return `Example:

  hookline scheme rename acme 'Acme Group'`
}

func (c *schemeRenameCmd) Run(ctx context.Context) error {
	api, id, err := c.clientAndScheme(ctx, c.ID)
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
	ID string `arg:"" help:"The scheme's id, or uid:TEXT."`
	consent
	remote
}

func (*schemeDeleteCmd) Help() string {
	return `Its webhooks, tokens, logs and facts are removed for good.

Example:

  hookline scheme delete acme`
}

func (c *schemeDeleteCmd) Run(ctx context.Context) error {
	api, id, err := c.clientAndScheme(ctx, c.ID)
	if err != nil {
		return err
	}
	if _, isUID := events.CutUID(id); isUID {
		scheme, err := api.Scheme(ctx, id)
		if err != nil {
			return err
		}
		id = scheme.ID
	}
	if err := c.ask(ctx, "Delete scheme %s with its webhooks, tokens, logs and facts?", id); err != nil {
		return err
	}
	if err := api.DeleteScheme(ctx, id); err != nil {
		return err
	}
	return report(c.JSON, deleted{id}, "Deleted scheme %s.", id)
}
