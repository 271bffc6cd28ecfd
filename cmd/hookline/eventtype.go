package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/catalog"
	"github.com/hookline/hookline/internal/printable"
)

// maxInputFile bounds a file that is read whole.
const maxInputFile = 64 << 20

type eventTypeCmd struct {
	Add    eventTypeAddCmd    `cmd:"" aliases:"create" help:"Add an event type to the catalogue."`
	List   eventTypeListCmd   `cmd:"" aliases:"ls" help:"List the catalogue."`
	Show   eventTypeShowCmd   `cmd:"" aliases:"get" help:"Show an event type, with its schema and examples."`
	Update eventTypeUpdateCmd `cmd:"" help:"Change an event type."`
	Delete eventTypeDeleteCmd `cmd:"" aliases:"rm" help:"Take an event type out of the catalogue."`
	Import eventTypeImportCmd `cmd:"" help:"Add or update the webhooks of an OpenAPI 3.1 document."`
	Check  eventTypeCheckCmd  `cmd:"" help:"Show or set how far events and webhooks are held to the catalogue."`
}

func (*eventTypeCmd) Help() string {
	return `There is one catalogue for all schemes.

Examples:

  hookline event-type import openapi.yaml
  hookline event-type list
  hookline event-type check schemas`
}

type eventTypeArg struct {
	Name string `arg:"" help:"The event type, such as order.created."`
	remote
}

// open checks the name, and returns a client.
func (a *eventTypeArg) open(ctx context.Context) (*client.Client, error) {
	a.Name = strings.TrimSpace(a.Name)
	if err := events.CheckEventTypeSyntax(a.Name); err != nil {
		return nil, usageError{err}
	}
	return a.client(ctx)
}

type eventTypeFlags struct {
	Description *string  `placeholder:"TEXT" help:"When the event is sent, and what it means."`
	Schema      *string  `placeholder:"JSON|FILE" help:"The JSON Schema of its payloads; '' for none."`
	Example     []string `sep:"none" placeholder:"JSON|FILE" help:"A payload. Repeat it for more; '' for none."`
	Deprecated  *bool    `negatable:"" help:"Tell receivers that it is on its way out."`
	Archived    *bool    `negatable:"" help:"Stop offering it to receivers, but keep its entry."`
}

func (f eventTypeFlags) input(ctx context.Context) (in client.EventTypeInput, err error) {
	in = client.EventTypeInput{Description: f.Description, Deprecated: f.Deprecated, Archived: f.Archived}
	if f.Schema != nil {
		if in.Schema, err = jsonArgument(ctx, *f.Schema); err != nil {
			return in, usagef("--schema: %w", err)
		} else if in.Schema == nil {
			in.Schema = json.RawMessage("null")
		}
	}
	if f.Example != nil {
		in.Examples = []json.RawMessage{}
	}
	for _, given := range words(f.Example) {
		example, err := jsonArgument(ctx, given)
		if err != nil {
			return in, usagef("--example: %w", err)
		}
		in.Examples = append(in.Examples, example)
	}
	return in, nil
}

// jsonArgument takes JSON, or the name of a file of it. It returns nil for empty text.
func jsonArgument(ctx context.Context, text string) (value []byte, err error) {
	if text = strings.TrimSpace(text); text == "" {
		return nil, nil
	}
	if value = []byte(text); !strings.ContainsAny(text[:1], `{["`) && !json.Valid(value) {
		if value, err = readInput(ctx, strings.TrimPrefix(text, "@")); err != nil {
			return nil, err
		}
	}
	if err := json.Unmarshal(value, new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("is not JSON: %w", err)
	}
	return bytes.TrimSpace(value), nil
}

// readInput reads a file, or for - standard input, as UTF-8.
func readInput(ctx context.Context, path string) ([]byte, error) {
	var from io.Reader
	if path == "-" {
		from = standardInput(ctx)
	} else {
		file, err := os.Open(path) //nolint:gosec // The user names the file.
		if err != nil {
			return nil, err
		}
		defer file.Close()
		from = file
	}
	content, err := io.ReadAll(io.LimitReader(asText(from), maxInputFile+1))
	if len(content) > maxInputFile {
		return nil, fmt.Errorf("%s has over %d MiB, which is the limit", path, maxInputFile>>20)
	}
	return content, err
}

type eventTypeAddCmd struct {
	eventTypeFlags
	repeatable
	eventTypeArg
}

func (*eventTypeAddCmd) Help() string {
	return `Examples:

  hookline event-type add order.created --description 'An order was placed.'
  hookline event-type add order.paid --schema order.schema.json --example '{"total": 120}'`
}

func (c *eventTypeAddCmd) Run(ctx context.Context) error {
	in, err := c.input(ctx)
	if err != nil {
		return err
	}
	api, err := c.open(ctx)
	if err != nil {
		return err
	}
	in.Name = c.Name
	added, err := api.WithIdempotencyKey(c.IdempotencyKey).CreateEventType(ctx, in)
	if err != nil {
		return err
	}
	return report(c.JSON, added, "Added event type %s.", added.Name)
}

type eventTypeListCmd struct {
	listFlags
	remote
}

