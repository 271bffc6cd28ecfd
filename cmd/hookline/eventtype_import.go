package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/cmd/hookline/internal/openapi"
	"github.com/hookline/hookline/internal/catalog"
)

type eventTypeImportCmd struct {
	File string `arg:"" help:"The document, in JSON or YAML; - is standard input."`
	remote
}

func (*eventTypeImportCmd) Help() string {
	return `Each key under webhooks names an event type, which gets the description, schema and examples of its request. A $ref must point into the same file.

The whole file is checked before anything is sent. Types that it lacks stay as they are, and a second run changes nothing.

Example:

  hookline event-type import openapi.yaml`
}

// imported lists names by what became of them.
type imported struct {
	Added     []string `json:"added"`
	Updated   []string `json:"updated"`
	Unchanged []string `json:"unchanged"`
}

func (c *eventTypeImportCmd) Run(ctx context.Context) error {
	content, err := readInput(ctx, c.File)
	if err != nil {
		return err
	}
	read, err := openapi.Read(content)
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	for _, text := range read.Notes {
		warn("%s", text)
	}
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	var done imported
	for i, t := range read.EventTypes {
		if err := done.store(ctx, api, t); err != nil {
			return fmt.Errorf("stopped at %s, after %d of %s: %w", t.Name, i, plural(len(read.EventTypes), "event type"), err)
		}
	}
	return report(c.JSON, done, "Imported %s: %d added, %d updated, %d unchanged.",
		plural(len(read.EventTypes), "event type"), len(done.Added), len(done.Updated), len(done.Unchanged))
}

func (done *imported) store(ctx context.Context, api *client.Client, t openapi.EventType) error {
	in := client.EventTypeInput{Name: t.Name, Description: &t.Description, Schema: t.Schema, Examples: t.Examples, Deprecated: &t.Deprecated, Archived: &t.Archived}
	if in.Schema == nil {
		in.Schema = json.RawMessage("null")
	}
	stored, err := api.EventType(ctx, t.Name)
	switch {
	case client.StatusOf(err) == http.StatusNotFound:
		if _, err = api.CreateEventType(ctx, in); client.StatusOf(err) != http.StatusConflict { // Another import came first.
			done.Added = append(done.Added, t.Name)
			return err
		}
	case err != nil:
		return err
	case len(t.ChangedFrom(catalog.DraftOf(stored))) == 0:
		done.Unchanged = append(done.Unchanged, t.Name)
		return nil
	}
	_, err = api.UpdateEventType(ctx, t.Name, in)
	done.Updated = append(done.Updated, t.Name)
	return err
}