func (*eventTypeListCmd) Help() string {
	return `Examples:

  hookline event-type list
  hookline event-type list --filters 'name_=order.,deprecated==false' --json`
}

func (c *eventTypeListCmd) Run(ctx context.Context) error {
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	types := api.EventTypes(ctx, c.query())
	if c.JSON {
		return printJSONArray(types)
	}
	return printTable(types, []string{"NAME", "SCHEMA", "EXAMPLES", "DEPRECATED", "DESCRIPTION"}, func(t events.EventType) []string {
		summary, _, _ := strings.Cut(t.Description, "\n")
		return []string{t.Name, yes(t.Schema != nil), strconv.Itoa(len(t.Examples)), deprecation(t), printable.Short(summary, 80)}
	}, "No event type matches.")
}

func deprecation(t events.EventType) string {
	if t.Archived {
		return "archived"
	}
	return yes(t.Deprecated)
}

func yes(is bool) string {
	if is {
		return "yes"
	}
	return ""
}

type eventTypeShowCmd struct{ eventTypeArg }

func (*eventTypeShowCmd) Help() string {
	return `Example:

  hookline event-type show order.created`
}

func (c *eventTypeShowCmd) Run(ctx context.Context) error {
	api, err := c.open(ctx)
	if err != nil {
		return err
	}
	t, err := api.EventType(ctx, c.Name)
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(t)
	}
	err = printFields("Name", t.Name, "Description", strings.Join(strings.Fields(t.Description), " "), "Deprecated", deprecation(t),
		"Created", timeText(t.CreatedDate), "Updated", timeText(t.UpdatedDate))
	if err == nil && t.Schema != nil {
		err = printCaptioned("Schema", t.Schema)
	}
	for i := 0; err == nil && i < len(t.Examples); i++ {
		err = printCaptioned(fmt.Sprintf("Example %d", i+1), t.Examples[i])
	}
	return err
}

func printCaptioned(caption string, value json.RawMessage) error {
	if _, err := fmt.Printf("\n%s:\n", caption); err != nil {
		return err
	}
	return printJSON(jsontext.Value(value))
}

type eventTypeUpdateCmd struct {
	eventTypeFlags
	eventTypeArg
}

func (*eventTypeUpdateCmd) Help() string {
	return `Only what you give changes. --example replaces all the examples.

Examples:

  hookline event-type update order.created --deprecated
  hookline event-type update order.paid --schema order.schema.json`
}

func (c *eventTypeUpdateCmd) Run(ctx context.Context) error {
	if c.Description == nil && c.Schema == nil && c.Example == nil && c.Deprecated == nil && c.Archived == nil {
		return usagef("give what is to change: --description, --schema, --example, --deprecated or --archived")
	}
	in, err := c.input(ctx)
	if err != nil {
		return err
	}
	api, err := c.open(ctx)
	if err != nil {
		return err
	}
	t, err := api.UpdateEventType(ctx, c.Name, in)
	if err != nil {
		return err
	}
	if stale := catalog.StaleExample(t); stale != nil {
		warn("%v; replace it with --example", stale)
	}
	return report(c.JSON, t, "Updated event type %s.", t.Name)
}

type eventTypeDeleteCmd struct {
	consent
	eventTypeArg
}

func (*eventTypeDeleteCmd) Help() string {
	return `Webhooks that name it stay. Unless the check is off, its events are refused from then on.

Example:

  hookline event-type delete order.created`
}

func (c *eventTypeDeleteCmd) Run(ctx context.Context) error {
	api, err := c.open(ctx)
	if err != nil {
		return err
	}
	if err := c.ask(ctx, "Delete event type %s, for all schemes?", c.Name); err != nil {
		return err
	}
	if err := api.DeleteEventType(ctx, c.Name); err != nil {
		return err
	}
	return report(c.JSON, deleted{c.Name}, "Deleted event type %s.", c.Name)
}

var checkEffects = map[events.EventTypeCheck]string{
	events.CheckOff:     "any event type and any payload is accepted",
	events.CheckNames:   "an event's type must be in the catalogue, and a new pattern must match one",
	events.CheckSchemas: "an event's type must be in the catalogue and its payload must fit the schema, and a new pattern must match a type",
}

type eventTypeCheckCmd struct {
	Value string `arg:"" optional:"" help:"off, names or schemas. Without it, the setting is shown."`
	remote
}

func (*eventTypeCheckCmd) Help() string {
	return `This is the setting EventTypeCheck. It holds in every scheme, over REST and NATS, and needs the admin token.

Examples:

  hookline event-type check
  hookline event-type check names`
}

func (c *eventTypeCheckCmd) Run(ctx context.Context) error {
	check := events.EventTypeCheck(strings.ToLower(strings.TrimSpace(c.Value)))
	if check != "" && checkEffects[check] == "" {
		return usagef("%.40q is not off, names or schemas", c.Value)
	}
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	if check == "" {
		check, err = api.EventTypeCheck(ctx)
	} else {
		err = api.SetEventTypeCheck(ctx, check)
	}
	if err != nil {
		return err
	}
	return report(c.JSON, struct {
		Value events.EventTypeCheck `json:"value"`
	}{check}, "The check is %s: %s.", check, checkEffects[check])
}
